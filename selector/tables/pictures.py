"""A folder with a picture of each problem."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageMode, ImageOps

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.scenario.descriptions import FAILED, OK, FeatureStep
from selector.tables.names import folded, report_matches, without_suffixes
from selector.tables.results import Results

PICTURE_STEP = "picture"
MAX_SIDE = 256
MAX_BYTES = 4 * 2**30
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
_NAME_ENDS = re.compile(r"(?=[\W_])(?!/)|(?<=\d)(?=[^\W\d])|$")

Shape = tuple[int, int, int]
"""Height, width, and 1 or 3 channels."""


def with_pictures(results: Results, folder: StrPath, shape: Shape | None = None) -> Results:
    """If some problems have no picture, theirs is black, and pictures come from a free step that fails there.

    `metadata["picture_ending"]` is what most file names add to their problem's name, before the suffix.
    """
    files = _picture_files(Path(folder))
    found, ending = match_pictures(results.problems, files, folder)
    notes = report_matches(folder, results.problems, files, found)
    pictures = load_pictures([Path(folder, files[place]) if place >= 0 else None for place in found], shape)
    seen = replace(results.descriptions, pictures=pictures)
    if (found < 0).any():
        seen = replace(
            seen,
            steps=(*seen.steps, FeatureStep(PICTURE_STEP, ())),
            step_seconds=np.column_stack([seen.step_seconds, np.zeros(len(found))]),
            step_status=np.column_stack([seen.step_status, np.where(found < 0, FAILED, OK)]).astype(np.int8),
            default_steps=(*seen.default_steps, PICTURE_STEP),
            picture_step=PICTURE_STEP,
        )
    metadata = {**results.metadata, "picture_ending": ending}
    return replace(results, descriptions=seen, metadata=metadata, notes=(*results.notes, *notes))


def read_pictures(folder: StrPath, shape: Shape, *, ending: str = "") -> tuple[tuple[str, ...], np.ndarray]:
    """Every picture as a model needs it, named by its path in the folder, less the suffix and `ending`."""
    files = _picture_files(Path(folder))
    names = [file.rpartition(".")[0].removesuffix(ending) for file in files]
    counts = Counter(names)
    names = [name if name and counts[name] == 1 else file for name, file in zip(names, files, strict=True)]
    return tuple(names), load_pictures([Path(folder, file) for file in files], shape)


def match_pictures(problems: Sequence[str], files: Sequence[str], origin: object) -> tuple[np.ndarray, str]:
    """Each problem's place in `files` or -1, and the commonest ending.

    A file goes to the longest name that it starts with and that ends no word or number halfway. Of several
    files, a problem takes the one that is named like most others.
    """
    owners = _owners(problems)
    claims: dict[int, list[tuple[tuple[str, str], int]]] = defaultdict(list)
    for place, file in enumerate(files):
        if claim := _claim(file.rpartition(".")[0], owners):
            claims[claim[0]].append((claim[1], place))
    patterns = Counter(pattern for claimed in claims.values() for pattern, _ in claimed)
    found, endings = np.full(len(problems), -1), Counter({"": 0})
    for problem, claimed in claims.items():
        (pattern, place), *others = sorted(claimed, key=lambda claim: -patterns[claim[0]])
        if others and patterns[others[0][0]] >= 0.9 * patterns[pattern]:
            raise InputError(
                f"{origin}: both {files[place]!r} and {files[others[0][1]]!r} are pictures of "
                f"{problems[problem]!r}. Give a folder with one picture a problem."
            )
        found[problem] = place
        endings[pattern[1]] += 1
    return found, endings.most_common(1)[0][0]


def _owners(problems: Sequence[str]) -> dict[str, int]:
    """The ways to spell each problem in a file's name. A spelling that two problems share has the owner -1."""
    owners: dict[str, int] = {}
    for problem, name in enumerate(problems):
        parts = folded(name).split("/")
        tails = {joint.join(parts[start:]) for start in range(len(parts)) for joint in "/_-"}
        shorter = {re.sub(r"\.(gz|bz2|xz|lzma)$", "", tail) for tail in tails}
        for key in tails | shorter | set(map(without_suffixes, tails)):
            owners[key] = -1 if key in owners else problem
    return owners | {name: problem for problem, name in enumerate(problems)}


def _claim(stem: str, owners: dict[str, int]) -> tuple[int, tuple[str, str]] | None:
    """The problem of a file, with the folders before its name and the ending after it."""
    starts = [0, *(slash.end() for slash in re.finditer("/", stem))]
    for end in reversed([end.start() for end in _NAME_ENDS.finditer(stem, starts[-1])]):
        for start in starts:
            owner = owners.get(stem[start:end], owners.get(folded(stem[start:end])))
            if owner is not None:
                return None if owner < 0 else (owner, (stem[:start], stem[end:]))
    return None


def _picture_files(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pictures.")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    files = sorted(path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts))
    if not files:
        raise InputError(f"{folder} holds no pictures. Their names must end in {', '.join(SUFFIXES)}.")
    return files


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
