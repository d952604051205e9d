import json

import numpy as np
import pytest

import selector
from selector.common.errors import InputError
from selector.maps.tuning import scores
from selector.search.grid.collection import read_scenarios


def forbid_running(monkeypatch):
    monkeypatch.setattr(scores, "_summarise_agent", None)


def test_the_grid_has_the_lectures_settings_and_resumes(maps, tmp_path, monkeypatch):
    scenario = max(maps.glob("*.scen"))
    found = selector.tune(scenario, out=tmp_path)
    assert len({score.agent for score in found}) == 2 * 567
    assert [score.summary.geomean for score in found] == sorted(score.summary.geomean for score in found)
    assert (tmp_path / "sweep.png").stat().st_size > 10_000

    (group,), _ = read_scenarios([scenario])
    pairs = zip(group.starts.tolist(), group.goals.tolist(), strict=True)
    hard = [pair for pair in pairs if selector.solve(group.grid, *pair, agent="lrta").suboptimality >= 5]
    by_hand = [selector.solve(group.grid, *pair, agent=found[0].agent).suboptimality for pair in hard]
    assert (found[0].problems, found[0].summary.mean) == (len(hard), pytest.approx(np.mean(by_hand)))

    forbid_running(monkeypatch)
    assert selector.tune(scenario, out=tmp_path) == found
    with pytest.raises(InputError, match="differs in its problems"):
        selector.tune(scenario, out=tmp_path, sample=100)


def test_the_search_is_the_same_for_any_workers_and_resumes(maps, tmp_path, monkeypatch):
    options = {"method": "search", "trials": 48, "sample": 400}
    found = selector.tune(maps, out=tmp_path / "one", workers=1, **options)
    assert selector.tune(maps, out=tmp_path / "three", workers=3, **options) == found
    guesses = selector.tune(maps, out=tmp_path / "guesses", **options | {"trials": 5})
    assert found[0].summary.geomean < guesses[0].summary.geomean, "it must improve on where it starts"
    again = selector.evaluate(maps, model="anxiety", agents=found[0].agent, sample=400).all
    assert vars(again.agents[found[0].agent]) == pytest.approx(vars(found[0].summary))
    state = max((tmp_path / "three").glob("scores-*"), key=lambda path: path.stat().st_size)
    state.write_text(state.read_text().replace('"mean": ', '"mean": 1', 1))
    with pytest.warns(UserWarning, match=f"{state.name} is damaged"):
        assert selector.tune(maps, out=tmp_path / "three", **options) == found
    forbid_running(monkeypatch)
    assert selector.tune(maps, out=tmp_path / "one", **options) == found


@pytest.mark.parametrize("command", ["tune", "reproduce"])
def test_the_studies_refuse_other_kinds(cli, tmp_path, command):
    status, _, errors = cli(command, "SysAdmin/1", "--out", "study")
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert "these are rddl problems" in errors


def test_a_quick_reproduction(cli, tmp_path):
    selector.generate(tmp_path / "maps", styles=["maze", "room"], maps=20, size=96, problems=150)
    words = ("reproduce", "maps", "--out", "study", "--quick", "--outliers", "none")
    status, tables, errors = cli(*words)
    assert status == 0, errors
    figures = json.loads((tmp_path / "study/results.json").read_text())
    hard = figures["hard"]
    direct = selector.evaluate(
        tmp_path / "maps", model="anxiety", agents=figures["anxious"], sample=3000
    ).hard
    calm, anxious = (direct.agents[agent] for agent in ("lrta+prune", figures["anxious"]))
    assert f"| Hard problems | 282,064 | {direct.problems:,} |" in tables
    assert f"| All hard: pruning alone | worse than both together | {calm.geomean:.2f} ×/÷ " in tables
    assert f"| All hard: pruning and anxiety | mean 146.04 | {anxious.geomean:.2f} ×/÷ " in tables
    by_problem, by_map = (figures["classifiers"][name]["accuracy"] for name in ("problem", "map"))
    assert f"| Accuracy | 87.5% | {by_problem:.1%} | {by_map:.1%} |" in tables
    assert sum(figures["clusters"]["none"]["cluster_sizes"]) == hard["problems"] < figures["problems"] == 3000
    assert hard["oracle"]["geomean"] < min(hard["calm"]["geomean"], hard["anxious"]["geomean"])
    assert {path.name for path in tmp_path.glob("study/*.png")} == {
        "sweep.png",
        "clusters.png",
        "examples.png",
    }

    models = {path: path.stat().st_mtime_ns for path in tmp_path.glob("study/*.safetensors")}
    assert cli(*words)[1] == tables
    assert [path.stat().st_mtime_ns for path in models] == list(models.values()) != []


def test_the_paper_recipe_needs_a_cluster_of_each_sign(cli, tmp_path):
    selector.generate(tmp_path / "maps", styles=["maze"], maps=12, size=64, problems=150)
    left, right, plain = (
        f"--agent={name}" for name in ("lrta+prune+lean:-0.6", "lrta+prune+lean:0.6", "lrta")
    )
    assert cli("label", "maps", left, right, plain, "--out", "labels")[0] == 0
    words = (
        "train",
        "labels",
        "--recipe",
        "paper",
        "--out",
        "paper",
        "--network",
        "compact",
        "--image-size",
        32,
    )
    assert "no cluster has a negative benefit" in cli(*words, plain, left)[2]
    status, printed, _ = cli(*words, right, left)
    assert status == 0
    metadata = selector.load_model(tmp_path / "paper").metadata
    assert metadata["renderer"]["name"] == "whole-map"
    assert metadata["validation"]["cluster_means"][0] < 0 < metadata["validation"]["cluster_means"][2]
    lowest, _, highest = metadata["validation"]["cluster_sizes"]
    assert metadata["training_problems"] == lowest + highest - metadata["validation"]["problems"]
    assert f"fitted to {metadata['training_problems']:,} problems" in printed
