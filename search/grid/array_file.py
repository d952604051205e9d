"""The array in a NumPy `.npy` or `.npz` file."""

import io
import tokenize
import zipfile
import zlib
from typing import IO

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import MAX_FILE_BYTES
from selector.search.grid.grid import check_size

ARRAY_SUFFIXES = (".npy", ".npz")

_MAP_KEYS = ("free", "map", "grid")
_MAX_HEADER_BYTES = 1 << 14  # NumPy has a lower limit, but reads a header before it checks that
_LABEL_KEYS = {
    "free",
    "width",
    "starts",
    "goals",
}  # a label folder's copy of a map, packed eight cells a byte
_DAMAGE = (
    ValueError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
    EOFError,
)


def parse_array(content: bytes, origin: object, keys: tuple[str, ...] = _MAP_KEYS) -> np.ndarray:
    try:
        if not content.startswith(b"PK"):
            return _read(io.BytesIO(content), origin)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if (member := _map_member(archive, keys)) is None:
                names = ", ".join(name.removesuffix(".npy") for name in archive.namelist()[:10])
                raise InputError(
                    f"{origin} holds the arrays {names or '(none)'}, and it isn't clear which is the map. "
                    f"Save one 2-D array, or call the map `{keys[0]}`."
                )
            if (size := archive.getinfo(member).file_size) > MAX_FILE_BYTES:
                raise InputError(
                    f"{origin}: {member} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES >> 20} MiB a file. "
                    "Save the array in a smaller type, such as bool."
                )
            with archive.open(member) as stream:
                return _read(stream, origin)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{origin} is not a whole NumPy array of numbers ({error}). Save it again."
        ) from None


def holds_a_map(content: bytes) -> bool:
    """Of a `.npz` file. A damaged one may, so that reading it names the damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _map_member(archive) is not None
    except _DAMAGE:
        return True


def _map_member(archive: zipfile.ZipFile, keys: tuple[str, ...] = _MAP_KEYS) -> str | None:
    """The only 2-D array, or the only one with a map's name."""
    members = {
        name.removesuffix(".npy").lower(): name for name in archive.namelist() if name.endswith(".npy")
    }
    if _LABEL_KEYS.issubset(members):
        return None
    planes = {}
    for key, name in members.items():
        with archive.open(name) as stream:
            if len(_header(io.BytesIO(stream.read(_MAX_HEADER_BYTES)))[0]) == 2:
                planes[key] = name
    found = [planes[key] for key in keys if key in planes] or list(planes.values())
    return found[0] if len(found) == 1 else None


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    old = np.lib.format.read_magic(stream) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(stream)


def _read(stream: IO[bytes], origin: object) -> np.ndarray:
    """The header is checked first, so that it can't make us allocate more than a map."""
    shape, by_column, dtype = _header(stream)
    if len(shape) != 2 or dtype.kind not in "biuf":
        raise InputError(
            f"{origin}: a map is a 2-D array of booleans or numbers, not {dtype} of shape {shape}."
        )
    check_size(shape[1], shape[0], origin)
    cells = np.frombuffer(stream.read(shape[0] * shape[1] * dtype.itemsize + 1), dtype)
    return cells.reshape(shape, order="F" if by_column else "C")
