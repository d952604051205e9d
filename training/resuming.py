"""What a network's fit keeps on disk: its last whole epoch, and its result."""

import hashlib
import io
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from selector.common.files import write_atomically

_DIGEST_BYTES = hashlib.sha256().digest_size


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning stages a checkpoint on another disk and copies it over, which a crash can leave half done."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load(Path(path))


def save(state: dict[str, Any], path: Path) -> None:
    """A digest follows the content, since torch loads flipped bits without a word."""
    torch.save(state, stream := io.BytesIO())
    stream.write(hashlib.sha256(stream.getbuffer()).digest())
    write_atomically(path, stream.getvalue())


def load(path: Path) -> dict[str, Any]:
    return torch.load(io.BytesIO(path.read_bytes()[:-_DIGEST_BYTES]), map_location="cpu", weights_only=True)


def can_resume(path: Path) -> bool:
    if not path.exists():
        return False
    content = path.read_bytes()
    if hashlib.sha256(content[:-_DIGEST_BYTES]).digest() == content[-_DIGEST_BYTES:]:
        return True
    warnings.warn(f"{path} is damaged, so training starts again.", stacklevel=2)
    return False
