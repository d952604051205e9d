import json

import arff
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from PIL import Image

import selector
from selector.labels.folder import LabelFolder
from selector.scenario.descriptions import Descriptions, FeatureStep
from selector.scenario.problem_set import ProblemSet
from selector.scenario.runs import Runs
from selector.tables.exporting import scenario_of
from selector.tables.importing import store_results
from selector.tables.results import recorded

IMPORT = ("import", "runs.csv", "--cutoff", 100, "--out", "labels")


def stored(path):
    return scenario_of(LabelFolder.open(path))


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_from_a_table_to_a_schedule_for_new_problems(sheets, cli, tmp_path):
    names, x = sheets
    status, output, _ = cli(*IMPORT, "--features", "features.csv", "--json")
    assert (status, json.loads(output)["failed_runs"]) == (0, 120)
    runs = pq.read_table(tmp_path / "labels/runs").to_pylist()
    assert {(r["problem"], r["seconds"]) for r in runs if r["agent"] == "left" and r["solved"]} == {
        (name, 40) for name, own in zip(names, x, strict=True) if own < 0.5
    }
    (tmp_path / "new.csv").write_text("name;NOISE;x;spare\na;0.5;0.05;1\nb;0.5;0.95;1\n")
    assert cli("train", "labels", "--out", "one", "--no-schedule")[0] == 0
    first, second = lines(cli("predict", "--model", "one", "--features", "new.csv", "--json")[1])
    assert [(x["problem"], x["solver"]) for x in (first, second)] == [("a", "left"), ("b", "right")]
    assert first["schedule"] == ["features", ["left", 100]]
    assert min(second["scores"], key=second["scores"].get) == "right"
    with pytest.warns(UserWarning, match="seen in training"):
        result = selector.evaluate(tmp_path / "labels", model=tmp_path / "one")
    assert result.all.gated.mean == pytest.approx(np.where(x < 0.5, 40, 45).mean())
    assert "Add --features" in cli("predict", "--model", "one", "--images", ".")[2]
    assert "looks at grid problems" in cli("predict", "--model", "portfolio", "--features", "new.csv")[2]


@pytest.mark.parametrize("recipe", ["schedule", "costs"])
def test_pictures_stand_for_problems(sheets, cli, tmp_path, recipe):
    for name, own in zip(*sheets, strict=True):
        (path := tmp_path / "pictures" / f"{name}-lifted.png").parent.mkdir(parents=True, exist_ok=True)
        pixels = np.zeros((16, 16), np.uint8)
        pixels[: 3 if own < 0.5 else 13] = 255
        Image.fromarray(pixels).save(path)
    assert cli(*IMPORT, "--images", "pictures")[0] == 0
    assert cli("train", "labels", "--out", "model", "--recipe", recipe)[0] == 0
    chosen = lines(cli("predict", "--model", "model", "--images", "pictures", "--json")[1])
    assert {x["problem"]: x["solver"] for x in chosen} == {
        name: "left" if own < 0.5 else "right" for name, own in zip(*sheets, strict=True)
    }


def test_a_quality_is_maximised(sheets, tmp_path):
    rows = (f"{name},{-own},{own - 1}" for name, own in zip(*sheets, strict=True))
    (tmp_path / "runs.csv").write_text("\n".join(["problem,left,right", *rows]))
    features = tmp_path / "features.csv"
    selector.import_results(tmp_path / "runs.csv", out=tmp_path / "labels", features=features, maximize=True)
    model = selector.train(tmp_path / "labels", out=tmp_path / "model").path
    picks = [choice.solver for choice in selector.predict(features=features, model=model)]
    clear = np.abs(sheets[1] - 0.5) > 0.1
    assert np.array_equal(np.array(picks)[clear], np.where(sheets[1] < 0.5, "left", "right")[clear])


def test_nothing_is_replaced_unasked(sheets, labels, cli, tmp_path):
    assert cli(*IMPORT)[0] == 0
    (tmp_path / "labels/notes.txt").write_text("mine")
    assert "--overwrite" in cli(*IMPORT, "--features", "features.csv")[2]
    assert cli(*IMPORT, "--features", "absent.csv", "--overwrite")[0] == 1
    assert stored(tmp_path / "labels").descriptions.feature_names == ()
    assert cli(*IMPORT, "--features", "features.csv", "--overwrite")[0] == 0
    assert stored(tmp_path / "labels").descriptions.feature_names == ("x", "noise")
    assert (tmp_path / "labels/notes.txt").read_text() == "mine"
    assert "never replaced" in cli(*IMPORT[:-1], labels, "--overwrite")[2]


