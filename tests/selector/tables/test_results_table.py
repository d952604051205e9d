import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from selector.common.errors import InputError
from selector.scenario.runs import STATUSES
from selector.tables.results_table import read_results

INF = np.inf
WIDE = "problem,a,b\np1,1.5,timeout\np2,20,3.25\n"
LONG = "problem,solver,time\np1,a,1.5\np1,b,timeout\np2,a,20\np2,b,3.25\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="results.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_results(tmp_path / name, **options)

    return read


def with_status(header, *statuses):
    rows = zip(["p1,a,1.5", "p1,b,7", "p2,a,20", "p2,b,3.25"], statuses, strict=True)
    return f"problem,solver,time,{header}\n" + "".join(f"{row},{status}\n" for row, status in rows)


SAVED = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(",", "\t"),
    lambda text: text.replace(",", ", "),
    lambda text: text.replace(",", "   "),
    lambda text: "# " + text.replace(",", " "),
    lambda text: "Results of Monday\n" + text.replace(",", " "),
    lambda text: text.replace(",", ";").replace(".", ","),
    lambda text: "sep=;\nMy runs, final, really\n\n" + text.replace(",", ";").replace(".", ","),
    lambda text: "Runs,,\ncutoff,100,\n,,\n" + text.replace("\np2", "\n,,\n\np2") + "\n,,\n",
    lambda text: "# host, date, user\n" + text.replace("\np2", "\n# second batch\np2", 1),
    lambda text: text.replace("\n", ",,\n"),
    lambda text: text.replace("\np2", "\n" + text.split("\n")[0] + "\np2", 1),
    lambda text: "".join(f"{n - 1 if n else ''},{row}\n" for n, row in enumerate(text.split())),
    lambda text: "".join(f"| {row.replace(',', ' | ')} |\n" for row in text.split()).replace(
        "\n", "\n|---|---|\n", 1
    ),
    lambda text: text.replace("problem", "Instance Name").replace("solver,time", "ALGORITHM,Run time (s)"),
    lambda text: text.replace("problem", "graph"),
    lambda text: text.replace("problem", ""),
    lambda text: text.replace("1.5", "1.5s").replace("20", "0:00:20").replace("3.25", "3250 ms"),
    lambda text: text.replace("1.5", "0m1.500s").replace("3.25", "0:03.25").replace("20", "2E1"),
]
OTHER_SHAPES = [
    "instance  solver  run time\np1  a  1.5 s\np1  b  timed out\np2  a  20\np2  b  3.25 s\n",
    with_status("error", "", "assertion x > 0", "", "none"),
    "problem;a;b;notes\np1;1,5;TO;\np2;20;3.25;\n",
    "problem a b\np1 1.5 -\np2 20 3.25\n",
    '"a" "b"\n"p1" 1.5 NA\n"p2" 20 3.25\n',
    "solver,p1,p2\na,1.5,20\nb,TO,3.25\n",
    "problem,a (ms),b (ms)\np1,1500,100000\np2,20000,3250\n",
    "problem,a,b,best,answer\np1,1.5,TO,1.5,SAT\np2,20,3.25,3.25,UNSAT\nTotal,21.5,3.25,4.75,\n",
    "problem,a_time,a_status,b_time,b_status\np1,1.5,ok,7,crash\np2,20,ok,3.25,ok\n",
    "solver,time_ms,instance\na,1500,p1\nb,-1,p1\na,20000,p2\nb,3250,p2\n",
    "problem,solver,seed,time\np1,a,7,1\np1,a,8,2\np2,a,7,20\np2,b,7,3.25\n",
    with_status("status", "SAT", "UNKNOWN", "UNSAT", "Solved"),
    with_status("status", "", "Out of memory", "", ""),
    with_status("solved", "True", "False", "1", "yes"),
    with_status("timed_out", 0, 1, 0, 0),
    with_status("exit code", 10, 139, 20, 0),
    with_status("result,memory", "true,1", "unknown,2", "false,3", "true,4"),
]


@pytest.mark.parametrize("text", [save(text) for save in SAVED for text in (WIDE, LONG)] + OTHER_SHAPES)
def test_one_table_however_it_is_saved(read, text):
    results = read(text, cutoff=100)
    assert (results.problems, results.solvers) == (("p1", "p2"), ("a", "b"))
    assert results.run_table().costs.tolist() == [[1.5, INF], [20, 3.25]]


def test_arff_and_parquet(read, tmp_path):
    arff = (
        "@relation r\n@attribute id string\n@attribute a real\n@attribute b real\n@data\np1,1.5,?\np2,20,3.25"
    )
    pq.write_table(
        pa.table({"file": ["p1", "p2"], "a": [1.5, 20], "b": [None, 3.25]}), tmp_path / "r.parquet"
    )
    for results in (read(arff, "r.arff", cutoff=100), read_results(tmp_path / "r.parquet", cutoff=100)):
        assert results.run_table().costs.tolist() == [[1.5, INF], [20, 3.25]]


@pytest.mark.parametrize(
    ("status", "cells"),
    [
        (
            "timeout",
            [
                "TO",
                "T/O",
                "t.o.",
                ">100",
                "> 100s",
                "100+",
                "inf",
                "Timed out",
                "TIMEOUT (100s)",
                "100",
                "10000",
            ],
        ),
        ("memout", ["memout", "MO", "OOM", "OUT_OF_MEMORY"]),
        ("crash", ["segfault", "Error", "FAILED"]),
        ("other", ["NA", "-", "", "nan", "#N/A", "-1"]),
    ],
)
def test_failures_keep_their_kind(read, status, cells):
    for cell in cells:
        assert STATUSES[read(WIDE.replace("timeout", cell), cutoff=100).runs.status[1]] == status, cell


