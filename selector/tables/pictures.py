"""A folder with a picture of each problem."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import file_name, folders_agree, without_suffixes
from selector.imaging.picture_files import Shape, load_pictures, white_level
from selector.scenario.descriptions import FAILED, OK, PICTURE_STEP, FeatureStep
from selector.scenario.scenario import Scenario
from selector.tables.names import folded, report_matches, under_own_name

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
_NAME_ENDS = re.compile(r"(?=[\W_])(?!/|(?<=\d)[.,]\d)|(?<=\d)(?=[^\W\d])|$")


def with_pictures(
    scenario: Scenario,
    folder: StrPath,
    notes: list[str],
    shape: Shape | None = None,
    white: int | None = None,
) -> Scenario:
    """If some problems have no picture, theirs is black, and pictures come from a free step that fails there.

    `metadata["picture_ending"]` is what most file names add to their problem's name, before the suffix,
    and `metadata["picture_white"]` the level that is white in those of 16 or 32 bits.
    """
    files, problems = _picture_files(Path(folder)), scenario.problems.names
    found, ending = match_pictures(problems, under_own_name(folder, files, problems), folder)
    notes += report_matches(folder, problems, files, found)
    paths = [Path(folder, files[place]) if place >= 0 else None for place in found]
    pictures = load_pictures(paths, shape, white := white or white_level(paths))
    seen = replace(scenario.descriptions, pictures=pictures)
    if (found < 0).any():
        seen = replace(
            seen,
            steps=(*seen.steps, FeatureStep(PICTURE_STEP, ())),
            step_seconds=np.column_stack([seen.step_seconds, np.zeros(len(found))]),
            step_status=np.column_stack([seen.step_status, np.where(found < 0, FAILED, OK)]).astype(np.int8),
            default_steps=(*seen.default_steps, PICTURE_STEP),
            picture_step=PICTURE_STEP,
        )
    metadata = {**scenario.metadata, "picture_ending": ending, "picture_white": white}
    return replace(scenario.described(seen), metadata=metadata)


def read_pictures(
    folder: StrPath, shape: Shape, *, ending: str = "", white: int | None = None
) -> tuple[tuple[str, ...], np.ndarray]:
    """Every picture as a model needs it, named by its path in the folder, less the suffix and `ending`."""
    files = _picture_files(Path(folder))
    names = [file.rpartition(".")[0].removesuffix(ending) for file in files]
    counts = Counter(names)
    names = [name if name and counts[name] == 1 else file for name, file in zip(names, files, strict=True)]
    return tuple(names), load_pictures([Path(folder, file) for file in files], shape, white)


def match_pictures(problems: Sequence[str], files: Sequence[str], origin: object) -> tuple[np.ndarray, str]:
    """Each problem's place in `files` or -1, and the commonest ending.

    A file goes to the longest name that it starts with and that ends no word or number halfway. Of several
    files, a problem takes the one that is named like most others.
    """
    owners = _owners(problems)
    claims: dict[int, list[tuple[tuple[str, str], int]]] = defaultdict(list)
    for place, file in enumerate(files):
        claim = _claim(file.rpartition(".")[0], owners)
        if claim and _in_its_folder(problems[claim[0]], file):
            claims[claim[0]].append((claim[1], place))
    patterns = Counter(pattern for claimed in claims.values() for pattern, _ in claimed)
    found, endings = np.full(len(problems), -1), Counter({"": 0})
    for problem, claimed in claims.items():
        (pattern, place), *others = sorted(claimed, key=lambda claim: -patterns[claim[0]])
        if re.match(r"[\W_]+\d+$", pattern[1]) and patterns[pattern] <= max(1, len(claims) / 2):
            continue  # p1_2 is another problem, unless most names end so
        if others and patterns[others[0][0]] >= 0.9 * patterns[pattern]:
            raise InputError(
                f"{origin}: both {files[place]!r} and {files[others[0][1]]!r} are pictures of "
                f"{problems[problem]!r}. Give a folder with one picture a problem."
            )
        found[problem] = place
        endings[pattern[1]] += 1
    return found, endings.most_common(1)[0][0]


def _in_its_folder(problem: str, file: str) -> bool:
    """`test/p1.png` is not of `train/p1.cnf`, but `lifted/train_p1.png` is."""
    folder = folded(problem).split("/")[-2:-1]
    return folders_agree(problem, file) or any(
        f"{x}{joint}" in folded(file_name(file)) for x in folder for joint in "_-"
    )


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
