"""Stated lengths, layouts, and which map a row means."""

import zipfile

import numpy as np
import pytest

import selector
from selector.common.errors import InputError
from selector.common.sources import Source
from selector.search.grid import lengths
from selector.search.grid.collection import read_maps, read_scenarios, rows_for_map
from selector.search.grid.generators import generate_map
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map
from selector.search.grid.problems import GridProblems, draw_problems
from selector.search.grid.scenario_file import format_scenario, parse_scenario

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# From 0,0 to 2,0 is 6 around the wall, and 2 without it.
WALLED = Grid(np.array([[1, 0, 1, 1], [1, 0, 1, 1], [1, 1, 1, 1]]), "level")
OPEN = Grid(np.ones((3, 4)), "level")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(format_map(content) if isinstance(content, Grid) else content)


def read(folder, text, grid=WALLED):
    write(folder, {"level.map": grid, "s.scen": text})
    (group,), _ = read_scenarios([folder])
    return group


def row(path):
    return f"0\t{path}\t4\t3\t0\t0\t2\t0\t0\n"


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"version 1\n1\tlevel.map\t4\t3\t0\t0\t2\t0\t{length}\n"
            for length in ("-1", "-1.0", "NaN", "inf", "N/A", "?", "")
        ),
        "1,level.map,4,3,0,0,2,0,\n",
        "version 1\n1 level.map 0 0 0 0 2 0 60e-1",
        "version 1\n1 level.map -1 -1 0 0 2 0 +.6E+1",
        "1.0,level.map,4.0,3.0,0.0,0.0,2.0,0.0,6.0",
        "1,0;level.map;4,0;3,0;0,0;0,0;2,0;0,0;6,0",
        "1\tlevel.map\t4,00\t3,00\t0,00\t0,00\t2,00E+00\t0,00\t6,00",
        "1\tlevel.map\t4\t3\t0,0\t2,0\t6",
        "1 level.map 0 0 2 0 6.00",
        "1;level.map;0;0;2;0;6,00",
        "version 0\n1,level.map,0,0,2,0,-1\n",
    ],
)
def test_layouts_and_numbers(tmp_path, text):
    group = read(tmp_path, text)
    assert (group.name, group.grid.fingerprint) == ("level", WALLED.fingerprint)
    assert (group.starts.tolist(), group.goals.tolist(), group.optimal.tolist()) == ([[0, 0]], [[2, 0]], [6])


