import csv
import gzip
import io
import json
import lzma
import re
import shlex
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import selector
from selector.common import sheet_files
from selector.common.errors import InputError
from selector.labels.folder import LabelFolder
from selector.scenario.runs import OK, STATUSES, TIMEOUT
from selector.tables.exporting import scenario_of
from selector.tables.hints import Hints
from selector.tables.results_table import read_results

INF = np.inf
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RIGHT = [[1.5, INF], [20, 3.25]]
WIDE = "problem,a,b\np1,1.5,timeout\np2,20,3.25\n"
LONG = "problem,solver,time\np1,a,1.5\np1,b,timeout\np2,a,20\np2,b,3.25\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="results.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_results(tmp_path / name, Hints(**options))[0]

    return read


def table(scenario):
    """Each pair's mean value as it was read: INF where a run failed, and None where none was made."""
    runs, cells = scenario.runs, [[[] for _ in scenario.solvers] for _ in scenario.problems.names]
    for problem, solver, value, status in zip(
        runs.problem, runs.solver, runs.value, runs.status, strict=True
    ):
        cells[problem][solver].append(value if status == OK else INF)
    return [[sum(own) / len(own) if own else None for own in row] for row in cells]


def workbook(sheets):
    """The least that a reader takes for a workbook. `sheets` has rows by title."""

    def cell(place, value):
        text = f' t="inlineStr"><is><t>{value}</t></is>' if isinstance(value, str) else f"><v>{value}</v>"
        return f'<c r="{place}"{text}</c>'

    links = "".join(
        f'<Relationship Id="{x}" Type="{OFFICE}/worksheet" Target="worksheets/{x}.xml"/>' for x in sheets
    )
    titles = "".join(f'<sheet name="{x}" sheetId="{n}" r:id="{x}"/>' for n, x in enumerate(sheets, 1))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        book = f'<Relationship Id="b" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{OFFICE}"><sheets>{titles}</sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for title, rows in sheets.items():
            lines = (
                "".join(cell(f"{'ABC'[x]}{y}", own) for x, own in enumerate(row))
                for y, row in enumerate(rows, 1)
            )
            cells = "".join(f"<row>{line}</row>" for line in lines)
            extent = f'<dimension ref="A1:C{len(rows) or 1}"/>'
            archive.writestr(
                f"xl/worksheets/{title}.xml", f"<worksheet>{extent}<sheetData>{cells}</sheetData></worksheet>"
            )
    return stream.getvalue()


def with_status(header, *statuses):
    rows = zip(["p1,a,1.5", "p1,b,7", "p2,a,20", "p2,b,3.25"], statuses, strict=True)
    return f"problem,solver,time,{header}\n" + "".join(f"{row},{status}\n" for row, status in rows)


