import contextlib
import io
import zipfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from selector.common import sources
from selector.common.errors import InputError
from selector.search.grid.collection import read_maps, read_scenarios
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map, load_map, parse_map
from selector.search.grid.scenario_file import parse_scenario

MAP = "type octile\nheight 3\nwidth 5\nmap\n.G.@.\nS.TW.\n...O.\n"
FREE = np.array([[1, 1, 1, 0, 1], [1, 1, 0, 0, 1], [1, 1, 1, 0, 1]], bool)
ROWS = [(0, "maps/x/tiny.map", 5, 3, 0, 0, 1, 2, 2.41421), (0, "maps/x/tiny.map", 5, 3, 2, 0, 0, 0, 2)]


def scenario(rows=ROWS, gap="\t", head="version 1\n"):
    return head + "".join(gap.join(map(str, row)) + "\n" for row in rows)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, text in content.items():
                    archive.writestr(member, text)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def assert_clean(groups):
    (group,) = groups
    assert group.name.lower() == "tiny"
    assert np.array_equal(group.grid.free, FREE)
    assert (group.starts.tolist(), group.goals.tolist()) == ([[0, 0], [2, 0]], [[1, 2], [0, 0]])
    assert group.optimal == pytest.approx([2.41421, 2], abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        MAP.replace("\n", "\r\n"),
        MAP.replace("\n", "\r"),
        MAP.replace("\n", " \n\n"),
        "\ufeff" + MAP.rstrip(),
        MAP.upper(),
        MAP.lower(),
        "My level\n" + MAP.replace("octile", "octile-corner"),
        MAP.replace("height 3\nwidth 5", "width\t5\nheight  3"),
    ],
)
def test_map_dialects(tmp_path, text):
    write(tmp_path, {"a é.map": text})
    assert np.array_equal(load_map(tmp_path / "a é.map").free, FREE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MAP[:-6], "line 6: the map has 2 rows"),
        (MAP[:-3], "line 7: the row has 3 cells"),
        (MAP + ".....\n", "line 8: the map has 4 rows"),
        (MAP.replace("T", "?"), r"line 6: unknown terrain '\?' at x = 2"),
        (MAP.replace("height 3\n", ""), "height N"),
        (MAP.replace("height 3\nwidth 5", "height 5\nwidth 3"), "swapped"),
        (MAP.replace("height 3", "height 99999999999"), "8192"),
        ("", "no `map` line"),
        (b"\x81\x8d", "UTF-8"),
    ],
)
def test_bad_maps(tmp_path, content, message):
    write(tmp_path, {"bad.map": content})
    with pytest.raises(InputError, match=f"bad.map.*{message}"):
        load_map(tmp_path / "bad.map")


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16", "transparent"])
def test_images(tmp_path, mode):
    if mode == "I;16":
        image = Image.fromarray(np.where(FREE, 60000, 9000).astype(np.uint16))
    elif mode == "transparent":
        image = Image.fromarray(np.dstack([np.zeros((3, 5, 3)), ~FREE * 255]).astype(np.uint8))
    else:
        image = Image.fromarray((FREE * 255).astype(np.uint8)).convert(mode)
    image.save(tmp_path / "m.PNG")
    assert np.array_equal(load_map(tmp_path / "m.PNG").free, FREE)


@pytest.mark.parametrize("array", [FREE, FREE.astype(float), FREE * np.uint8(255), np.asfortranarray(FREE)])
def test_arrays(tmp_path, array):
    np.save(tmp_path / "m.npy", array)
    assert np.array_equal(load_map(tmp_path / "m.npy").free, FREE)
    assert np.array_equal(load_map(array).free, FREE)


