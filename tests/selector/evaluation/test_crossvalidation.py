import csv
import itertools
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import selector
from selector.evaluation.statistics import paired_test
from selector.labels.folds import drawn_folds
from selector.scenario.descriptions import Descriptions, FeatureStep
from selector.scenario.runs import Runs
from selector.tables.importing import store_results
from selector.tables.results import recorded
from selector.training.recipes import BASELINES


def timed_labels(path, seconds, x, *, step_seconds=0.0, **more):
    runs = Runs.of_table(seconds, np.zeros(seconds.shape), 100.0)
    costs, steps = np.full((len(x), 1), step_seconds), (FeatureStep("probe", ("x",)),)
    seen = Descriptions(("x",), x[:, None], steps, costs, np.zeros(costs.shape, np.int8), ("probe",))
    names = tuple(f"p{n}" for n in range(len(x)))
    store_results(recorded(names, "abc"[: seconds.shape[1]], runs, descriptions=seen, **more), path)
    return path


def test_every_figure_is_exact_where_the_feature_tells_all(tmp_path):
    x = np.arange(60) % 3 // 2.0  # a solves two thirds, b the rest, and c nothing
    seconds = np.column_stack([np.where(x, 999, 60), np.where(x, 70, 999), np.full(60, 999.0)])
    labels = timed_labels(
        tmp_path / "labels", seconds, x, step_seconds=5, folds=np.arange(60)[:, None] % 2 + 1
    )
    result = selector.compare(labels)
    single, oracle = (2 * 60 + 1000) / 3, (2 * 60 + 70) / 3
    scores = {name: method.score for name, method in result.methods.items()}
    assert scores == pytest.approx(
        dict.fromkeys(["best single", "best single in training", "fixed schedule"], single)
        | dict.fromkeys([*BASELINES, "schedule"], oracle + 5)
        | {"oracle": oracle}
    )
    ours = result.methods["schedule"]
    assert (ours.solved, ours.gap_closed) == (60, pytest.approx(1 - 5 / (single - oracle)))
    assert ours.gap_closed_interval[0] < ours.gap_closed < ours.gap_closed_interval[1] < 1
    assert ours.p_against_single < 0.001
    assert {name: (x.marginal, x.solved_by_no_other) for name, x in result.solvers.items()} == {
        "a": (pytest.approx(940 * 2 / 3), 40),
        "b": (pytest.approx(930 / 3), 20),
        "c": (0, 0),
    }
    assert (result.setting, result.worth_it) == ("2 folds as given with the results", True)


def test_nothing_is_learned_from_a_scored_problem_or_its_group(tmp_path):
    """The feature names the group, and the better solver is a coin's toss for each group."""
    group = np.arange(200) // 5
    better = np.random.default_rng(1).integers(2, size=40)[group]
    seconds = np.where(better[:, None] == [0, 1], 60.0, 999)
    options = {"recipes": {"memory": KNeighborsRegressor(1)}, "baselines": "neighbours", "folds": 5}
    loose = selector.compare(timed_labels(tmp_path / "loose", seconds, group * 1.0), **options)
    kept = timed_labels(tmp_path / "kept", seconds, group * 1.0, groups=tuple(map(str, group)))
    grouped = selector.compare(kept, **options)
    assert loose.methods["memory"].gap_closed > 0.9
    assert max(grouped.methods[name].gap_closed for name in ("memory", "neighbours")) < 0.4
    assert grouped.verdict.startswith("Selecting is not shown to be worth it")


def test_the_verdict_prefers_a_fixed_schedule_that_does_better(tmp_path):
    better = np.random.default_rng(2).integers(2, size=60)
    labels = timed_labels(tmp_path / "labels", np.where(better[:, None] == [0, 1], 1.0, 999), np.zeros(60))
    result = selector.compare(labels, recipes=DummyRegressor(), baselines=(), folds=3)
    assert (result.worth_it, result.methods["fixed schedule"].solved) == (False, 60)
    assert "one schedule for all problems is" in result.verdict