SAVED = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.encode("utf-16"),
    lambda text: ("Résultats – lundi\n" + text).encode("cp1252"),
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
    "problem a b\np1 1.5 TO\np2 20 3.25\n",
    '"a" "b"\n"p1" 1.5 Inf\n"p2" 20 3.25\n',
    "solver,p1,p2\na,1.5,20\nb,TO,3.25\n",
    "problem,a (ms),b (ms)\np1,1500,100000\np2,20000,3250\n",
    "problem,a,b,best,answer\np1,1.5,TO,1.5,SAT\np2,20,3.25,3.25,UNSAT\nTotal,21.5,3.25,4.75,\n",
    "problem,a_time,a_status,b_time,b_status\np1,1.5,ok,7,crash\np2,20,ok,3.25,ok\n",
    "solver,time_ms,instance\na,1500,p1\nb,-1,p1\na,20000,p2\nb,3250,p2\n",
    "problem,solver,seed,time\np1,a,7,1\np1,a,8,2\np1,b,7,TO\np2,a,7,20\np2,b,7,3.25\n",
    with_status("status", "SAT", "UNKNOWN", "UNSAT", "Solved"),
    with_status("status", "", "Out of memory", "", ""),
    with_status("solved", "True", "False", "1", "yes"),
    with_status("timed_out", 0, 1, 0, 0),
    with_status("exit code", 10, 0, 20, 20),
    with_status("exit code", 0, 139, 0, 0),
    with_status("was_successful", 1, 0, 1, 1),
    with_status("ende", "optimal", "error", "infeasible", "infeasible"),
    with_status("status", "optimal", "feasible", "optimal", "optimal"),
    with_status("status", "false(a)", "ERROR (1)", "true", "true"),
    with_status("status,category", "true,correct", "false,wrong", "true,correct", "true,correct"),
    with_status("result,verifier time", "SAT-VERIFIED,1", "SAT-INCORRECT,1", "s UNSATISFIABLE,2", "UNSAT,2"),
    with_status(
        "result,expected", "sat,sat", "unsat,sat", "unsat,starexec-unknown", "unsat,starexec-unknown"
    ),
    with_status("host,logic", "n1,x", "n2,x", "n2,y", "n1,y").replace(",7,", ",100,"),
    "nr,problem,a,b\n1,p1,1.5,TO\n2,p2,20,3.25\n",
    "count,problem,a,b,Mean\n0,p1,1.5,100,50.8\n1,p2,20,3.25,11.6\n,Average,10.8,51.6,\n,Solved,2,1,\n",
    "problem,solver,runtimeMs\np1,a,1500\np1,b,1e5\np1,VBS,1500\np2,a,20000\np2,b,3250\np2,VBS,3250\n",
    "solver,p1,p2,Total\na,1.5,20,21.5\nb,TO,3.25,3.25\noracle,1.5,3.25,4.75\n",
    "problem,time_a,time_b,nodes_a,nodes_b\np1,1.5,TO,4,5\np2,20,3.25,6,7\n",
    "problem,a,,b,\n,time,mem,time,mem\np1,1.5,9,TO,9\np2,20,8,3.25,7\n",
    ",Time,,Memory,\nproblem,a,b,a,b\np1,1.5,TO,9,9\np2,20,3.25,8,7\n",
    "hash,a,b,vresult\np1,1.5,200,sat\np2,20,3.25,unsat\n",
    # BenchExec, with the expected verdict in a column that has no name
    "tool\t\ta\ta\ta\tb\tb\tb\nrun set\t\t0\t0\t0\t0\t0\t0\n"
    "c/\t" + "\tstatus\tcputime (s)\twalltime (s)" * 2 + "\n"
    "p1\tfalse(x)\tfalse(x)\t1.5\t2\ttrue\t7\t8\np2\t\ttrue\t20\t21\ttrue\t3.25\t4\n",
    # Sparkle, with two objectives
    ",,,a,a,a,b,b,b\n,,,Value,Seed,Configuration,Value,Seed,Configuration\nObjective,Instance,Run,,,,,,\n"
    "PAR10,p1,1,1.5,1,{},1000,1,{}\nPAR10,p2,1,20,1,{},3.25,1,{}\nAccuracy:max,p1,1,0.5,1,{},0.7,1,{}\n",
    "Solver,,,a,a,b,b\nConfiguration,,,Default,Default,Default,Default\nMeta,,,Value,Seed,Value,Seed\n"
    "Objective,Instance,Run,,,,\nPAR10,p1,1,1.5,7,1000,8\nPAR10,p2,1,20,9,3.25,5\nstatus:metric,p1,1,SAT,7,CRASHED,8\n"
    "\n$Solver,configuration_id,Configuration\n$a,Default,{'x': '1', 'y': '2'}\n$b,Default,{}\n",
    with_status("status,log", "ok,", "PARSE_ERROR,", "ok,", "ok,"),
    with_status("status,trace", "done,", "done (error),Killed at 7", "done,", "done,"),
    # StarExec
    "pair id,benchmark,benchmark id,solver,solver id,configuration,configuration id,status,cpu time,wallclock time,"
    "memory usage,result,expected\n1,p1,5,a,8,default,3,complete,1.5,2,9,sat,sat\n"
    "2,p1,5,b,9,run.sh,4,timeout (wallclock),99,100,9,starexec-unknown,sat\n"
    "3,p2,6,a,8,default,3,complete,20,21,9,unsat,unsat\n4,p2,6,b,9,run.sh,4,complete,3.25,4,9,unsat,unsat\n",
    ",time,time\nsolver,a,b\ninstance,,\np1,1.5,TO\np2,20,3.25\n",  # a pivot of pandas
    "problem,a,b\n,[ms],[ms]\np1,1500,TO\np2,20000,3250\n",
    "problem,solver,usec\np1,a,1.5e6\np1,b,TO\np2,a,2e7\np2,b,3.25e6\n",
    LONG.replace("time\n", "min_time\n"),
    LONG.replace("time\n", "PAR10:min\n"),
    "problem,solver,seed,time\np1,a,7,1\np1,a,8,2\np1,a,sd,0.7\np1,b,7,TO\np2,a,7,20\np2,b,7,3.25\n",
    with_status("result,memory", "true,1", "unknown,2", "false,3", "false,4"),
]