def test_bad_images_and_arrays(tmp_path):
    Image.new("1", (9000, 2)).save(tmp_path / "wide.png")
    np.save(tmp_path / "pickled.npy", np.array([[None]]))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|b1", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    write(tmp_path, {"cut.png": (tmp_path / "wide.png").read_bytes()[:20], "claims.npy": header.getvalue()})
    for name in ("wide.png", "cut.png", "pickled.npy", "claims.npy", "absent.map"):
        with pytest.raises(InputError, match=name):
            load_map(tmp_path / name)
    for array, message in (
        (np.ones((2, 2, 3)), "2-D"),
        (np.full((2, 2), 0.5), "0 for a wall"),
        ([[1], [1, 0]], "2-D"),
    ):
        with pytest.raises(InputError, match=message):
            load_map(array)


@pytest.mark.parametrize(
    "text",
    [
        scenario(),
        scenario(gap=" ", head="version 1.0\n"),
        scenario(gap=",", head="Version 1,,,,,,,,\n"),
        scenario(gap=";").replace("2.41", "2,41"),
        scenario(gap=",").replace("2.41", "2,41"),
        scenario(head=""),
        scenario(head="My problems 2026\nbucket map width height sx sy gx gy length\n"),
        "\ufeff" + scenario().replace("\n", "\r\n\r\n") + "\t\t\n# the end\n",
        scenario().replace("maps/x/", ""),
        scenario().replace("maps/x/tiny.map", r"C:\My Maps 2\TINY.MAP"),
        scenario(gap=",").replace("maps/x/tiny.map", '"tiny.map"'),
        scenario().replace("2.41421", "0"),
    ],
)
def test_scenario_dialects(tmp_path, text):
    write(tmp_path, {"tiny.map": MAP, "any name.SCEN": text})
    assert_clean(read_scenarios([tmp_path])[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (scenario()[:-6], "line 3: can't read"),
        (scenario().replace("2.41421", "far"), "line 2: can't read"),
        (scenario().replace("2.41", "7\t2.41"), "line 2: .*too many numbers"),
        ("version 1\n", "no problems"),
        (scenario().replace("tiny", "other"), "line 2: the map other.map was not found"),
        (scenario().replace("5\t3", "3\t5"), "width and height are swapped"),
        (scenario().replace("5\t3", "50000\t3"), "8192"),
        (
            scenario([(0, "tiny.map", 5, 3, 0, 4, 2, 4, 2), (0, "tiny.map", 5, 3, 1, 4, 0, 4, 1)]),
            "x and y swapped",
        ),
    ],
)
def test_bad_scenarios(tmp_path, text, message):
    write(tmp_path, {"tiny.map": MAP, "bad.scen": text})
    with pytest.raises(InputError, match=f"bad.scen.*{message}"):
        read_scenarios([tmp_path])


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ({"a/t.scen": scenario(), "b/tiny.map": MAP}, ["a", "b/tiny.map"]),
        ({"a/t.scen": scenario(), "a/tiny.map": MAP}, ["a/t.scen"]),
        ({"t.scen": scenario(), "maps/x/tiny.map": MAP}, ["t.scen"]),
        ({"s-scen/t.scen": scenario(), "s-map/tiny.map": MAP}, ["s-scen"]),
        ({"s-scen.zip": {"t.scen": scenario()}, "s-map.zip": {"deep/tiny.map": MAP}}, ["s-scen.zip"]),
        (
            {"mapf-scen-even.zip": {"e/t.scen": scenario()}, "mapf-map.zip": {"tiny.map": MAP}},
            ["mapf-scen-even.zip"],
        ),
        ({"all.zip": {"t.scen": scenario(), "tiny.map": MAP, "__MACOSX/._t.scen": "\0"}}, ["all.zip/t.scen"]),
        (
            {"all.zip": {"t.scen": scenario(), "tiny.map": MAP}, "t.scen": scenario(), "tiny.map": MAP},
            [".", "t.scen"],
        ),
        ({"1.scen": scenario(ROWS[:1]), "2.scen": scenario(ROWS[1:]), "tiny.map": MAP}, ["."]),
    ],
)
def test_where_maps_are_found(tmp_path, files, paths):
    write(tmp_path, files)
    assert_clean(read_scenarios([tmp_path / path for path in paths])[0])


