import arff
import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal

import selector
from selector.common.errors import InputError
from selector.scenario.descriptions import OK, PRESOLVED, STEP_STATUSES, FeatureStep
from selector.scenario.runs import STATUSES
from selector.tables.aslib_reader import read_scenario

HEAD = "@RELATION a scenario\n@ATTRIBUTE instance_id STRING\n@attribute\trepetition NUMERIC\n"
FILES = {
    "description.txt": """performance_measures: [PAR10, memory]
maximize: false
performance_type: [runtime, solution_quality]
algorithm_cutoff_time: 100
default_steps: [base, code]
feature_steps:
  probe: {provides: [depth, size], requires: base}
  base: {provides: [size, shape]}
""",
    "algorithm_runs.arff": HEAD
    + """@ATTRIBUTE algorithm STRING
@ATTRIBUTE PAR10 NUMERIC
@ATTRIBUTE memory NUMERIC
@ATTRIBUTE runstatus {ok, timeout}
@DATA,
'p, one',1,a,10,5,ok
'p, one',2,a,20,6,ok
% a comment
'p, one', 1, "b", 1000, 7, timeout
q,1,a,3,?,crash
q,1,b,100,9,ok
""",
    "feature_values.arff": HEAD
    + """@ATTRIBUTE size INTEGER
@ATTRIBUTE 'depth' REAL
@ATTRIBUTE shape {flat, tall}
@DATA
q,1,7,?,tall
'p, one',1,1,2,flat
'p, one',2,1,4,flat
""",
    "feature_costs.arff": HEAD
    + "@ATTRIBUTE probe REAL\n@ATTRIBUTE base REAL\n@DATA\nq,1,?,2\n'p, one',1,3,1\n",
    "feature_runstatus.arff": HEAD
    + "@ATTRIBUTE base {ok}\n@ATTRIBUTE probe {ok}\n@DATA\nq,1,presolved,unknown\n'p, one',1,ok,ok\n",
    "cv.arff": HEAD + "@ATTRIBUTE fold NUMERIC\n@DATA\nq,1,1\n'p, one',1,2\nq,2,2\n'p, one',2,1\n",
}


def scenario(folder, name=None, old="", new=""):
    for own, text in FILES.items():
        (folder / own).write_text(text.replace(old, new) if own == name else text)
    return folder


def test_a_scenario_with_the_quirks_of_published_ones(tmp_path):
    results = read_scenario(scenario(tmp_path), [])
    assert (results.problems.names, results.solvers) == (("p, one", "q"), ("a", "b"))
    assert results.runs.value.tolist() == [10, 20, 1000, 3, 100]
    assert results.runs.repetition.tolist() == [1, 2, 1, 1, 1]
    assert [STATUSES[code] for code in results.runs.status] == ["ok", "ok", "timeout", "crash", "ok"]
    assert_array_equal(results.runs.extras["memory"], [5, 6, 7, np.nan, 9])
    assert results.times.tolist() == [[15, np.inf], [np.inf, 100]]
    assert results.folds.T.tolist() == [[2, 1], [1, 2]]
    seen = results.descriptions
    assert seen.steps == (
        FeatureStep("base", ("shape=flat", "shape=tall")),
        FeatureStep("probe", ("size", "depth"), ("base",)),
    )
    assert seen.default_steps == ("base",)
    assert_array_equal(seen.features, [[1, 3, 1, 0], [7, np.nan, 0, 1]])
    assert seen.step_seconds.tolist() == [[1, 3], [2, 0]]
    assert seen.step_status.tolist() == [[OK, OK], [PRESOLVED, STEP_STATUSES.index("unknown")]]


def test_only_three_files_are_needed(tmp_path):
    for name in ("cv.arff", "feature_costs.arff", "feature_runstatus.arff"):
        (scenario(tmp_path) / name).unlink()
        results = read_scenario(tmp_path, [])
        assert (results.folds is None) == (name == "cv.arff")
        assert results.descriptions.step_seconds.any() == (name != "feature_costs.arff")
    (tmp_path / "algorithm_runs.arff").unlink()
    with pytest.raises(InputError, match=r"lacks algorithm_runs\.arff"):
        read_scenario(tmp_path, [])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("description.txt", "maximize: false", "maximize: [", r"description.txt, line \d+: this is not YAML"),
        ("description.txt", "maximize: false", "", "maximize is missing"),
        ("description.txt", "100", "soon", "algorithm_cutoff_time is 'soon'"),
        ("description.txt", "PAR10", "time", "no attribute 'time'"),
        ("description.txt", "requires: base", "requires: probe", "require each other"),
        ("description.txt", "requires: base", "requires: other", "'other' is required and not defined"),
        ("algorithm_runs.arff", "9,ok", "9", "line 14: the row does not have one value"),
        ("algorithm_runs.arff", "9,ok", "9,fine", "line 14: 'fine' under 'runstatus' is no status"),
        ("algorithm_runs.arff", "b,100", "b,?", "line 14: .* is no run time"),
        ("algorithm_runs.arff", "@DATA,", "", "algorithm_runs.arff, line"),
        ("feature_values.arff", "q,1,7", "q,1,seven", "line 8: 'seven' under 'size' is not a number"),
        ("cv.arff", "q,1,1\n", "", "gives 'q' no fold"),
    ],
)
def test_a_fault_is_named(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=message):
        read_scenario(scenario(tmp_path, name, old, new), [])


@pytest.mark.parametrize(
    ("status", "limit", "seconds"), [("timeout", 90, 90), ("timeout", "?", 100), ("crash", 9, 3)]
)
def test_an_aborted_step_is_charged_and_exported_as_it_was(status, limit, seconds, tmp_path):
    scenario(tmp_path, "feature_runstatus.arff", "presolved,unknown", f"ok,{status}")
    with (tmp_path / "description.txt").open("a") as file:
        file.write(f"features_cutoff_time: '{limit}'\nfeatures_stochastic: depth\n")
    assert read_scenario(tmp_path, []).descriptions.step_seconds.tolist() == [[1, 3], [2, seconds]]
    selector.import_results(tmp_path, out=tmp_path / "labels")
    selector.export_aslib(tmp_path / "labels", out=(out := tmp_path / "out"))
    tables = {path.stem: arff.loads(path.read_text())["data"] for path in out.glob("*.arff")}
    assert tables["feature_runstatus"][1] == ["q", 1, "ok", status]
    assert yaml.safe_load((out / "description.txt").read_text())["features_stochastic"] == ["depth"]
    assert not any(None in row for row in tables["algorithm_runs"])
    assert_array_equal(read_scenario(out, []).runs.extras["memory"], [5, 6, 7, np.nan, 9])
