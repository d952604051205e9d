import math
from pathlib import Path

import pytest

from selector.common.errors import InputError
from selector.programs.feature_output import in_order, parse_features

PROBLEM = Path("/some folder/p.cnf")


@pytest.mark.parametrize(
    "output",
    [
        "c,ratio\n3,0.5\n",
        "c ratio\r\n3   5e-1\r\n\r\n",
        "c;ratio\n3;0,5",
        "c reading the file\nc done\ninstance, c, ratio\np.cnf, 3, 0.5",
        "c=3\nratio = 0.5",
        "# features\nc: 3\nratio: .5",
        "c=3 ratio=0.5",
        "c = 3, ratio: 0.5",
        "c 3\nratio 0.5",
        "c 3\nratio 0,5",
        "c=3,ratio=0,5",
        "c ratio\n3 0,5",
        "c,3\nratio,0.5",
        '{"file": "p.cnf", "c": 3,\n "ratio": 0.5}',
    ],
)
def test_named_features(output):
    assert parse_features(output.encode(), "tool", PROBLEM) == {"c": 3, "ratio": 0.5}


@pytest.mark.parametrize(
    "output",
    [
        "3 0.5",
        "3,0.5\n",
        "3\t0.5",
        "3\n0.5\n",
        "[3, 0.5]",
        "p.cnf 3 0.5",
        "3 0.5 /some folder/p.cnf",
        "3;0,5",
        "3, 0.5",
        "p,3,0.5",
    ],
)
def test_a_bare_row(output):
    assert parse_features(output.encode(), "tool", PROBLEM) == {"f1": 3, "f2": 0.5}


def test_missing_and_nested_values():
    features = parse_features(b'{"a": {"b": null, "c": [true, Infinity]}}', "tool", PROBLEM)
    assert {name: str(value) for name, value in features.items()} == {
        "a.b": "nan",
        "a.c.1": "1.0",
        "a.c.2": "nan",
    }
    assert in_order({"y": 2, "z": 3}, ["x", "y"], "tool") == pytest.approx([math.nan, 2], nan_ok=True)
    with pytest.raises(InputError, match="a row of 1, not of 2"):
        in_order({"f1": 2}, ["f1", "f2"], "tool")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("\n", "printed no features"),
        ("{}", "printed no features"),
        ("a=1\nb=many", "line 2: 'many' for 'b'"),
        ("a=1\nb=1,500", "line 2: '1,500' for 'b'"),
        ("a=1,234,567", "is not a number"),
        ("a=1 2 b=3", "is not a number"),
        ("120 480 4,25", "a comma among spaces"),
        ("1,5, 2,5", "a comma among spaces"),
        ("1,5\n2,5", "one number or two"),
        ("12ms 3 4", "'12ms' for 'f1'"),
        ("ratio\n3,5,1", "is not a number"),
        ("a=1\na=2", "'a' twice"),
        ("a,b,c\n1,2", "3 names, and the row has 2"),
        ("1 2 3\n4 5 6", "printed 2 rows"),
        ('\n{"a": }', "line 2: not JSON"),
    ],
)
def test_a_fault_is_named(output, message):
    with pytest.raises(InputError, match=message):
        parse_features(output.encode(), "tool", PROBLEM)