def awkward(seed):
    random, count = np.random.default_rng(seed), 6
    problems = ("a,b", "=1+1", "é 'x' %41", "dir/f.cnf", "?", '{"q"}\\')
    problem, solver = np.indices((count, 2)).reshape(2, -1).repeat(2, axis=1)
    values = random.random(len(problem)) * 10
    runs = Runs(
        problem,
        solver,
        np.tile([1, 2], 2 * count),
        values,
        random.integers(6, size=len(values)),
        np.full(len(values), 10.5 if seed % 2 == 0 else np.inf),
        "run time",
        seed % 2 == 0,
        {"m b": values},
    )
    features = np.where(random.random((count, 2)) < 0.2, np.nan, random.normal(size=(count, 2)) * 1e9)
    steps = FeatureStep("first", ("f,1",)), FeatureStep("then ü", ("g",), ("first",))
    pictures = random.integers(256, size=(count, 4, 5, 3), dtype=np.uint8)
    seen = Descriptions(
        ("f,1", "g"),
        features,
        steps,
        random.random((count, 2)),
        random.integers(3, size=(count, 2)),
        ("first",),
        pictures,
    )
    folds = np.arange(count) % 3 + 1
    more = {"folds": np.stack([folds, folds[::-1]], axis=1), "groups": ("+g", "h", "i") * 2}
    return recorded(problems, ("s 1", "ß:2,3"), runs, maximize=seed % 2 == 1, descriptions=seen, **more)


def plain(value):
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    if isinstance(value, selector.Scenario | ProblemSet | Runs | Descriptions):
        return {
            name: plain(x) for name, x in vars(value).items() if name not in ("metadata", "times", "losses")
        }
    if isinstance(value, dict):
        return {name: plain(x) for name, x in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple) else value


@pytest.mark.parametrize("seed", range(4))
def test_export_and_import_lose_nothing(seed, tmp_path):
    store_results(results := awkward(seed), tmp_path / "labels")
    selector.export_aslib(tmp_path / "labels", out=tmp_path / "scenario")
    selector.import_results(tmp_path / "scenario", out=tmp_path / "again")
    assert plain(stored(tmp_path / "again")) == plain(results)


def test_a_csv_export_keeps_every_run(sheets, cli, tmp_path):
    assert (
        cli(*IMPORT, "--groups", "groups.csv")[0]
        == cli("export", "csv", "labels", "--out", "long.csv")[0]
        == 0
    )
    assert cli("import", "long.csv", "--cutoff", 100, "--out", "again")[0] == 0
    assert plain(stored(tmp_path / "again")) == plain(stored(tmp_path / "labels"))


def test_our_own_labels_come_back_with_their_measure(labels, tmp_path):
    selector.export_aslib(labels, out=tmp_path / "scenario")
    selector.import_results(tmp_path / "scenario", out=tmp_path / "again")
    before, after = (
        selector.compare(x, baselines=(), recipes="trees", epochs=2, folds=2)
        for x in (labels, tmp_path / "again")
    )
    assert (after.measure, after.solvers) == (before.measure, before.solvers)
    assert after.methods["oracle"].score == pytest.approx(before.methods["oracle"].score)


def test_a_scenario_follows_the_specification(labels, tmp_path):
    selector.export_aslib(labels, out=(out := tmp_path / "maps"))
    description = yaml.safe_load((out / "description.txt").read_text())
    tables = {path.stem: arff.loads(path.read_text("ascii")) for path in out.glob("*.arff")}
    assert {table["relation"] for table in tables.values()} == {
        f"{name}_maps" for name in ("ALGORITHM_RUNS", "FEATURE_VALUES", "FEATURE_RUNSTATUS", "CV")
    }
    assert (description["performance_type"], description["algorithm_cutoff_time"]) == (
        ["solution_quality"],
        "?",
    )
    assert "suboptimality" in (out / "readme.txt").read_text()
    assert len({frozenset(row[0] for row in table["data"]) for table in tables.values()}) == 1
    assert {row[2] for row in tables["algorithm_runs"]["data"]} == set(description["metainfo_algorithms"])