@pytest.mark.parametrize("text", [save(text) for save in SAVED for text in (WIDE, LONG)] + OTHER_SHAPES)
def test_one_table_however_it_is_saved(read, text):
    results = read(text, cutoff=100)
    assert (tuple(results.problems.names), results.solvers, table(results)) == (
        ("p1", "p2"),
        ("a", "b"),
        RIGHT,
    )


def test_other_formats(read, tmp_path):
    rows = [["problem", "a", "b"], ["p1", 1.5, "TO"], ["p2", 20, 3.25]]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    nested = [
        {"solver": x, "file": {"name": row["problem"]}, "cpu_time": row[x]} for row in records for x in "ab"
    ]
    pq.write_table(pa.table({"file": ["p1", "p2"], "a": [1.5, 20], "b": [INF, 3.25]}), tmp_path / "made")
    files = {
        "r.arff": "@relation r\n@attribute id string\n@attribute a real\n@attribute b real\n"
        "@data\np1,1.5,TO\np2,20,3.25",
        "r.parquet": (tmp_path / "made").read_bytes(),
        "r.csv.gz": gzip.compress(WIDE.encode()),
        "r.jsonl": "\n".join(map(json.dumps, records)),
        "r.json.xz": lzma.compress(json.dumps({"results": nested}).encode()),
        "r.xlsx": workbook({"runs": rows, "spare": []}),
    }
    for name, content in files.items():
        assert table(read(content, name, cutoff=100)) == RIGHT, name
    with pytest.raises(InputError, match=r"as in '.*r\.xlsx:notes'"):
        read(workbook({"notes": [["Monday"]], "runs": rows}), "r.xlsx", cutoff=100)
    assert table(read_results(tmp_path / "r.xlsx:runs", Hints(cutoff=100))[0]) == RIGHT


def test_a_table_past_a_limit_is_not_read(read, monkeypatch):
    files = {
        "r.csv": WIDE,
        "r.csv.gz": gzip.compress(WIDE.encode()),
        "r.xlsx": workbook({"r": [[1, 2, 3]] * 3}),
    }
    monkeypatch.setattr(sheet_files, "decode", None)
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    monkeypatch.setattr(sheet_files, "MAX_CELLS", 8)
    for name, content in files.items():
        with pytest.raises(InputError, match="limit of 8 cells"):
            read(content, name)
    monkeypatch.setattr(sheet_files, "MAX_BYTES", 500)
    with pytest.raises(InputError, match="unpacked"):
        read(gzip.compress(b"x" * 1000), "r.gz")


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_keep_their_names_and_values(read, seed):
    random = np.random.default_rng(seed)
    separator, encoding = random.choice(list(",;\t|")), random.choice(["utf-8", "utf-16", "cp1252"])
    word = lambda: "".join(random.choice(list("abcé"), 3))  # noqa: E731
    shape = random.integers(1, 9), random.integers(2, 6)
    problems, solvers = (
        tuple(f"{word()}{random.choice(list(' -/,;'))}{word()}{n}" for n in range(count)) for count in shape
    )
    values = random.integers(1, 90_000, shape) / 10_000 + 0.00001
    mark = "." if separator == "," else random.choice(list(".,"))
    cells = [
        [name, *(str(x).replace(".", mark) for x in row)] for name, row in zip(problems, values, strict=True)
    ]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["problem", *solvers], *cells])
    results = read(text.getvalue().encode(encoding), cutoff=100)
    assert (tuple(results.problems.names), results.solvers, table(results)) == (
        problems,
        solvers,
        values.tolist(),
    )


