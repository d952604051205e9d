import functools
import http.server
import json
import threading
import zipfile

import pytest
from PIL import Image

import selector
from selector.search.grid.map_file import format_map

ENDS = ("--start", "6,5", "--goal", "12,5")


@pytest.fixture
def cup_map(cup, tmp_path):
    path = tmp_path / "a $cup$ é.map"
    path.write_text(format_map(selector.Grid(cup)))
    return path


def test_label_train_predict_evaluate(cli, maps):
    def ask(*words):
        status, output, _ = cli(*words, "--json")
        assert status == 0
        return [json.loads(line) for line in output.splitlines()]

    assert ask("label", maps, "--portfolio", "anxiety", "--out", "labels")[0]["problems"] == 1350
    assert ask("train", "labels", "--out", "m", "--epochs", 1, "--width", 8)[0]["problems"] == 1200
    rows = ask("predict", min(maps.glob("*.map")), "--scen", min(maps.glob("*.scen")), "--model", "m")
    assert len(rows) == 150
    assert set(rows[0]) == {"start", "goal", "agent", "anxiety", "scores"}
    (result,) = ask("evaluate", maps, "--model", "m", "--sample", 500)
    assert [result[key] for key in ("problems", "skipped", "maps", "maps_seen_in_training")] == [500, 0, 9, 9]
    for part in (result["all"], result["hard"]):
        assert {"problems", "ratio", "ratio_interval", "gap_closed"} <= set(part)
        assert part["ratio"] == pytest.approx(
            part["gated"]["geomean"] / part["agents"][part["single_best"]]["geomean"]
        )
        assert set(part["oracle"]) == {"geomean", "geosd", "mean", "unsolved"}
    status, output, _ = cli("evaluate", maps, "--model", "m")
    assert status == 0
    assert all(
        words in output
        for words in ("the best single agent", "majority-class rate", "oracle", "Hard problems")
    )


@pytest.mark.parametrize(
    ("count", "problems", "runs"), [(1, "1 map", "1 run"), (1200, "1,200 problems on 1 map", "1,200 runs")]
)
def test_counts_agree_with_their_nouns(cli, cup_map, count, problems, runs):
    output = cli("label", cup_map, "--generate", count, "--agent", "lrta", "--out", "labels")[1]
    assert output.splitlines() == [
        f"labels holds {problems}, run by 1 agent.",
        f"{runs}: {count:,} new, 0 unsolved.",
    ]


def test_solve_json(cli, cup_map):
    found = json.loads(
        cli("solve", cup_map, "--start", "0,0", "--goal", "(14, 0)", "--agent", "LRTA", "--json")[1]
    )
    assert (
        found.items()
        >= {
            "agent": "lrta",
            "solved": True,
            "cost": 14,
            "optimal": 14,
            "suboptimality": 1,
            "steps": 14,
        }.items()
    )