def test_a_scenario_takes_only_a_shorter_cutoff(sheets, cli, tmp_path):
    assert cli(*IMPORT)[0] == cli("export", "aslib", "labels", "--out", "scenario")[0] == 0
    assert "at most 100" in cli("import", "scenario", "--out", "longer", "--cutoff", 200)[2]
    assert "is minimised" in cli("import", "scenario", "--out", "longer", "--maximize")[2]
    shorter = selector.import_results(tmp_path / "scenario", out=tmp_path / "shorter", cutoff=42)
    assert shorter.runs - shorter.failed_runs == (sheets[1] < 0.5).sum()
    assert "selector import" in cli("label", "scenario", "--out", "other", "--agent", "left")[2]


def test_gaps_can_be_asked_for_and_declined(cli, tmp_path):
    (tmp_path / "q.csv").write_text("problem,a,b\np1,10,8\np2,900,1000\n")
    command = ("import", "q.csv", "--maximize", "--out", "labels", "--overwrite")
    gaps, plain_values = [[0, 20], [10, 0]], [[10, 8], [900, 1000]]
    for flags, values in (((), gaps), (("--gaps",), gaps), (("--no-gaps",), plain_values)):
        assert cli(*command, *flags)[0] == 0
        scenario = stored(tmp_path / "labels")
        assert (scenario.values.tolist(), scenario.measure.maximize) == (values, values is plain_values)
    (tmp_path / "q.csv").write_text("problem,a,b\np1,10,8\np2,9,10\n")
    selector.import_results(tmp_path / "q.csv", out=tmp_path / "alike", maximize=True, gaps=True)
    assert stored(tmp_path / "alike").values.tolist() == gaps
    assert "Leave out --gaps" in cli("import", "q.csv", "--cutoff", 99, "--gaps", "--out", "times")[2]


def test_a_value_found_by_the_limit_is_no_failure(tmp_path):
    rows = "problem,solver,cost,status\np,a,100,timeout\np,b,150,ok\nq,a,,timeout\nq,b,120,crash\n"
    (tmp_path / "q.csv").write_text(rows)
    result = selector.import_results(tmp_path / "q.csv", out=tmp_path / "labels")
    assert result.failed_runs == sum(result.failures.values()) == (~stored(result.path).solved).sum() == 2


def test_a_kinds_failed_runs_come_back_failed(cup, tmp_path):
    grids = [selector.Grid(cup, "a"), selector.Grid(cup.T, "b")]
    labels = selector.label(
        grids, generate=20, portfolio="anxiety", max_steps=15, out=tmp_path / "labels"
    ).path
    solved = pq.read_table(labels / "runs")["solved"].to_numpy()
    selector.export_aslib(labels, out=tmp_path / "scenario")
    result = selector.import_results(tmp_path / "scenario", out=tmp_path / "again")
    before, after = stored(labels), stored(result.path)
    assert 0 < (~solved).sum() == result.failed_runs == (~after.solved).sum() < len(solved)
    assert (after.values.tolist(), after.status.tolist()) == (before.values.tolist(), before.status.tolist())


def test_an_export_replaces_only_an_earlier_export(sheets, cli, tmp_path):
    export = ("export", "aslib", "labels", "--overwrite", "--out")
    assert cli(*IMPORT)[0] == cli(*export, "scenario")[0] == cli(*export, "scenario")[0] == 0
    assert cli(*IMPORT, "--groups", "groups.csv", "--overwrite")[0] == 0
    for mine in (tmp_path / "scenario/groups.csv", tmp_path / "readme.txt"):
        mine.write_text("mine")
        assert "never replaced" in cli(*export, mine.parent)[2]
        assert mine.read_text() == "mine"


def test_a_word_is_one_however_it_is_typed(tmp_path):
    (tmp_path / "r.csv").write_text("problem,family,a,b\np,Ring,1,2\nq,ring.,4,3\nr,grid,5,7\n")
    (tmp_path / "f.csv").write_text("problem,shape\np,ring\nq,\uff52ing.\nr,grid\n")
    with pytest.warns(UserWarning, match="holds words"):
        selector.import_results(tmp_path / "r.csv", out=tmp_path / "l", cutoff=9, features=tmp_path / "f.csv")
    scenario = stored(tmp_path / "l")
    assert scenario.groups.tolist() == ["Ring", "Ring", "grid"]
    assert scenario.descriptions.features.tolist() == [[0, 1], [0, 1], [1, 0]]
