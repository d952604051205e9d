"""From the paths that a user gives to maps with their solvable problems."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath, decode
from selector.common.sources import SkippedRow, Source, name_key
from selector.search.grid.grid import Grid
from selector.search.grid.lengths import true_lengths
from selector.search.grid.map_file import MAP_SUFFIXES, MapLike, as_grid
from selector.search.grid.map_finder import MapFinder, map_stem
from selector.search.grid.problems import GridProblems
from selector.search.grid.reading import AS_SAVED, Reading
from selector.search.grid.scenario_file import ScenarioRows, parse_scenario

NameFilter = Callable[[str], bool]

_CAUSES = ("endpoint outside the map", "blocked endpoint", "start equals goal", "no path")


def read_scenarios(
    paths: Sequence[StrPath], wanted: NameFilter = lambda name: True, reading: Reading = AS_SAVED
) -> tuple[list[GridProblems], list[SkippedRow]]:
    """The solvable problems of every scenario under `paths`, a group a map, sorted by name."""
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("A map in memory has no scenario file. Draw problems on it with generate=N.")
    finder = MapFinder(paths, reading)
    scenarios = [source for source in finder.sources if source.suffix == ".scen"]
    if not scenarios:
        cure = (
            "Add scenario files, or draw problems with --generate N." if finder.given else "Check the paths."
        )
        raise InputError(f"No .scen file in {', '.join(map(str, paths))}. {cure}")
    listed = [(scenario, rows, identity) for scenario in scenarios for rows, identity in _rows_of(scenario)]
    found = [finder.candidates(scenario, rows.map_path) for scenario, rows, _ in listed]
    finder.tell_apart([sources[0] for sources in found if sources])
    parts: dict[str, list[GridProblems]] = {}
    skipped: list[SkippedRow] = []
    sizes: dict[str, dict[tuple[int, int], Grid]] = {}
    seen = set()
    for (scenario, rows, identity), sources in zip(listed, found, strict=True):
        if not wanted(finder.name_of(sources[0]) if sources else map_stem(rows.map_path)):
            continue
        grid = finder.one_of(sources, rows.map_path, f"{scenario}, line {rows.lines[0]}")
        # An archive often lies beside its unpacked copy; its problems count once.
        if (identity, grid.name) not in seen:
            seen.add((identity, grid.name))
            sized = _at_size(grid, rows, scenario, sizes.setdefault(grid.name, {}))
            problems, left_out = solvable_rows(sized, rows, scenario)
            parts.setdefault(problems.name, []).append(problems)
            skipped += left_out
    groups = (_joined(parts[name]) for name in sorted(parts))
    return [group for group in groups if len(group)], skipped


def read_maps(
    given: Sequence[MapLike], wanted: NameFilter = lambda name: True, reading: Reading = AS_SAVED
) -> list[Grid]:
    """Every map given or under the paths or, if there is none, the maps that the scenarios there name."""
    paths = [item for item in given if isinstance(item, str | os.PathLike)]
    in_memory = [as_grid(item, reading) for item in given if not isinstance(item, str | os.PathLike)]
    finder = MapFinder(paths, reading)
    sources = finder.given_maps()
    if not sources and not in_memory:
        if any(source.suffix == ".scen" for source in finder.sources):
            return [group.grid for group in read_scenarios(paths, wanted, reading)[0]]
        raise InputError(f"No map in {', '.join(map(str, paths))}. Maps end in {', '.join(MAP_SUFFIXES)}.")
    finder.tell_apart(sources)
    grids = [finder.load(source) for source in sources if wanted(finder.name_of(source))]
    for grid in in_memory:
        named = replace(grid, name=f"map-{grid.fingerprint[:8]}") if grid.name == Grid.name else grid
        grids += [finder.register(named, "a map in memory")] * wanted(named.name)
    return sorted({grid.name: grid for grid in grids}.values(), key=lambda grid: grid.name)


def solvable_rows(grid: Grid, rows: ScenarioRows, origin: object) -> tuple[GridProblems, list[SkippedRow]]:
    regions = np.pad(grid.regions(), 1, constant_values=-1)

    def causes(starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
        here, there = (
            regions[(ends[:, 1] + 1).clip(0, grid.height + 1), (ends[:, 0] + 1).clip(0, grid.width + 1)]
            for ends in (starts, goals)
        )
        lower = np.minimum(here, there)
        return np.select([lower < 0, lower == 0, (starts == goals).all(axis=1), here != there], range(4), -1)

    cause = causes(rows.starts, rows.goals)
    misplaced = np.isin(cause, (0, 1))
    if (
        misplaced.sum() > max(len(cause) / 4, 1)
        and (causes(rows.starts[:, ::-1], rows.goals[:, ::-1]) < 0).mean() > 0.9
    ):
        raise InputError(
            f"{origin}, line {rows.lines[misplaced][0]}: {misplaced.sum()} of {len(cause)} rows are in a wall or "
            "outside the map, but fit with x and y swapped. x is the column and y the row."
        )
    kept = cause < 0
    solvable = rows.take(kept)
    skipped = [
        SkippedRow(str(origin), int(line), _CAUSES[index])
        for line, index in zip(rows.lines[~kept], cause[~kept], strict=True)
    ]
    return GridProblems(grid, solvable.starts, solvable.goals, true_lengths(grid, solvable, origin)), skipped


def fitted(grid: Grid, rows: ScenarioRows, origin: object) -> Grid:
    """The map at the size that the rows ask for, as the format prescribes."""
    if _size(rows, grid) == (grid.width, grid.height):
        return grid
    if (rows.height, rows.width) == (grid.width, grid.height):
        raise InputError(
            f"{origin}, line {rows.lines[0]}: width and height are swapped; "
            f"{grid.name} is {grid.width} wide and {grid.height} high."
        )
    return grid.scaled(rows.width, rows.height, f"{origin}, line {rows.lines[0]}")


def rows_for_map(scenario: Source, grid: Grid) -> tuple[GridProblems, list[SkippedRow]]:
    """The problems that one scenario file sets on one map. A file for a single map may call it anything."""
    found = parse_scenario(decode(scenario.read(), scenario), scenario)
    if len({name_key(map_stem(rows.map_path)) for rows in found}) > 1:
        found = [rows for rows in found if name_key(map_stem(rows.map_path)) == name_key(grid.name)]
    if len({(name_key(rows.map_path), _size(rows, grid)) for rows in found}) != 1:
        raise InputError(f"{scenario} mixes maps or sizes. Keep only the rows of {grid.name} at one size.")
    rows = reduce(ScenarioRows.merged, found)
    named = map_stem(rows.map_path)
    if name_key(named) != name_key(grid.name) and _size(rows, grid) != (grid.width, grid.height):
        raise InputError(f"{scenario}, line {rows.lines[0]}: this is a scenario of {named}, not {grid.name}.")
    return solvable_rows(fitted(grid, rows, scenario), rows, scenario)


def _size(rows: ScenarioRows, grid: Grid) -> tuple[int, int]:
    return (rows.width, rows.height) if rows.width or rows.height else (grid.width, grid.height)


def _at_size(grid: Grid, rows: ScenarioRows, scenario: Source, sizes: dict[tuple[int, int], Grid]) -> Grid:
    """A map's second size gets its own name, since it has other walls."""
    width, height = size = _size(rows, grid)
    if size not in sizes:
        sized = fitted(grid, rows, scenario)
        sizes[size] = replace(sized, name=f"{grid.name}@{width}x{height}") if sizes else sized
    return sizes[size]


def _rows_of(scenario: Source) -> list[tuple[ScenarioRows, object]]:
    """Each with a value that is equal for the same rows in a copy of the file."""
    content = scenario.read()
    found = parse_scenario(decode(content, scenario), scenario)
    return [(rows, (scenario.name, hash(content), index)) for index, rows in enumerate(found)]


def _joined(parts: list[GridProblems]) -> GridProblems:
    arrays = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("starts", "goals", "optimal")
    )
    return GridProblems(parts[0].grid, *arrays)
