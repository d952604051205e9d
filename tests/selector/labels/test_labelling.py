import contextlib
import json
import resource
import shlex
import shutil
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import selector
from selector.common.errors import InputError
from selector.common.locking import sole_writer
from selector.labels import folder as label_folder
from selector.search.grid.map_file import format_map

KEYS = ["map", "start_x", "start_y", "goal_x", "goal_y", "agent"]


def rows(folder):
    return pq.read_table(folder / "runs").sort_by([(key, "ascending") for key in KEYS])


def test_rows_have_the_documented_columns_and_equal_single_walks(maps, labels):
    table, counts = rows(labels), ("expansions", "peak_expansions", "revisits")
    assert table.column_names == [*KEYS[:5], "optimal", "agent", "cost", "steps", "solved", *counts]
    assert len(table) == 9 * 150 * 12
    for row in table.take(np.arange(0, len(table), 701)).to_pylist():
        ends = (row["start_x"], row["start_y"]), (row["goal_x"], row["goal_y"])
        alone = selector.solve(maps / f"{row['map']}.map", *ends, agent=row["agent"])
        assert (row["cost"], row["steps"], row["solved"]) == (alone.cost, alone.steps, True)
        assert row["optimal"] == pytest.approx(alone.optimal)


def test_rows_do_not_depend_on_workers_or_shard_size(maps, labels, tmp_path, monkeypatch):
    monkeypatch.setattr(label_folder, "SHARD_ROWS", 64)
    for workers in (1, 3):
        selector.label(maps, portfolio="portfolio", out=tmp_path / str(workers), workers=workers)
        assert rows(tmp_path / str(workers)).equals(rows(labels))


def test_adding_maps_and_agents_computes_only_what_is_missing(maps, tmp_path):
    scenarios, out = sorted(maps.glob("*.scen")), tmp_path / "grown"
    assert selector.label(scenarios[:4], agents=["lrta+prune"], out=out).computed_runs == 600
    assert selector.label(scenarios[3:], out=out).computed_runs == 750
    assert selector.label(out, portfolio="anxiety", out=out).computed_runs == 1350
    assert selector.label(maps, portfolio="anxiety", out=out).computed_runs == 0
    assert rows(out).equals(rows(selector.label(maps, portfolio="anxiety", out=tmp_path / "whole").path))


def test_capped_runs_are_counted_and_kept(maps, tmp_path):
    result = selector.label(maps, agents=["lrta"], max_steps=30, out=tmp_path)
    table = rows(tmp_path)
    assert 0 < result.unsolved_runs == table["solved"].to_pylist().count(False) < len(table) == 1350
    assert max(table["steps"].to_pylist()) == 30


def test_conflicts_are_refused_and_change_nothing(maps, labels, tmp_path):
    out = shutil.copytree(labels, tmp_path / "labels")
    changed = tmp_path / min(maps.glob("*.map")).name
    changed.write_text(format_map(selector.Grid(np.ones((9, 9)))))
    for data, options, message in (
        (maps, {"max_steps": 10}, "other settings"),
        (maps, {"sample": 50}, "other problems"),
        (changed, {"generate": 5}, "another map called"),
    ):
        with pytest.raises(InputError, match=message):
            selector.label(data, agents=["hill"], out=out, **options)
    with sole_writer(out), pytest.raises(InputError, match="Another process"):
        selector.label(maps, agents=["hill"], out=out)
    with pytest.raises(InputError, match="not a label folder"):
        selector.label(maps, agents=["hill"], out=tmp_path)
    assert (out / "manifest.json").read_bytes() == (labels / "manifest.json").read_bytes()
    assert rows(out).equals(rows(labels))


@pytest.mark.parametrize("damage", ["cut", "flipped", "exchanged"])
def test_a_damaged_shard_is_named_and_recomputed(labels, tmp_path, damage):
    out = shutil.copytree(labels, tmp_path / "labels")
    shard, other = sorted((out / "runs").iterdir())[:2]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 0xFF
    shard.write_bytes({"cut": content[:99], "flipped": content, "exchanged": other.read_bytes()}[damage])
    with pytest.raises(InputError, match=f"{shard.name} is damaged.*selector label"):
        selector.train(out, out=tmp_path / "model", recipe="trees")
    with pytest.warns(UserWarning, match=shard.name):
        assert selector.label(out, out=out).computed_runs == 150
    assert rows(out).equals(rows(labels))


def test_a_newer_or_damaged_folder_is_refused(labels, tmp_path):
    out = shutil.copytree(labels, tmp_path / "labels")
    min((out / "maps").iterdir()).write_bytes(b"PK")
    manifest = json.loads((out / "manifest.json").read_text())
    for text, message in (
        (json.dumps(manifest), "npz is missing or damaged"),
        (json.dumps(manifest | {"version": 2}), "Upgrade"),
        ("{", "damaged"),
    ):
        (out / "manifest.json").write_text(text)
        with pytest.raises(InputError, match=message):
            selector.choose_portfolio(out)