FOUR = "problem,a,b,x\np1,1.5,7.5,{}\np2,20.5,3.25,{}\np3,2.5,8.5,{}\np4,9.5,0.5,{}\n"


@pytest.mark.parametrize(
    "x", [(9, 23.75, 11, 10), (4.5, 11.875, 5.5, 5), (1.5, 3.25, 2.5, 0.5), (7.5, 20.5, 8.5, 9.5)]
)
def test_a_column_made_of_the_others_is_no_solver_whatever_its_name(read, x):
    assert read(FOUR.format(*x), cutoff=100).solvers == ("a", "b")
    assert read(FOUR.format(*x), cutoff=100, keep=("x",)).solvers == ("a", "b", "x")


def test_counts_and_sums_are_known_by_their_content(read):
    rows = [f"p{n},{n * n + 0.5},{9.5 - n},{n + 1}" for n in range(6)]
    assert read("\n".join(["problem,a,b,x", *rows]), cutoff=100).solvers == ("a", "b")
    text = "problem,a,b,c\np1,1,5,9\np2,7,2,3\np3,4,4,1\nGesamt,12,11,13\n"
    assert tuple(read(text, cutoff=100).problems.names) == ("p1", "p2", "p3")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (WIDE.replace("timeout", "t"), "--means t=timeout"),
        (WIDE.replace("timeout", ""), "--means empty=failed"),
        (WIDE.replace("timeout", "NA"), "--means NA=failed"),
        (LONG.replace("p1,b,timeout\n", ""), "--means empty=failed"),
        (LONG.replace("solver", "who"), "--column who=solver"),
        (with_status("exit_code", 0, 20, 0, 0), "--means 20=memout"),
        (with_status("status", 0, 1, 0, 0), "--means 0=ok --means 1=crash"),
        (with_status("status", True, False, True, True), "--means False=failed"),
        (with_status("status", "ok", "gave up", "ok", "ok"), "--means 'gave up=failed'"),
        (with_status("fine", 1, 0, 1, 1), "--column fine=solved"),
        (with_status("signal", 0, 11, 0, 0), "--column signal=exit-code"),
        (with_status("stderr", "", "Killed", "", ""), "--column stderr=status"),
        ("problem,a_t,a_rss,b_t,b_rss\np1,1.5,200,TO,400\np2,20,600,3.25,100\n", "--measure t"),
        ("problem,a_mean,a_sd,b_mean,b_sd\np1,1.5,2,TO,0\np2,20,1,3.25,4\n", "--measure mean"),
        (
            with_status("ende", "gut", "aus", "gut", "gut"),
            "--column ende=status --means gut=ok --means aus=failed",
        ),
        (
            with_status("category", "good", "bad", "good", "good"),
            "--column category=status --means good=ok --means bad=wrong",
        ),
        ("problem,a,b,vars\np1,1.5,TO,50\np2,20,3.25,70\n", "--drop vars"),
        ("problem,a,b,x\np1,1.5,TO,1\np2,20,3.25,2\n", "--drop x"),
        ("problem,a,b,best\np1,1.5,TO,4\np2,20,3.25,9\n", "--drop best"),
        (WIDE.replace("p2", "max,5,6\np2"), "--drop max"),
        ("a,b,n\n1.5,TO,1\n20,3.25,2\n", "--column n=problem"),
        ("Times in ms\nproblem,a,b\np1,1500,TO\np2,20000,3250\n", "--unit ms"),
        ("problem,solver,time_cs\np1,a,150\np1,b,TO\np2,a,2000\np2,b,325\n", "--unit 0.01"),
        ("problem,solver,ticks\np1,a,6\np1,b,TO\np2,a,80\np2,b,13\n", "--unit 0.25"),
        ("problem,a,b,unit\np1,1500,TO,ms\np2,20000,3250,ms\n", "--unit ms"),
        ("problem / time in ms,a,b\np1,1500,TO\np2,20000,3250\n", "--unit ms"),
        (with_status("exit_code,signal", "0,0", "0,9", "0,0", "0,0"), "--column signal=exit-code"),
        (with_status("mip_gap", 0, 0.4, 0, 0), "--column mip_gap=failed"),
        (with_status("comment", "", "gave up", "", ""), "--column comment=failed"),
        (with_status("solved", "x", "", "x", "x"), "--means x=ok --means empty=failed"),
        (with_status("status", "ok", "ok?", "ok", "ok"), "--means ok?=wrong"),
        (with_status("status", "ok", "ok (unchecked)", "ok", "ok"), "--means 'ok (unchecked)=failed'"),
        (with_status("status", "ok", "infeasible", "ok", "ok"), "--means infeasible=wrong"),
        ("problem,a,a_std,b,b_std\np1,1.5,2,TO,0\np2,20,1,3.25,4\n", "--drop a_std --drop b_std"),
        ("problem,a_avg,a_max,b_avg,b_max\np1,1.5,2,TO,TO\np2,20,21,3.25,4\n", "--measure avg"),
        ("problem;a;b\np1;1.500;TO\np2;20.000;3.250\n", "--decimal ."),
    ],
)
def test_a_doubt_is_asked_and_its_option_settles_it(cli, tmp_path, text, options):
    (tmp_path / "r.csv").write_text(text)
    command, words = ("import", "r.csv", "--cutoff", 100, "--out", "labels"), shlex.split(options)
    status, _, errors = cli(*command)
    assert (status, words[0] in errors, (tmp_path / "labels").exists()) == (1, True, False)
    assert cli(*command, *words)[0] == 0
    assert table(scenario_of(LabelFolder.open(tmp_path / "labels"))) == RIGHT


