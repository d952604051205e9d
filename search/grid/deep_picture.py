"""Pictures of 16 or 32 bits a channel, which Pillow would clip to 255 or cut to their high bytes."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

_WHITES = (1, 255, 65535)
_PHOTOMETRIC = 262  # TIFF's tag, in which 0 says that zero is white
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def stored_levels(content: bytes, opened: Callable[[bytes], Any]) -> np.ndarray | None:
    """Upright, as [rows, columns, channels] with alpha as the second or fourth. None for 8 bits or fewer."""
    from PIL.ImageOps import exif_transpose

    image = opened(content)
    layout = _layout(image.tile[0]) if image.tile else ""
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(exif_transpose(image))[..., None]
        return levels.view(np.uint32) if layout == "I;32N" else levels
    if image.mode == "RGB" and image.format == "PPM" and content.startswith(b"P6"):
        codec, _, offset, arguments = image.tile[0]
        if codec == "ppm" and arguments[1] > 255:
            return np.frombuffer(content, ">u2", 3 * image.height * image.width, offset).reshape(
                image.height, -1, 3
            )
    if not re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", layout):
        return None
    # Decoding in the other byte order gives the low bytes. Grey with alpha has four bytes, as RGBA has.
    other, grey = opened(content), layout.startswith("LA")
    swapped = "RGBA" if grey else layout[:-1] + _OTHER_ORDER[layout[-1]]
    other.tile = [
        x._replace(args=swapped if x.args == layout else (swapped, *x.args[1:])) for x in other.tile
    ]
    low = np.asarray(exif_transpose(other))
    if grey:
        return low.view(">u2")
    return np.asarray(exif_transpose(image)).astype(np.uint16) << 8 | low


def shown(levels: np.ndarray, image: "Image") -> "Image":
    """In 8 bits. `image` gives what the file says of its levels."""
    from PIL import Image

    colours, alpha = np.split(levels, [1 if levels.shape[2] < 3 else 3], axis=2)
    shades = _as_bytes(colours)
    if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0:
        shades = ~shades
    if not alpha.size:
        alpha = (colours != image.info.get("transparency", np.nan)).any(axis=2, keepdims=True)
    return Image.fromarray(np.dstack([shades, _as_bytes(alpha)]))


def has_white(levels: np.ndarray) -> bool:
    """Whether the lightest pixel tells the scale, or is merely taken for white."""
    return _white(levels[..., : 1 if levels.shape[2] < 3 else 3]) in _WHITES


def _layout(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _white(values: np.ndarray) -> float:
    """Deep pictures don't say what white is. It is 1, 255 or 65,535 if their lightest pixel fits, or else that."""
    top = float(values.max(where=np.isfinite(values), initial=0))
    return next((white for white in _WHITES if white / 2 < top <= white), top or 1)


def _as_bytes(values: np.ndarray) -> np.ndarray:
    finite = np.nan_to_num(values.astype(np.float32), nan=0, posinf=0, neginf=0)
    return np.rint(finite.clip(0) * (255 / _white(values))).astype(np.uint8)
