"""Pictures of problems, from files of any usual format to one array."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageMode, ImageOps

from selector.common.errors import InputError

MAX_SIDE = 256
MAX_BYTES = 4 * 2**30

Shape = tuple[int, int, int]
"""Height, width, and 1 or 3 channels."""


def load_pictures(
    paths: Sequence[Path | None], shape: Shape | None = None, white: int | None = None
) -> np.ndarray:
    """[n, height, width, channels] as bytes, and black for None.

    Without a shape: the commonest size, shrunk to MAX_SIDE, and in colour if any picture is.
    `white` is for pictures of 16 or 32 bits, and by default their `white_level`.
    """
    shape = shape or _common_shape([path for path in paths if path])
    if len(paths) * np.prod(shape) > MAX_BYTES:
        raise InputError(
            f"{len(paths):,} pictures of {shape[1]} x {shape[0]} are over the limit of {MAX_BYTES >> 30} GiB. "
            "Use smaller pictures, or fewer."
        )
    white = white or white_level(paths)
    pictures = np.zeros((len(paths), *shape), np.uint8)
    for picture, path in zip(pictures, paths, strict=True):
        if path:
            with _opened(path) as image:
                picture[:] = _pixels(image, shape, white)
    return pictures


def white_level(paths: Sequence[Path | None]) -> int:
    """For all pictures of 16 or 32 bits alike: the highest level that the bits in use can hold."""
    highest = 0.0
    for path in filter(None, paths):
        with _opened(path) as image:
            highest = max(highest, _levels(image).max()) if image.mode.startswith(("I", "F")) else highest
    return 1 if 0 < highest <= 1 else 2 ** max(8, int(highest).bit_length()) - 1


def _levels(image: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(image, float), posinf=0, neginf=0)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps the file into memory, and then scrambles a TIFF that is stored on its side.
        with path.open("rb") as file, Image.open(file) as image:
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{path} cannot be read as a picture. Save it again, or remove it.") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} cannot be read as a picture ({error}). Save it again, or remove it."
        ) from None


def _common_shape(paths: Sequence[Path]) -> Shape:
    sizes: Counter[tuple[int, int]] = Counter()
    colour = False
    for path in paths:
        with _opened(path) as image:
            # Pillow gives a TIFF's size as it is shown, and the others' as they are stored.
            turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) in (
                5,
                6,
                7,
                8,
            )
            sizes[image.size if turned else (image.height, image.width)] += 1
            colour |= ImageMode.getmode(image.mode).basemode != "L"
    height, width = sizes.most_common(1)[0][0]
    scale = min(1, MAX_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale)), 3 if colour else 1


def _pixels(image: Image.Image, shape: Shape, white: int) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        image = Image.fromarray((_levels(image) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if shape[2] == 1 else "RGB").resize(
        (shape[1], shape[0]), Image.Resampling.BILINEAR
    )
    return np.asarray(image).reshape(shape)
