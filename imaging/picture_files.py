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


def load_pictures(paths: Sequence[Path | None], shape: Shape | None = None) -> np.ndarray:
    """[n, height, width, channels] as bytes, and black for None.

    Without a shape: the commonest size, shrunk to MAX_SIDE, and in colour if any picture is.
    """
    shape = shape or _common_shape([path for path in paths if path])
    if len(paths) * np.prod(shape) > MAX_BYTES:
        raise InputError(
            f"{len(paths):,} pictures of {shape[1]} x {shape[0]} are over the limit of {MAX_BYTES >> 30} GiB. "
            "Use smaller pictures, or fewer."
        )
    pictures = np.zeros((len(paths), *shape), np.uint8)
    for picture, path in zip(pictures, paths, strict=True):
        if path:
            with _opened(path) as image:
                picture[:] = _pixels(image, shape)
    return pictures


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


def _pixels(image: Image.Image, shape: Shape) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        levels = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else 1 if levels.max() <= 1 else 255
        image = Image.fromarray((levels * (255 / white)).round().clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if shape[2] == 1 else "RGB").resize(
        (shape[1], shape[0]), Image.Resampling.BILINEAR
    )
    return np.asarray(image).reshape(shape)