def test_spellings_of_one_size_keep_the_files_order(tmp_path):
    text = "".join(
        f"0 level.map {size} 2 0 2 {y} 0\n" for size, y in (("4 3", 1), ("0 0", 2), ("4.0 3.0", 1))
    )
    assert read(tmp_path, text).name == "level"
    assert rows_for_map(Source(tmp_path / "s.scen"), WALLED)[0].optimal.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 level.map 4 3 0 6e-1 2 0 6", "line 1: the start y must be a whole number of cells, not 6e-1"),
        ("1 level.map 4 3 0 0 2 1e400 6", "the goal y must be a whole number"),
        (row("level.map") + "1 level.map 4 3 0 0 2", "line 2: can't read"),
        (row("level.map") + "1 level.map 4 3 0 0 2 0", "line 2: can't read"),
        ("1 level.map 0 0 2 0 6\n" + row("level.map"), "line 2: .*too many numbers"),
        ("1,level.map,0,0,2,0,6,00\n", "line 1: .*too many numbers"),
    ],
)
def test_rows_that_are_cut_off_or_ambiguous(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("stated", ["6e-1", "2", "4.828", "5.8", "6.2", "600", "1e300"])
def test_a_wrong_length_is_replaced(tmp_path, stated):
    with pytest.warns(UserWarning, match=r"s.scen, line 2: .* is 6.000 long.* 1 row"):
        group = read(tmp_path, f"0 level.map 4 3 2 0 3 1 1.41\n1 level.map 4 3 0 0 2 0 {stated}\n")
    assert group.optimal.tolist() == [1.41, 6]


def test_a_near_miss_is_used_as_listed_and_named(tmp_path):
    with pytest.warns(UserWarning, match="6.1, but the shortest path is 6.000 long.*--recompute-optimal"):
        assert read(tmp_path, "1 level.map 4 3 0 0 2 0 6.1").optimal.tolist() == [6.1]


def straight(problems):
    across = np.abs(problems.starts - problems.goals)
    return across.max(axis=1) + (2**0.5 - 1) * across.min(axis=1)


@pytest.mark.parametrize("fault", ["none", "straight", "scaled", "halved", "huge", "mistyped"])
def test_a_file_too_large_to_search_whole(tmp_path, monkeypatch, recwarn, fault):
    monkeypatch.setattr(lengths, "_SEARCHED_CELLS", 0)
    true = draw_problems(generate_map("room", 64, np.random.default_rng(3), "level"), 200, 0)
    stated, middling = true.optimal.copy(), np.argsort(true.optimal)[100]
    if fault == "huge":
        stated[middling] = 1000
    stated = {"straight": straight(true), "scaled": stated * 1.04, "halved": stated / 2}.get(fault, stated)
    text = format_scenario(GridProblems(true.grid, true.starts, true.goals, stated))
    if fault == "mistyped":
        text = text.replace(f"{stated[middling]:.8f}", f"{stated[middling] + 10:.8f}", 1)
    assert read(tmp_path, text, true.grid).optimal == pytest.approx(true.optimal)
    assert len(recwarn) == (fault != "none")


@pytest.mark.parametrize(
    ("scenario", "path", "given"),
    [
        ("s.scen", "real/level.map", "."),
        ("s.scen", r"real\level.map", "s.scen"),
        ("other/s.scen", "../real/level.map", "other"),
        ("other/s.scen", "real/level.map", "other/s.scen"),
        ("s.scen", "C:/elsewhere/real/level.map", "."),
        ("s.scen", "{}/real/level.map", "s.scen"),
        ("real/s.scen", "level.map", "."),
        ("real/s.scen", "maps/level.map", "."),
    ],
)
def test_a_rows_path_beats_a_namesake(tmp_path, scenario, path, given):
    write(tmp_path, {"real/level.map": WALLED, "other/level.map": OPEN, "level.map": OPEN})
    write(tmp_path, {scenario: row(path.format(tmp_path))})
    (group,), _ = read_scenarios([tmp_path / given])
    assert (group.name, group.optimal.tolist()) == ("level", [6])


def test_a_map_named_by_itself_beats_the_rows_path(tmp_path):
    write(tmp_path, {"old/level.map": OPEN, "new/level.map": WALLED, "s.scen": row("old/level.map")})
    assert read_scenarios([tmp_path / "s.scen", tmp_path / "new/level.map"])[0][0].optimal.tolist() == [6]


@pytest.mark.parametrize(
    "scenarios",
    [
        {"s.scen": row("a/level.map") + row("b/level.map")},
        dict.fromkeys(["a/s.scen", "b/s.scen"], row("level.map")),
    ],
)
def test_namesakes_are_told_apart_by_their_folders(tmp_path, scenarios):
    data = tmp_path / "data"
    write(data, {"a/level.map": WALLED, "b/level.map": OPEN, "copy/level.map": OPEN, **scenarios})
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for path in data.rglob("*.*"):
            archive.write(path, path.relative_to(data))
    for paths in ([data], [tmp_path / "data.zip"], [tmp_path]):
        groups, _ = read_scenarios(paths)
        assert [(group.name, *group.optimal) for group in groups] == [("a/level", 6), ("b/level", 2)]
        assert [grid.name for grid in read_maps(paths)] == ["a/level", "b/level"]
    assert read_scenarios([data], "b/level".__eq__)[0][0].optimal.tolist() == [2]
    out = selector.label(data, agents=["lrta"], out=tmp_path / "labels").path
    assert selector.label(out, agents=["hill"], out=out).computed_runs == 2


def test_an_empty_length_after_a_tab_is_unknown():
    (rows,) = parse_scenario("0\ta.map\t6\t4\t0\t1\t5\t2\t\r\n", "s")
    assert (rows.width, rows.goals.tolist(), rows.optimal.tolist()) == (6, [[5, 2]], [0])
    (rows,) = parse_scenario("0\ta.map\t0\t1\t5\t2\t7\t\n", "s")
    assert (rows.width, rows.goals.tolist(), rows.optimal.tolist()) == (0, [[5, 2]], [7])
