"""The planner's settings as the name of a solver."""

import random
from dataclasses import replace

import pytest

from selector.common.errors import InputError
from selector.search.thts.configuration import name_of, parse_configuration
from selector.search.thts.settings import CHOICES, PRESETS, RANGES, Settings


@pytest.mark.parametrize("seed", range(40))
def test_any_settings_come_back_from_their_name(seed):
    rng = random.Random(seed)
    values = {name: rng.choice(choices) for name, choices in CHOICES.items()}
    values |= {name: rng.randint(1, 999) for name in RANGES} | {"exploration": rng.random()}
    del values[rng.choice(["tree", "most_listed"])]  # together they are refused
    settings = replace(rng.choice([*PRESETS.values()]), **dict(rng.sample([*values.items()], seed % 9)))
    assert parse_configuration(name_of(settings)) == settings


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Flattened", "flattened"),
        ("uct-star", "factored"),
        (" Depth: 15 + HEURISTIC:mean_field", "factored+heuristic:mean-field+depth:15"),
        ("luck:shared+exploration:0.20+heuristic:frugal-mean-field+flattened", "flattened+guided"),
        ("uct+heuristic-weight:2.0", "factored+uct+heuristic-weight:2"),
    ],
)
def test_equal_settings_have_one_name(typed, name):
    assert name_of(parse_configuration(typed)) == name


def test_changes_replace_what_the_name_says():
    assert parse_configuration("flattened+depth:3+near", preset="uct-star", depth=5) == Settings(depth=5)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("depth:1.5", "depth must be a whole number"),
        ("exploration:nan", "exploration must be from 0"),
        ("depht:3", "unknown option 'depht'"),
        ("factored+", "unknown representation or preset ''"),
        ("near+uct", "gives the preset twice"),
    ],
)
def test_a_wrong_name_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        parse_configuration(typed)