def test_parts_samples_and_generated_problems(maps, tmp_path):
    names = sorted(path.stem for path in maps.glob("*.map"))
    split = tmp_path / "split.csv"
    split.write_text(
        "map,part\n" + "".join(f"{name},{'test' if n < 2 else 'train'}\n" for n, name in enumerate(names))
    )
    options = {"agents": ["lrta+prune"], "split": split, "part": "test"}
    assert selector.label(maps, out=tmp_path / "a", sample=77, **options).problems == 77
    assert selector.label(maps, out=tmp_path / "b", generate=40, **options).problems == 80
    assert set(rows(tmp_path / "b")["map"].to_pylist()) == set(names[:2])
    with pytest.raises(InputError, match="no part 'tset'"):
        selector.label(maps, out=tmp_path / "c", **options | {"part": "tset"})


def test_listed_lengths_are_used_unless_recomputed(cup, tmp_path):
    (tmp_path / "cup.map").write_text(format_map(selector.Grid(cup)))
    (tmp_path / "cup.scen").write_text("version 1\n0 cup.map 15 11 0 0 14 0 14.3\n")
    for recompute, expected in ((False, 14.3), (True, 14)):
        out = tmp_path / str(recompute)
        selector.label(tmp_path / "cup.scen", agents=["lrta"], out=out, recompute_optimal=recompute)
        assert rows(out)["optimal"].to_pylist() == [expected]


def test_members_complement_each_other(labels, tmp_path):
    members = selector.choose_portfolio(labels, size=4, include=["lrta+prune"], out=tmp_path / "members.txt")
    table = rows(labels)
    logs = np.log(table["cost"].to_numpy() / table["optimal"].to_numpy()).reshape(-1, 12)
    agents = table["agent"].to_pylist()[:12]
    chosen = [agents.index(member.agent) for member in members]
    assert len(members) <= 4
    assert chosen[0] == logs.mean(axis=0).argmin()
    assert members[-1].oracle == pytest.approx(np.exp(logs[:, chosen].min(axis=1).mean()), rel=1e-3)
    assert members[-1].oracle < members[1].oracle < members[0].oracle
    again = selector.label(labels, portfolio=tmp_path / "members.txt", sample=5, out=tmp_path / "again")
    assert again.agents == tuple(member.agent for member in members)
    assert "lrta+prune" in again.agents


@pytest.fixture(scope="module")
def long_run(maps, tmp_path_factory):
    """The words of a labelling that lasts a few seconds, and its rows."""
    agents = [f"lrta+lean:0.{digit}" for digit in range(1, 9)]
    out = selector.label(maps, agents=agents, generate=1500, out=tmp_path_factory.mktemp("unbroken")).path
    return [
        "label",
        maps,
        "--generate",
        1500,
        "--workers",
        1,
        *(f"--agent={agent}" for agent in agents),
    ], rows(out)


@pytest.mark.parametrize("fault", ["SIGINT", "SIGKILL", "full disk"])
def test_a_broken_run_keeps_its_work_and_ends_with_the_same_rows(long_run, command, tmp_path, fault):
    words, expected = long_run
    if fault == "full disk":  # writes past this size fail as they do on a full disk
        broken = command(
            *words,
            "--out",
            tmp_path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000,) * 2),
        )
    else:
        broken = command(*words, "--out", tmp_path)
        while broken.poll() is None and not any(tmp_path.glob("runs/*.parquet")):
            time.sleep(0.01)
        broken.send_signal(getattr(signal, fault))
    errors = broken.communicate()[1]
    assert broken.returncode != 0
    assert "Traceback" not in errors
    assert fault != "full disk" or f"Error: {tmp_path}/" in errors
    kept = 0
    with contextlib.suppress(KeyError, ValueError):
        kept = len(rows(tmp_path))
    assert fault == "full disk" or 0 < kept < len(expected)
    assert (
        json.loads(command(*words, "--out", tmp_path, "--json").communicate()[0])["computed_runs"]
        == len(expected) - kept
    )
    assert rows(tmp_path).equals(expected)


def test_the_printed_cure_works_after_the_runs_are_deleted(cli, labels, tmp_path):
    out = shutil.copytree(labels, tmp_path / "my $labels")
    shutil.rmtree(out / "runs")
    cure = cli("train", out.name, "--recipe", "trees", "--out", "m")[2].partition("Compute it with: ")[2]
    assert cli(*shlex.split(cure)[1:])[0] == 0
    assert rows(out).equals(rows(labels))


@pytest.mark.parametrize("checksums", [True, False], ids=["now", "first release"])
def test_no_flipped_bit_in_a_stored_map_changes_it_unnoticed(cup, tmp_path, checksums):
    selector.label(cup, generate=3, agents="lrta", out=tmp_path)
    folder, (path,) = label_folder.LabelFolder.open(tmp_path), tmp_path.glob("maps/*")
    (name,), content, refused = folder.entries, path.read_bytes(), 0
    if not checksums:
        del folder.entries[name]["checksum"]
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        try:
            assert folder.group(name).to_bytes() == content
        except InputError:
            refused += 1
    assert refused >= len(content) // 3 * (1 if checksums else 0.7)


@pytest.mark.parametrize("cost", [None, float("nan"), -3.0, float("inf")])
def test_a_cost_that_no_walk_has_is_damage(labels, tmp_path, cost):
    out = shutil.copytree(labels, tmp_path / "labels")
    table = pq.read_table(shard := min(out.glob("runs/*")))
    costs = pa.array([cost, *table["cost"].to_pylist()[1:]], pa.float64())
    pq.write_table(table.set_column(table.column_names.index("cost"), "cost", costs), shard)
    with pytest.raises(InputError, match=f"{shard.name} is damaged"):
        selector.choose_portfolio(out)