def test_accents_match_however_they_are_encoded(tmp_path):
    write(tmp_path, {"cafe\u0301.map": MAP, "t.scen": scenario().replace("tiny", "caf\u00e9")})
    assert np.array_equal(read_scenarios([tmp_path])[0][0].grid.free, FREE)


def test_unsolvable_rows_are_skipped_by_cause(tmp_path):
    bad = [
        (0, "tiny.map", 5, 3, *ends, 1) for ends in ((0, 0, 0, 0), (0, 0, 3, 0), (0, 0, 4, 0), (0, 0, 9, -1))
    ]
    write(tmp_path, {"tiny.map": MAP, "t.scen": scenario(ROWS + bad)})
    groups, skipped = read_scenarios([tmp_path])
    assert_clean(groups)
    causes = ["start equals goal", "blocked endpoint", "no path", "endpoint outside the map"]
    assert [(row.line, row.cause) for row in skipped] == list(enumerate(causes, 4))


def test_a_map_is_scaled_to_the_size_in_the_row(tmp_path):
    write(tmp_path, {"tiny.map": MAP, "t.scen": scenario([*ROWS, (0, "tiny.map", 10, 6, 0, 0, 5, 5, 7.66)])})
    (plain, scaled), _ = read_scenarios([tmp_path])
    assert_clean([plain])
    assert scaled.name == "tiny@10x6"
    assert np.array_equal(scaled.grid.free, FREE.repeat(2, 0).repeat(2, 1))


def test_two_maps_that_nothing_tells_apart_are_refused(tmp_path):
    write(tmp_path, {"a/tiny.map": MAP, "b/tiny.map": MAP.replace("W", "@"), "t.scen": scenario()})
    np.save(tmp_path / "a/tiny.npy", ~FREE)
    for read, path in ((read_scenarios, tmp_path), (read_maps, tmp_path / "a")):
        with pytest.raises(InputError, match="different maps called tiny"):
            read([path])


def test_bad_archives(tmp_path, monkeypatch):
    write(tmp_path, {"ok.zip": {"tiny.map": MAP + "\n" * 5000}})
    content = (tmp_path / "ok.zip").read_bytes()
    write(tmp_path, {"cut.zip": content[:50], "flipped.zip": content[:45] + b"xxxx" + content[49:]})
    for name, message in (("cut.zip", "not a zip"), ("flipped.zip", "can't be unpacked")):
        with pytest.raises(InputError, match=message):
            read_maps([tmp_path / name])
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 4000)
    with pytest.raises(InputError, match="the limit is"):
        read_maps([tmp_path / "ok.zip"])


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)))
def test_written_maps_read_back(free):
    assert np.array_equal(parse_map(format_map(Grid(free)), "m"), free)


@given(
    st.integers(0, 80),
    st.integers(0, 5),
    st.text(max_size=5) | st.sampled_from(["9" * 30, "-", "\n", "e9", "²"]),
)
def test_mangled_files_never_crash_a_reader(at, removed, inserted):
    for parse, text in ((parse_map, MAP), (parse_scenario, scenario())):
        with contextlib.suppress(InputError):
            assert len(parse(text[:at] + inserted + text[at + removed :], "f")) > 0


@pytest.mark.filterwarnings("error::UserWarning")  # which a replaced length would raise
def test_the_benchmark(movingai):
    groups, skipped = read_scenarios([movingai])
    assert (len(groups), sum(map(len, groups))) == (342, 494_653)
    assert sum(len(group.on_land()) for group in groups) == 493_297
    assert Counter(row.cause for row in skipped) == {
        "blocked endpoint": 1090,
        "no path": 173,
        "start equals goal": 40,
    }