@pytest.mark.parametrize(
    "row", ['"1,234.5",0.5', '"1,234.5","2,000"', '"1.234,5","0,5"', '"1 234,5","2,5"', "1'234.5,2"]
)
def test_thousands_marks(read, row):
    assert read(f"problem,a,b\np,{row}\n", cutoff=5000).runs.value[0] == 1234.5


def test_qualities(read):
    results = read("problem,a,b\np1,85%,crash\np2,0.5,0.25\n", maximize=True)
    assert results.run_table().costs.tolist() == [[-0.85, -0.25], [-0.5, -0.25]]
    both = "problem,solver,time,accuracy\np,a,5,0.5\np,b,6,0.75\n"
    assert read(both, maximize=True, cutoff=5).run_table().costs.tolist() == [[-0.5, -0.75]]
    assert read(both, cutoff=9).run_table().costs.tolist() == [[5, 6]]
    assert read(both, cutoff=9).runs.extras["accuracy"].tolist() == [0.5, 0.75]
    assert read(both, measure="Accuracy", minimize=True).run_table().costs.tolist() == [[0.5, 0.75]]


def test_domains_tell_problems_of_one_name_apart(read):
    results = read("domain,problem,planner,time\nx,p1,a,1\ny,p1,a,2\nx,p1,b,3\ny,p1,b,4\n", cutoff=9)
    assert (results.problems, results.groups) == (("x/p1", "y/p1"), ("x", "y"))
    assert results.run_table().costs.tolist() == [[1, 3], [2, 4]]


def test_configurations_and_suites_are_no_repetitions(read):
    text = "benchmark,instance,solver,config,time\nx,p,a,,1\nx,p,a,fast,2\ny,p,a,,3\ny,p,a,fast,4\n"
    results = read(text, cutoff=9)
    assert (results.problems, results.solvers) == (("x/p", "y/p"), ("a", "a:fast"))
    assert results.run_table().costs.tolist() == [[1, 2], [3, 4]]


def test_our_own_exports(read):
    grid = read(
        "\ufeffmap,agent,start_x,start_y,goal_x,goal_y,optimal,cost,steps,solved\n"
        "'=m,a,5,2,3,4,2.0,4.0,4,True\n'=m,a,1,2,3,4,2.0,9.0,9,True\n"
        "'=m,b,5,2,3,4,2.0,3.0,3,False\n'=m,b,1,2,3,4,2.0,2.0,2,True\n"
    )
    assert (grid.problems, grid.groups) == (("=m/5,2-3,4", "=m/1,2-3,4"), ("=m", "=m"))
    assert grid.run_table().costs.tolist() == [[4, 9], [9, 2]]
    rddl = read(
        "instance,agent,cost,solved,stderr,floor,return_1,return_2\n"
        "d/i,a,-5.0,True,1.0,0.0,4.0,6.0\nd/i,b,nan,False,nan,0.0,nan,nan\ne/i,a,2.0,True,0,-9,-2,-2\n"
    )
    assert rddl.groups == ("d", "e")
    assert rddl.run_table().costs.tolist() == [[-5, 2], [2, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("problem,a,b\n", "holds no table"),
        (WIDE.encode("utf-16"), "not UTF-8"),
        (WIDE.replace("20", "2O"), "line 3: '2O' under 'a' is not a number"),
        ("Title\n\n" + LONG.replace("20", "1:30"), "line 6: '1:30' under 'time'"),
        (WIDE.replace("20", "-20"), "line 3: '-20' .* negative time"),
        (WIDE.replace("timeout", ">60"), "line 2: '>60' .* stopped before --cutoff 100"),
        (WIDE + "p3,4\n", "line 4: expected 3 cells, not 2"),
        (WIDE + "p3,4,5,6\n", "line 4: expected 3 cells, not 4"),
        (WIDE.replace("p2", ""), "line 3: the problem has no name"),
        (WIDE.replace(",b", ",a"), "two columns named 'a'"),
        (WIDE.partition("\n")[2], "line 1: expected the columns' names"),
        ("p1,3,TO\np2,5,6\n", "line 1: expected the columns' names"),
        ("a,b\n1.5,2\n2.5,3\n", "no column that names the problems"),
        ("problem;a;b\np;1,234;7\n", "line 2: '1,234' .* decimal mark or a thousands mark"),
        ("problem;a;b\np;1.234;7,5\n", "line 2: '1.234' .* decimal mark or a thousands mark"),
        ("problem;a;b;c\np;1.5;7,5;1,234\n", "'1,234' .* decimal mark or a thousands mark"),
        (LONG.replace("solver", "who"), "no column that names the solvers"),
        (LONG.replace("p2,b", "p2,B"), "line 5: 'b', 'B' differ only in letter case"),
        (LONG.replace("time\n", "score\n"), "--maximize or --minimize"),
        ("problem,solver,x,y\np,a,1,2\n", "any of 'x', 'y' may be the measure"),
        (with_status("status", 0, 1, 0, 0), "line 2: '0' under 'status' does not say"),
        (with_status("status", "ok", "", "ok", "ok"), "line 3: '7' .* has no status"),
        (with_status("status", *["ok"] * 4).replace("7", ""), "line 3: .* marked as solved"),
    ],
)
def test_nothing_is_guessed(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, cutoff=100)


@pytest.mark.parametrize(
    "text", [WIDE, LONG, WIDE.replace("timeout", ">9"), "problem,a,b\np,1,10000\nq,10000,2\n"]
)
def test_timeouts_need_a_cutoff(read, text):
    with pytest.raises(InputError, match="pass --cutoff"):
        read(text)
