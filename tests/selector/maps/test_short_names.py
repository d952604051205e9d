import json
from unittest import mock

import numpy as np
import pytest

import selector
from selector.core import own_parts
from selector.core.portfolio import solver_names
from selector.maps.kind import KIND
from selector.maps.portfolios import GRID_PORTFOLIOS, TUNED, portfolio_within
from selector.search.realtime.agent import parse_agent
from selector.search.realtime.short_names import MAX_LENGTH, NAMED, short_names, spelled_out

LONG = "lrta+prune:200+revisits:0.31:0.17:5+hug:0.7+lean:{}"


@pytest.mark.parametrize("members", [*GRID_PORTFOLIOS.values(), *map(portfolio_within, (1, 10, 1000))])
def test_a_portfolios_members_have_names_that_lead_back_to_them(members):
    names = short_names(members)
    assert [str(parse_agent(spelled_out(name))) for name in names.values()] == list(members)
    assert max(map(len, names.values())) <= MAX_LENGTH
    assert all(short_names([agent]) == {agent: name} for agent, name in names.items())


def test_each_name_has_an_agent_of_its_own_and_tells_its_side():
    assert list(short_names(list(NAMED.values())).values()) == list(NAMED)
    assert parse_agent(NAMED["lean-right"]).lean > 0
    assert parse_agent(NAMED["right-hand"]).hug_side == "right"


def test_other_agents_get_distinct_names():
    agents = [LONG.format(0.1), LONG.format(0.2), "revisits-hug-lean-1", "lrta+prune", "calm", "lss:50"]
    assert list(short_names(agents).values()) == [
        *("revisits-hug-lean-2", "revisits-hug-lean-3", "revisits-hug-lean-1"),
        *("lrta+prune", "calm", "lss:50"),
    ]


def test_a_short_name_serves_wherever_an_agent_is_named(cup):
    ends = (6, 5), (12, 5)
    walk = selector.solve(cup, *ends, agent="Tuned")
    unit, crowd = selector.Navigator(cup, *ends, agent="tuned"), selector.Crowd(cup, agent="tuned")
    crowd.add(*ends)
    for _ in range(walk.steps):
        assert np.array_equal(unit.move(), crowd.step()[0])
    assert (walk.agent, unit.arrived) == (TUNED, True)


def test_people_get_short_names_and_files_full_ones(cli, maps, tmp_path):
    other = LONG.format(0.1)
    agents = [word for name in ("tuned", "left-hand", other) for word in ("--agent", name)]
    labelled = json.loads(cli("label", maps, "--sample", 90, *agents, "--out", "labels", "--json")[1])
    assert labelled["agents"] == [TUNED, NAMED["left-hand"], other]
    assert "90 new" in cli("label", "labels", "--redo", "tuned", "--out", "labels")[1]
    assert cli("train", "labels", "--recipe", "single-best", "--out", "m.safetensors")[0] == 0
    model = ("--model", "m.safetensors")
    route = (next(maps.glob("*.map")), "--scen", f"{next(maps.glob('*.map'))}.scen")
    compare = ("compare", "labels", "--folds", 2, "--recipe", "neighbours", "--baseline", "none")
    for words in (
        ("evaluate", "labels", *model, "--report", "evaluation.md"),
        (*compare, "--report", "comparison.md"),
        ("portfolio", "labels"),
        ("predict", "labels", *model),
        ("predict", *route, *model),
    ):
        status, output, errors = cli(*words)
        assert status == 0, errors
        assert "ties:" not in output and f"revisits-hug-lean-1  {other}" in output
        assert "ties:" in cli(*words, "--json", *["--overwrite"] * ("--report" in words))[1]
    for report in ("evaluation.md", "comparison.md"):
        text = (tmp_path / report).read_text()
        assert f"tuned is {TUNED}." in text and text.count(TUNED) == 1
    narrowed = cli(*compare, "--solver", "tuned", "--solver", other, "--alias", "ours=tuned", "--json")[1]
    assert set(json.loads(narrowed)["solvers"]) == {"ours", other}
    assert json.loads(cli("agents", "tuned", "--json")[1]) == {"tuned": TUNED}


def test_a_users_own_agent_may_have_one_of_our_short_names():

    assert solver_names(KIND, "calm", stored=["calm"]) == ["calm"]
    with mock.patch.object(own_parts, "find", return_value=print):
        assert solver_names(KIND, "calm") == ["calm"]
    assert solver_names(KIND, "calm") == ["lrta+prune"]
