import csv
import shutil

import numpy as np
import pytest

import selector
from selector.common.errors import InputError
from selector.search.grid.collection import read_scenarios


def test_evaluate_equals_solving_each_problem(maps, trees):
    scenario = max(maps.glob("*.scen"))
    (group,), _ = read_scenarios([scenario])
    pairs = list(zip(group.starts.tolist(), group.goals.tolist(), strict=True))
    gated = np.array([selector.solve(group.grid, *pair, model=trees).suboptimality for pair in pairs])
    hard = np.array([selector.solve(group.grid, *pair, agent="lrta").suboptimality >= 5 for pair in pairs])
    with pytest.warns(UserWarning, match="1 of 1 map, .*seen in training"):
        result = selector.evaluate(scenario, model=trees)
    assert (result.problems, result.maps_seen_in_training, result.hard.problems) == (150, 1, hard.sum())
    assert result.all.gated.geomean == pytest.approx(np.exp(np.log(gated).mean()))
    assert result.hard.gated.mean == pytest.approx(gated[hard].mean())


@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_a_label_folder_evaluates_as_its_scenarios_do(maps, labels, trees):
    assert selector.evaluate(labels, model=trees).all == selector.evaluate(maps, model=trees).all


def test_unsolved_runs_never_look_cheap(cup, trees):
    result = selector.evaluate(cup, generate=50, model=trees, max_steps=3).all
    assert result.gated.unsolved > 25
    assert result.gated.mean > 500


@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_labelled_agents_that_the_model_lacks_are_rivals(maps, labels, trees, tmp_path):
    strong = "lss:1000"
    out = selector.label(shutil.copytree(labels, tmp_path / "l"), agents=strong, out=tmp_path / "l").path
    for sample in (None, 200):
        result = selector.evaluate(out, model=trees, sample=sample).all
        assert (len(result.agents), result.single_best, result.chosen[strong]) == (13, strong, 0)
        assert "lost to" in result.verdict
        assert result == selector.evaluate(maps, model=trees, sample=sample, agents=strong).all


@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_a_report_is_written_as_its_suffix_says(cup, trees, tmp_path):
    grids = [selector.Grid(cup, "=1+1"), selector.Grid(cup.T, r"a_b|*c* \input{x}%")]

    def report(name):
        result = selector.evaluate(grids, generate=20, model=trees, report=tmp_path / name)
        return result, (tmp_path / name).read_text("utf-8-sig")

    result, table = report("r.CSV")
    rows = {row["name"]: row for row in reversed(list(csv.DictReader(table.splitlines())))}
    assert float(rows["gated"]["geomean"]) == round(result.all.gated.geomean, 3)
    assert rows["'=1+1"]["problems"] == "20"
    latex, markdown = report("r.tex")[1], report("r.md")[1]
    assert r"a\_b\textbar{}{*}c{*} \textbackslash{}input\{x\}\% & 20 &" in latex
    assert latex.count(r"\begin{tabular}") == latex.count(r"\end{tabular}") > 1
    assert r"| a\_b\|\*c\* \\input{x}% | 20 |" in markdown
    with pytest.raises(InputError, match=r"must end in \.html, \.tex"):
        report("r.pdf")