SIX = np.array(
    [
        [1.52, 3.11, 8.42],
        [20.31, 2.25, 15.73],
        [7.75, 61.58, 2.19],
        [44.12, 9.04, 70.36],
        [0.93, 5.67, 4.08],
        [12.46, 30.99, 6.61],
    ]
)


def six(values=SIX, names="abc", rows=None):
    rows = rows or [f"p{n}.cnf" for n in range(len(values))]
    lines = [["problem", *names], *([name, *row] for name, row in zip(rows, values.round(2), strict=True))]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        *(
            (x, {"cutoff": 100})
            for x in (np.median(SIX, 1), SIX[:, :2].min(1), SIX.std(1), np.ptp(SIX, axis=1))
        ),
        *(
            (x, {"cutoff": 100})
            for x in (SIX[:, 0] / SIX[:, 1], abs(SIX[:, 0] - SIX[:, 2]), [3, 5, 1, 6, 2, 4])
        ),
        ([1234.5, 2222.1, 9000.2, 777.7, 5555.5, 4321.1], {"cutoff": 100}),
        ([0.12, 0.55, 0.31, 0.08, 0.9, 0.47], {"cutoff": 100}),
        (SIX.min(1) * 0.8, {"minimize": True}),
        ([52, 76, 100, 130, 280, 48], {"minimize": True}),
    ],
)
def test_a_column_that_may_be_no_solver_is_neither_kept_nor_dropped_unasked(read, x, options):
    text = six(np.column_stack([SIX, x]), "abcx")
    with pytest.raises(InputError, match="--keep x"):
        read(text, **options)
    assert table(read(text, drop=("x",), **options)) == SIX.tolist()
    assert read(text, keep=("x",), **options).solvers == tuple("abcx")


