"""Which file a scenario row means, and what each map is called."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import Source, file_name, find_sources, name_key
from selector.search.grid.grid import Grid
from selector.search.grid.image_file import IMAGE_SUFFIXES
from selector.search.grid.map_file import MAP_SUFFIXES, NAMED_SUFFIXES, TILED_SUFFIXES, read_map, why_no_map
from selector.search.grid.reading import AS_SAVED, Reading

_Index = dict[str, list[Source]]


def map_stem(map_path: str) -> str:
    name = PurePosixPath(file_name(map_path))
    return name.stem if name.suffix.lower() in (*MAP_SUFFIXES, *NAMED_SUFFIXES) else name.name


class MapFinder:
    """Finds maps under and around the user's paths, and sees to it that one name means one map."""

    def __init__(self, paths: Sequence[StrPath], reading: Reading = AS_SAVED) -> None:
        self.sources, self._reading = find_sources(paths), reading
        self._named_alone = {Source(Path(path)) for path in paths}
        maps = [
            source
            for source in self.sources
            if source.suffix in MAP_SUFFIXES
            or (source.suffix in NAMED_SUFFIXES and source in self._named_alone)
        ]
        # A picture may hold both a map and its costs, so a file is passed over only for the sake of other maps.
        costs = {
            os.path.abspath(influence)
            for source in maps
            for influence in reading.influence_paths(source.stem)
            if os.path.abspath(influence) != os.path.abspath(source.path)
        }
        self.given = [source for source in maps if os.path.abspath(source.path) not in costs]
        self._given = _by_stem(self.given)
        self._places: dict[Path, _Index] = {}
        self._read: dict[Source, Grid] = {}
        self._long_names: dict[Source, str] = {}
        self._named: dict[str, tuple[Grid, object]] = {}

    def given_maps(self) -> list[Source]:
        """Without the plots and other strays that folders hold."""
        maps, strays = [], []
        tiled = any(source.suffix in TILED_SUFFIXES for source in self.given)
        for source in self.given:
            tileset = "it may be a Tiled map's artwork" if tiled and source.suffix in IMAGE_SUFFIXES else None
            if source in self._named_alone or (reason := tileset or why_no_map(source)) is None:
                maps.append(source)
            elif not (source.path.parents[1:2] and (source.path.parents[1] / "manifest.json").is_file()):
                strays.append(f"{source} ({reason})")  # a label folder's own files need no mention
        if strays:
            more = f" and {len(strays) - 3} more" * (len(strays) > 3)
            warnings.warn(
                f"Not taken as a map: {', '.join(strays[:3])}{more}. To use such a file, name it by itself.",
                stacklevel=2,
            )
        return maps

    def candidates(self, scenario: Source, map_path: str) -> list[Source]:
        """The files that fit a row best. Nothing tells several of them apart."""
        name, stem = name_key(file_name(map_path)), name_key(map_stem(map_path))
        for maps in self._look_around(scenario, map_path):
            exact = [source for source in maps.get(stem, []) if name_key(source.name) == name]
            if sources := exact or [source for source in maps.get(stem, []) if not why_no_map(source)]:
                fits = [_fit(source, scenario, map_path) for source in sources]
                return [source for source, fit in zip(sources, fits, strict=True) if fit == max(fits)]
        return []

    def one_of(self, candidates: list[Source], map_path: str, origin: str) -> Grid:
        if not candidates:
            raise InputError(
                f"{origin}: the map {file_name(map_path)} was not found. "
                "Put it beside the scenario, or add its file, folder or archive to the paths."
            )
        first, *others = candidates
        for other in others:
            if not self._grid(other).same_cells(self._grid(first)):
                raise InputError(
                    f"{origin}: {first} and {other} are different maps called {first.stem}. "
                    "Write the path to one of them in the rows, or rename one."
                )
        return self.load(first)

    def tell_apart(self, sources: Sequence[Source]) -> None:
        """Different maps with one file name get as many of their folders in their names as it takes."""
        for namesakes in _by_stem(list(dict.fromkeys(sources))).values():
            if len(namesakes) == 1:
                continue
            originals = {
                source: next(one for one in namesakes if self._grid(one).same_cells(self._grid(source)))
                for source in namesakes
            }
            distinct = set(originals.values())
            for depth in range(max(len(source.parts) for source in distinct)):
                names = {one: "/".join([*one.parts[-1 - depth : -1], one.stem]) for one in distinct}
                if len(set(map(name_key, names.values()))) == len(distinct):
                    self._long_names |= {source: names[one] for source, one in originals.items()}
                    break

    def name_of(self, source: Source) -> str:
        return self._long_names.get(source, source.stem)

    def load(self, source: Source) -> Grid:
        grid, name = self._grid(source), self.name_of(source)
        return self.register(grid if name == grid.name else replace(grid, name=name), source)

    def register(self, grid: Grid, origin: object) -> Grid:
        known, known_origin = self._named.setdefault(name_key(grid.name), (grid, origin))
        if known is not grid and not known.same_cells(grid):
            raise InputError(
                f"{known_origin} and {origin} are different maps called {grid.name}. Rename one."
            )
        return known

    def _grid(self, source: Source) -> Grid:
        if source not in self._read:
            self._read[source] = read_map(source, self._reading)
        return self._read[source]

    def _look_around(self, scenario: Source, map_path: str) -> Iterator[_Index]:
        """A map that the user named by itself goes first, and then the row's own path."""
        folder, path = scenario.path.parent, Path(map_path.replace("\\", "/"))
        namesakes = self._given.get(name_key(map_stem(map_path)), [])
        if len(namesakes) == 1 and namesakes[0] in self._named_alone:
            yield self._given
        if scenario.member is None and len(path.parts) > 1:
            yield self._index(folder / path.parent)
        yield self._given
        container = folder.absolute() if scenario.member is None else scenario.path
        if len(path.parts) > 1:  # such paths often start at the project's root
            yield from (self._index(root / path.parent) for root in container.parents[:2])
        sibling = re.sub(r"scen.*", "map", container.stem, flags=re.IGNORECASE)
        places = [folder, folder / path.parent, scenario.path]
        places += [container.parent / f"{sibling}{ending}" for ending in (".zip", "", "s")]
        yield from map(self._index, places)

    def _index(self, place: Path) -> _Index:
        if place not in self._places:
            self._places[place] = _by_stem([x for x in _directly_in(place) if x.suffix in MAP_SUFFIXES])
        return self._places[place]


def _fit(source: Source, scenario: Source, map_path: str) -> tuple[bool, int, int]:
    """Whether the row's path leads to the file, how many of its last folders agree, and how near the scenario is."""
    folders, home = source.parts[:-1], scenario.parts[:-1]
    written = map_path.replace("\\", "/").split("/")[:-1]
    target = PurePosixPath(os.path.normpath("/".join([*home, *written]))).parts
    return (
        _shared(folders, target) == len(folders) == len(target),
        _shared(folders[::-1], written[::-1]),
        _shared(folders, home),
    )


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(map(name_key, first), map(name_key, second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _directly_in(place: Path) -> list[Source]:
    """`os.path` answers no where a row's path is too long or leads somewhere closed."""
    if os.path.isdir(place) and os.access(place, os.R_OK | os.X_OK):
        return [Source(path) for path in sorted(place.iterdir()) if path.is_file()]
    return find_sources([place]) if os.path.isfile(place) else []


def _by_stem(sources: list[Source]) -> _Index:
    index: _Index = {}
    for source in sources:
        index.setdefault(name_key(source.stem), []).append(source)
    return index