def test_a_split_reports_plots_and_aliases(sheets, cli, tmp_path):
    cli("import", "runs.csv", "--cutoff", 100, "--features", "features.csv", "--out", "labels")
    (tmp_path / "split.csv").write_text(
        "problem,part\n" + "".join(f"set{n},{'train' if n > 1 else 'test'}\n" for n in range(8))
    )
    words = ("compare", "labels", "--split", "split.csv", "--baseline", "neighbours", "--alias", "=L_$=left")
    status, output, errors = cli(
        *words, "--json", "--report", "r.csv", "--cactus", "c.pdf", "--scatter", "s.png"
    )
    assert status == 0, errors
    result = json.loads(output)
    assert (result["problems"], result["folds"], result["aliases"]) == (20, 1, {"=L_$": "left"})
    rows = {
        row["name"]: row for row in csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    }
    assert float(rows["schedule"]["PAR10"]) == pytest.approx(result["methods"]["schedule"]["score"], abs=0.05)
    assert "'=L_$" in rows
    assert [(tmp_path / name).read_bytes()[1:4] for name in ("c.pdf", "s.png")] == [b"PDF", b"PNG"]
    for name, sign in (("r.tex", r"=L\_\$ &"), ("r.md", r"=L\_\$"), ("r.html", "data:image/png")):
        assert cli(*words, "--report", name)[0] == 0
        assert sign in (tmp_path / name).read_text()
    assert "names none of" in cli("compare", "labels", "--alias", "a=b")[2]


def test_maps_and_rddl_agree_with_their_evaluations(labels, trees, action_labels):
    result = selector.compare(labels, folds=3, baselines="neighbours", epochs=10)
    with pytest.warns(UserWarning, match="seen in training"):
        whole = selector.evaluate(labels, model=trees).all
    assert (result.setting, result.single_best) == ("3 folds by map", whole.single_best)
    assert result.methods["oracle"].score == pytest.approx(whole.oracle.geomean)
    assert result.methods["oracle"].score < result.methods["trees"].score
    planning = selector.compare(action_labels, baselines="regression")
    assert (planning.setting, planning.problems, planning.maximize) == ("3 folds by domain", 9, True)


@pytest.mark.parametrize("size", [5, 16])
def test_the_paired_test_against_all_swaps(size):
    sums = np.random.default_rng(size).normal(0.4, 1, size)
    totals = np.array(list(itertools.product((1, -1), repeat=size))) @ sums
    exact = (np.abs(totals) >= abs(sums.sum()) - 1e-9).mean()
    halves = np.repeat(sums / 2, 2), np.arange(2 * size) // 2
    assert paired_test(*halves, 0) == pytest.approx(exact, abs=0.015 * (size > 13))


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_are_even(seed):
    together = np.random.default_rng(seed).integers(40, size=300)
    folds = drawn_folds(list(map(str, together)), [1] * 300, 7, seed)
    assert len(set(zip(together, folds, strict=True))) == len(set(together))
    assert np.ptp(np.bincount(folds)) <= np.bincount(together).max()


def test_a_selector_that_only_ties_with_the_fixed_schedule_is_not_worth_it(tmp_path):
    better = np.arange(60) % 2
    seconds = np.where(better[:, None] == [0, 1], 1.0, 999)
    result = selector.compare(timed_labels(tmp_path / "labels", seconds, np.zeros(60)), baselines=(), folds=3)
    assert result.methods["schedule"].p_against_single < 0.001 and not result.worth_it
    assert "one schedule for all problems is" in result.verdict


@pytest.mark.parametrize("groups", [4, 5, 6])
def test_the_verdict_says_when_groups_are_too_few_to_tell(groups, tmp_path):
    x = np.arange(60) % 2.0
    seconds = np.where(x[:, None] == [0, 1], 60.0, 999)
    labels = timed_labels(tmp_path / "labels", seconds, x, groups=list(map(str, np.arange(60) // 2 % groups)))
    result = selector.compare(labels, baselines=())
    assert result.methods["schedule"].gap_closed == 1
    assert (result.worth_it, "too few groups" in result.verdict) == (groups == 6, groups < 6)


def test_overlapping_folders_count_a_problem_once(cup, tmp_path):
    def labelled(name, **options):
        return selector.label(cup, agents=["lrta", "lrta+prune"], out=tmp_path / name, **options).path

    def ends(folder):
        return {
            (x["start_x"], x["start_y"], x["goal_x"], x["goal_y"])
            for x in pq.read_table(folder / "runs").to_pylist()
        }

    whole, part, other = (
        labelled("whole", generate=30),
        labelled("part", generate=30, sample=9),
        labelled("other", generate=7, seed=5),
    )
    with pytest.warns(UserWarning, match="overlap"):
        trained = selector.train([whole, part, other], recipe="known-maps", out=tmp_path / "model")
    assert trained.problems == 30 + len(ends(other) - ends(whole))