@pytest.mark.parametrize(
    ("places", "names", "rows"),
    [
        ([6], ["SGM (shift 10)"], [[9.5, 11.25, 10.5]]),
        ([6], ["Q90"], [np.quantile(SIX, 0.9, axis=0)]),
        ([0], ["all.cnf"], [SIX.sum(0)]),
        ([3, 6], ["easy 3", "hard 3"], [SIX[:3].sum(0), SIX[3:].sum(0)]),
    ],
)
def test_rows_that_may_be_summaries_are_asked_about(read, places, names, rows):
    labels = np.insert(np.array([f"p{n}.cnf" for n in range(6)], object), places, names).tolist()
    text = six(np.insert(SIX, places, rows, axis=0), rows=labels)
    with pytest.raises(InputError, match="may be a summary"):
        read(text, cutoff=200)
    assert table(read(text, cutoff=200, drop=tuple(names))) == SIX.tolist()


def test_a_total_in_a_long_table_is_asked_about(read):
    rows = zip([*"uvwxyz", "ALL"], [*SIX, SIX.sum(0).round(2)], strict=True)
    text = "problem,solver,time\n" + "".join(f"{p},s{n},{x}\n" for p, row in rows for n, x in enumerate(row))
    with pytest.raises(InputError, match="--drop ALL"):
        read(text, cutoff=200)
    assert table(read(text, cutoff=200, drop=("ALL",))) == SIX.tolist()


@pytest.mark.parametrize(
    ("cell", "options"), [("0", {"cutoff": 100}), ("-1", {"minimize": True}), ("1e+20", {"minimize": True})]
)
def test_a_number_may_stand_for_a_failure(read, cell, options):
    text = six().replace("3.11", cell)
    with pytest.raises(InputError, match="may stand for a failure"):
        read(text, **options)
    assert table(read(text, means={cell: "failed"}, **options))[0] == [1.52, INF, 8.42]
    assert table(read(text, means={cell: "ok"}, **options))[0] == [1.52, float(cell), 8.42]


def test_times_far_past_the_cutoff_need_a_unit(read):
    with pytest.raises(InputError, match="--unit ms"):
        read(six(SIX * 1000), cutoff=100)
    assert np.allclose(table(read(six(SIX * 1000), cutoff=100, unit="ms")), SIX)


@pytest.mark.parametrize("names", ["min-cost,max-flow,greedy", "lmcut,ms,blind", "branch and bound,dp,h_max"])
def test_solvers_with_ordinary_names_raise_no_doubt(read, names):
    assert read(six(names=names.split(",")), cutoff=100).solvers == tuple(names.split(","))


def test_a_grid_of_names_may_be_solvers(read):
    text = "problem,astar_ff,astar_cut,gbfs_ff,gbfs_cut\np1,1,5,3,9\np2,8,2,6,4\n"
    assert len(read(text, cutoff=100).solvers) == 4
    assert read("problem,sKizzo,sSolve\np1,1,5\np2,8,2\n", cutoff=100).solvers == ("sKizzo", "sSolve")


def test_a_benchexec_row_may_end_with_a_tool(read):
    text = "tool\ta\ta\tb\tb\nc/\tstatus\tcputime (s)\tstatus\tcputime (s)\n"
    text += "p1\tsat\t1\tsat\t2\np2\tsat\t4\tsat\t5\np3\tsat"
    assert table(read(text + "\t3", cutoff=100)) == [[1, 2], [4, 5], [3, None]]
    with pytest.raises(InputError, match="marked as solved"):
        read(text, cutoff=100)