@pytest.mark.parametrize(
    ("words", "name", "frames"),
    [
        (("solve", *ENDS, "--agent", "lrta"), "walk.png", 1),
        (("solve", *ENDS, "--agent", "lrta"), "walk.gif", 10),
        (("predict", *ENDS), "why.png", 1),
        (("predict", "--goal", "12,5"), "where.png", 1),
    ],
)
def test_plots_are_drawn_and_never_overwritten_unasked(cli, cup_map, tmp_path, words, name, frames):
    (tmp_path / name).write_text("mine")
    status, _, errors = cli(words[0], cup_map, *words[1:], "--plot", name)
    assert (status, (tmp_path / name).read_text()) == (1, "mine")
    assert "--overwrite" in errors
    assert cli(words[0], cup_map, *words[1:], "--plot", name, "--overwrite")[0] == 0
    with Image.open(tmp_path / name) as picture:
        assert picture.n_frames >= frames
        assert len(picture.convert("RGB").getcolors(1 << 20)) > 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("solve", "MAP", "--start", "9,5", "--goal", "1,1", "--agent", "lrta"), "in a wall"),
        (("solve", "MAP", "--start", "6", "--goal", "1,1"), "two whole numbers"),
        (("solve", "MAP", *ENDS, "--agent", "ltra"), "Did you mean lrta"),
        (("solve", "MAP", *ENDS, "--agent", "lrta", "--model", "anxiety"), "not both"),
        (("solve", "MAP", *ENDS, "--agent", "lrta", "--plot", "walk.doc"), "must end in"),
        (("solve", "absent.map", *ENDS), "absent.map does not exist"),
        (("predict", "MAP"), "Give --start"),
        (("predict", "MAP", *ENDS, "--model", "MAP"), "not a selector model"),
        (("label", "MAP", "--portfolio", "anxiety", "--out", "l"), "--generate"),
        (("label", "MAP", "--out", "l"), "Say what to run"),
        (("label", "MAP", "--portfolio", "anxeity", "--out", "l"), "Try anxiety"),
        (("label", "MAP", "--agent", "lrta", "--out", "l", "--generate", 10**9), "1 to 1,000,000"),
        (("label", "MAP", "--agent", "lrta", "--out", "l", "--workers", 0), "--workers"),
        (("label", "MAP", "--agent", "lrta", "--out", "l", "--part", "test"), "Add --split"),
        (("train", ".", "--out", "m"), "not a label folder"),
        (("train", "LABELS", "--out", "MAP"), "--overwrite"),
        (("train", "LABELS", "--out", "m", "--recipe", "magic"), "Choose one of costs"),
        (("train", "LABELS", "--out", "m", "--recipe", "paper"), "two solvers"),
        (("train", "LABELS", "--out", "m", "--recipe", "trees", "--width", 8), "no use for --width"),
        (("train", "LABELS", "--out", "m", "--agent", "hill"), "no runs of hill"),
        (("train", "LABELS", "--out", "m", "--accelerator", "abacus"), "--accelerator"),
        (("data", "generate", "--out", "g", "--size", 9000), "16 to 8,192"),
        (("data", "download", "../x"), "no set's name"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(cli, cup_map, labels, tmp_path, words, message):
    status, output, errors = cli(*({"MAP": cup_map, "LABELS": labels}.get(word, word) for word in words))
    assert (status, output) == (1, "")
    assert message in errors
    assert list(tmp_path.iterdir()) == [cup_map]


def test_skipped_rows_are_counted_and_listed_on_request(cli, cup_map, tmp_path):
    (tmp_path / "s.scen").write_text(
        f"version 1\n0 {cup_map.name} 15 11 0 0 1 0 1\n0 {cup_map.name} 15 11 9 5 1 0 1\n"
    )
    errors = cli("label", "s.scen", "--agent", "lrta", "--out", "l", "--list-skipped")[2]
    assert "s.scen, line 3: blocked endpoint" in errors
    assert "1 blocked endpoint" in errors


def test_commands_import_only_what_they_need(command, cup_map, tmp_path):
    def imports(*words):
        process = command(*words, python=("-X", "importtime"))
        lines = process.communicate()[1].splitlines()
        assert process.returncode == 0
        return {line.rpartition("|")[2].strip() for line in lines}

    assert imports("--help") & {"typer", "rich", "numpy", "numba", "torch"} == {"typer"}
    for words in (("solve", *ENDS), ("label", "--generate", 5, "--out", tmp_path / "l")):
        assert imports(words[0], cup_map, *words[1:], "--agent", "lrta") & {"numba", "torch"} == {"numba"}
    assert imports("predict", cup_map, *ENDS) & {"numba", "torch"} == {"numba"}


def test_every_public_name_exists():
    assert all(callable(getattr(selector, name)) for name in selector.__all__)


def test_generate_is_seeded_and_keeps_existing_files(cli, tmp_path):
    def generated(folder, seed):
        status = cli(
            "data", "generate", "--out", folder, "--maps", 3, "--size", 32, "--problems", 9, "--seed", seed
        )[0]
        return status, [path.read_bytes() for path in sorted((tmp_path / folder).iterdir())]

    status, first = generated("a", 1)
    assert (status, len(first)) == (0, 6)
    assert generated("b", 1) == (0, first) != generated("c", 2)
    assert generated("a", 1) == (1, first)


def test_download_from_a_loopback_server(cli, maps, tmp_path, monkeypatch):
    for name in ("mine", "junk"):
        (tmp_path / "site" / name).mkdir(parents=True)
    (tmp_path / "site/junk/junk-map.zip").write_text("<html>Please log in</html>")
    for ending in ("map", "scen"):
        with zipfile.ZipFile(tmp_path / f"site/mine/mine-{ending}.zip", "w") as archive:
            archive.write(path := min(maps.glob(f"*.{ending}")), path.name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = ("--url", f"http://127.0.0.1:{server.server_port}")
        folder = cli("data", "download", "mine", *url)[1].strip()
        assert "Could not fetch" in cli("data", "download", "absent", *url)[2]
        assert "not a zip archive" in cli("data", "download", "junk", *url)[2]
        server.shutdown()
    assert folder == str(tmp_path / "cache/selector/movingai")
    assert cli("data", "download", "mine", *url)[0] == 0, "what is there needs no server"
    assert selector.label(folder, agents=["lrta+prune"], out=tmp_path / "labels").problems == 150


def test_the_demo_fits_on_two_screens_and_leaves_pictures(cli, tmp_path):
    status, output, _ = cli("demo", "--maps", 3)
    assert status == 0
    assert all(words in output for words in ("always on", "always off", "which the network chose"))
    assert len(output.splitlines()) < 70
    assert max(map(len, output.splitlines())) <= 100
    assert sorted(path.name for path in tmp_path.glob("demo/*.png")) == ["examples.png", "prediction.png"]
