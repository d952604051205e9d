"""Pictures as maps: light is free and dark is wall, unless colours are named."""

import io
import re
import warnings
from typing import TYPE_CHECKING

import numpy as np

from selector.common.errors import InputError
from selector.search.grid.cells import ArrayCells, Cells, commonest, listed
from selector.search.grid.deep_picture import has_white, shown, stored_levels
from selector.search.grid.grid import MAX_SIDE, Grid, check_size

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".webp")

# Others, whatever the file is called, may decode as they are opened, before their size can be checked.
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "PPM", "TIFF", "WEBP")
_LIGHT, _WHITE = 128, 250
_UNEXPLORED_GREYS = (205, 128)  # ROS's map_saver writes the first; a probability of one half gives the second
_MAX_MAP_COLOURS = 32  # smoothed lettering alone has more
_JPEG_DRIFT = 40  # how far a channel may be from a named colour


class Colours(Cells):
    def __init__(self, content: bytes, origin: object) -> None:
        (self._image, levels), self.origin = open_picture(content, origin), origin
        # A deep picture's levels are named as they are stored, and not as they are scaled.
        self._greys = None if levels is None or levels.shape[2] > 2 else ArrayCells(levels[..., 0], origin)
        self._dim = levels is not None and not has_white(levels)
        self._drift = _JPEG_DRIFT if content.startswith(b"\xff\xd8") else 0

    def named(self, name: str) -> np.ndarray | None:
        if self._greys and ((level := self._greys.named(name)) is not None or re.fullmatch(r"\d{1,5}", name)):
            return level
        pixels = np.asarray(self._image)
        if name.strip().lower() == "transparent":
            found = pixels[..., 3] == 0
        elif (colour := _colour(name)) is None:
            return None
        else:
            low, high = (
                np.clip(np.add(colour, x), 0, 255).astype(np.uint8) for x in (-self._drift, self._drift)
            )
            channels = pixels[..., : len(colour)]
            found = ((low <= channels) & (channels <= high)).all(axis=2)
            if len(colour) == 3:
                found &= pixels[..., 3] > 0
        return found if found.any() else None

    def contents(self) -> str:
        if self._greys:
            return self._greys.contents()
        codes = commonest(np.asarray(self._image).view(">u4"))
        return f"the colours {listed(f'#{code >> 8:06x}' if code & 255 else 'transparent' for code in codes)}"

    def grid(self, walls: np.ndarray | None, priced: np.ndarray | None) -> Grid:
        if walls is not None:
            return Grid(~walls)
        image = on_white(self._image)
        light = np.asarray(image.convert("L")) >= _darkest_free_shade(image, self._dim, self.origin)
        return Grid(light if priced is None else light | priced)


def _colour(name: str) -> tuple[int, ...] | None:
    """As in CSS, or without the hash sign that shells trip over, or as R,G,B, or one grey level."""
    from PIL import ImageColor

    if re.fullmatch(r"\d{1,3}((,\s*\d{1,3}){2,3})?", name := name.strip()):
        levels = tuple(map(int, name.split(",")))
        return None if max(levels) > 255 else levels * 3 if len(levels) == 1 else levels
    try:
        return ImageColor.getrgb(re.sub(r"^(?:0x)?(?=[0-9a-f]{6}$)", "#", name.lower()))
    except ValueError:
        return None


def on_white(image: "Image") -> "Image":
    """Transparent ground shows as white in editors and viewers."""
    from PIL import Image

    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)


def open_picture(content: bytes, origin: object) -> tuple["Image", np.ndarray | None]:
    """Upright, as RGBA; and the levels that it stores, if they have more than 8 bits."""
    from PIL import Image, ImageOps

    try:
        image = _open(content)
        check_size(*image.size, origin)
        levels = stored_levels(content, _open)
        upright = ImageOps.exif_transpose(image) if levels is None else shown(levels, image)
        return upright.convert("RGBA"), levels
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"{origin}: its size is outside the limit. Each side must be 1 to {MAX_SIDE} cells."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{origin} can't be read as a map image ({error}). Save it again as PNG.") from None


def is_plot(content: bytes) -> bool:
    """An animation, or a Matplotlib figure. A map that `imsave` wrote has too few colours to be taken for one."""
    from PIL import Image

    try:
        image = _open(content)
        check_size(*image.size, "")
        if image.format == "GIF":
            return bool(getattr(image, "is_animated", False))
        return "Matplotlib" in str(image.info.get("Software")) and image.getcolors(_MAX_MAP_COLOURS) is None
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        return False


def _open(content: bytes) -> "Image":
    from PIL import Image

    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(io.BytesIO(content), formats=_FORMATS)


def _darkest_free_shade(image: "Image", dim: bool, origin: object) -> int:
    """`dim` says that the picture was brightened, so that a light shade in it may be a wall's."""
    counts = np.array(image.convert("L").histogram())
    darkest, lightest = np.flatnonzero(counts)[[0, -1]].tolist()
    if lightest < _LIGHT:
        if darkest == lightest != 1:
            raise InputError(
                f"{origin} is all one dark shade, so it has no free cell. Paint free ground white."
            )
        middle = (darkest + lightest + 1) // 2
        if lightest > 1:
            warnings.warn(
                f"{origin} has no light pixel, so shades from {middle} up are read as free ground.",
                stacklevel=2,
            )
        return middle
    if dim and _LIGHT <= darkest < lightest:
        warnings.warn(
            f"{origin} has only low levels, so the lighter half of their range is read as free ground.",
            stacklevel=2,
        )
        return (darkest + lightest + 1) // 2
    if (grey := _unexplored_grey(image, counts)) is not None:
        warnings.warn(
            f"{origin}: the grey {grey}, which robot mappers use for unexplored space, is read as wall. "
            "Paint it white to walk there.",
            stacklevel=2,
        )
        return (grey + 255) // 2
    if _LIGHT <= darkest < lightest:
        warnings.warn(
            f"{origin} has no dark pixel, so it has no walls. Paint walls black, or name their colour with --wall.",
            stacklevel=2,
        )
    return _LIGHT


def _unexplored_grey(image: "Image", counts: np.ndarray) -> int | None:
    """A mapper's grey lies beside white, and outnumbers the other shades between, unlike a smoothed edge."""
    for grey in _UNEXPLORED_GREYS:
        near = counts[max(grey - 1, _LIGHT) : grey + 2].sum()
        if counts[_WHITE:].any() and counts[grey] and 2 * near > counts[_LIGHT:_WHITE].sum():
            colours = np.asarray(image)[np.asarray(image.convert("L")) == grey, :3]
            if np.median(np.ptp(colours, axis=1)) <= 2:  # and not a colour that is as light
                return grey
    return None