def test_a_column_that_parts_repetitions_needs_a_role(read):
    text = "problem,solver,threads,time\np,a,1,8\np,a,4,2\nq,a,1,9\nq,a,4,3\n"
    with pytest.raises(InputError, match="--column threads=problem"):
        read(text, cutoff=100)
    assert read(text, cutoff=100, columns={"threads": "solver"}).solvers == ("a:1", "a:4")
    assert table(read(text, cutoff=100, columns={"threads": "problem"})) == [[8], [2], [9], [3]]
    assert table(read(text, cutoff=100, columns={"threads": "repetition"})) == [[5], [6]]


def test_answers_that_contradict_are_not_both_right(read):
    text = with_status("result", "sat", "unsat", "sat", "sat")
    with pytest.raises(InputError, match=r"line 2: .* contradiction=wrong"):
        read(text, cutoff=100)
    assert table(read(text, cutoff=100, means={"contradiction": "wrong"})) == [[INF, INF], [20, 3.25]]


def test_a_table_that_spells_out_its_failures_leaves_out_what_was_not_run(read):
    assert table(read(WIDE.replace("20", ""), cutoff=100)) == [[1.5, INF], [None, 3.25]]
    assert table(read(LONG.replace("p2,a,20\n", ""), cutoff=100)) == [[1.5, INF], [None, 3.25]]
    assert table(read("problem,a,b\np,1,\nq,3,2\n", cutoff=9, means={"empty": "not-run"})) == [
        [1, None],
        [3, 2],
    ]


def test_import_says_how_it_read_the_table(cli, tmp_path):
    (tmp_path / "r.csv").write_text(
        "Monday\n" + with_status("status,note", *["ok,hm", "crash,hm"] * 2).replace("time", "ms")
    )
    command = ("import", "r.csv", "--cutoff", 100, "--out", "labels", "--overwrite")
    result = json.loads(cli(*command, "--json")[1])
    roles = {"problem": "problem", "solver": "solver", "ms": "value", "status": "status", "note": "left out"}
    assert (result["columns"], result["unit"], result["left_out"]) == (roles, "ms", ["line 1, 'Monday'"])
    assert result["failures"] == {"crash, by 'status'": 2}
    assert re.search(r"Solvers: a, b.*'ms', in ms.*2 crash, by 'status'.*Monday", cli(*command)[1], re.DOTALL)


def test_overwriting_replaces_only_our_own_files(tmp_path):
    (tmp_path / "r.csv").write_text(WIDE.replace(",b", ",old"))
    selector.import_results(tmp_path / "r.csv", out=(out := tmp_path / "labels"), cutoff=100)
    (raw := out / "runs/raw.csv").write_text(WIDE)
    selector.import_results(raw, out=out, cutoff=100, overwrite=True)
    files = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert (raw.read_text(), len(list(out.glob("runs/*.parquet")))) == (WIDE, 2)
    with pytest.raises(InputError):
        selector.import_results(raw, out=out, overwrite=True)
    assert files == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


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
        ("other", ["unknown", "wrong", "-1"]),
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
    assert table(results) == [[0.85, INF], [0.5, 0.25]]
    stopped = read("problem,solver,cost,status\np,a,100,timeout\np,b,150,feasible\n").runs
    assert (stopped.value.tolist(), stopped.status.tolist()) == ([100, 150], [TIMEOUT, OK])
    assert table(read("problem,solver,cost,status\np,a,0,infeasible\np,b,150,ok\n")) == [[INF, 150]]
    with pytest.raises(InputError, match="any of 'recall', 'error'"):
        read("problem,solver,recall,error\np,a,0.5,0.2\np,b,0.75,0.1\n", maximize=True)
    both = "problem,solver,time,accuracy\np,a,5,0.5\np,b,6,0.75\n"
    assert table(read(both, maximize=True, cutoff=5)) == [[0.5, 0.75]]
    assert table(read(both, cutoff=9)) == [[5, 6]]
    assert read(both, cutoff=9).runs.extras["accuracy"].tolist() == [0.5, 0.75]
    assert table(read(both, measure="Accuracy", minimize=True)) == [[0.5, 0.75]]


def test_domains_tell_problems_of_one_name_apart(read):
    results = read("domain,problem,planner,time\nx,p1,a,1\ny,p1,a,2\nx,p1,b,3\ny,p1,b,4\n", cutoff=9)
    assert (tuple(results.problems.names), tuple(results.groups)) == (("x/p1", "y/p1"), ("x", "y"))
    assert table(results) == [[1, 3], [2, 4]]


def test_configurations_and_suites_are_no_repetitions(read):
    text = "benchmark,instance,solver,config,time\nx,p,a,,1\nx,p,a,fast,2\ny,p,a,,3\ny,p,a,fast,4\n"
    results = read(text, cutoff=9)
    assert (tuple(results.problems.names), results.solvers) == (("x/p", "y/p"), ("a", "a:fast"))
    assert table(results) == [[1, 2], [3, 4]]


def test_our_own_exports(read):
    grid = read(
        "\ufeffmap,agent,start_x,start_y,goal_x,goal_y,optimal,cost,steps,solved\n"
        "'=m,a,5,2,3,4,2.0,4.0,4,True\n'=m,a,1,2,3,4,2.0,9.0,9,True\n"
        "'=m,b,5,2,3,4,2.0,3.0,3,False\n'=m,b,1,2,3,4,2.0,2.0,2,True\n"
    )
    assert (tuple(grid.problems.names), tuple(grid.groups)) == (("=m/5,2-3,4", "=m/1,2-3,4"), ("=m", "=m"))
    assert table(grid) == [[4, INF], [9, 2]]
    rddl = read(
        "instance,agent,cost,solved,stderr,floor,return_1,return_2\n"
        "d/i,a,-5.0,True,1.0,0.0,4.0,6.0\nd/i,b,nan,False,nan,0.0,nan,nan\ne/i,a,2.0,True,0,-9,-2,-2\n"
    )
    assert tuple(rddl.groups) == ("d", "e")
    assert table(rddl) == [[-5, INF], [2, None]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("problem,a,b\n", "holds no table"),
        (b"\x81\x8d", "not text"),
        (WIDE.replace("3.25", '"3.25') + "p3,1,2\n", "line 3: .* quote"),
        ("problem,a,b\np,60,1.5\nq,2,60\nr,60,3\n", "'60' .* is the longest time"),
        (with_status("exit_code", 10, 0, 20, 0), "never exits with 10 or 20"),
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
        (LONG.replace("p2,b", "p2,B"), "line 5: 'b', 'B' look like one solver"),
        (LONG.replace("time\n", "score\n"), "--maximize or --minimize"),
        ("problem,solver,x,y\np,a,1,2\n", "any of 'x', 'y' may be the measure"),
        (with_status("status", 0, 1, 0, 0), "line 2: '0' under 'status' does not say"),
        (with_status("plan_length", 4, "", 5, 6), "'plan_length' .* may say that runs failed"),
        (with_status("limit", 7, 7, 30, 30), "'limit' .* may say that runs failed"),
        (with_status("unit", *["ms"] * 4), "may be units"),
        (with_status("status", "optimal", "infeasible", "optimal", "optimal"), "contradicts"),
        ("problem,a (ms),b\np1,15,2\np2,7,3\n", "a unit of its own"),
        ("problem,old,new,saved\np1,5,1,4\np2,9,3,6\np3,4,2,2\n", "'old' may be the sum"),
        ("problem,a,b\np1,1,5\np2,6,2\np3,2,7\nwins,2,1\n", "line 5: 'wins' may be a summary"),
        ("problem,a,b\nversion,2.1,3\np1,1,5\np2,6,2\np3,2,7\n", "line 2: 'version' may be a summary"),
        ("problem,metric,a,b\np,time,1,2\np,status,crash,ok\n", "the rows of 'status'"),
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
