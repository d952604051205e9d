import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selector.programs import sat_model
from selector.programs.commands import split_command
from selector.programs.contradictions import reconciled
from selector.programs.instance import Instance
from selector.programs.judging import claimed_verdict, judged_run
from selector.programs.process import Outcome
from selector.programs.run_settings import OK_EXIT_CODES, merged
from selector.programs.verdicts import verdict_of
from selector.programs.verdicts.base import Printout

CBC, GLPK = "Welcome to the CBC MILP Solver\n", "GLPSOL--GLPK LP/MIP Solver 5.0\n"
RELAXED = GLPK + "OPTIMAL LP SOLUTION FOUND\nInteger optimization begins...\n"
FILES = {
    "yes.cnf": "p cnf 3 2\n1 -2 0\n2 3 0\n",
    "no.cnf": "p cnf 1 2\n1 0\n-1 0\n",
    "p.wcnf": "p wcnf 2 3 10\n10 1 2 0\n3 -1 0\n2 -2 0\n",
    "p.qdimacs": "p cnf 2 2\na 1 0\ne 2 0\n1 2 0\n-1 -2 0\n",
    "asp.lp": "{a;b;c}. :- not a, not b. #minimize{1:a;2:b}.",
    "no.smt2": "(set-logic QF_LIA)(declare-const x Int)(assert (> x x))(check-sat)(get-model)",
    "typo.smt2": "(set-logic QF_LIA)(assert (> y 1))(check-sat)",
    "any.mzn": "var 1..3: x; % minimize nothing\nsolve satisfy;",
    "best.mzn": "var 1..3: x; solve minimize x;",
    "yes.lp": "Maximize\n obj: 3 x + 2 y\nSubject To\n c: 2 x + 2 y <= 9\nGeneral\n x y\nEnd\n",
    "no.lp": "Maximize\n obj: x\nSubject To\n c: x <= 1\n d: x >= 2\nGeneral\n x\nEnd\n",
    "broken.mps": "no model\n",
}


@pytest.mark.parametrize(
    ("program", "problem", "text", "code", "expected"),
    [
        ("mine", "p.txt", "anything\n----------\n", 0, "ok"),
        ("mine", "p.txt", "colour:\nunknown\nUNKNOWN\ndone\n", 0, "ok"),
        ("mine", "p.txt", "trying\nUNKNOWN\n", 0, "gave_up"),
        ("mine", "p.txt", "timeout\n", 0, "gave_up"),
        (
            "cbc",
            "p.mps",
            "MAX found after OBJSENSE - Coin ignores\nResult - Optimal solution found\n",
            0,
            "crash",
        ),
        ("mine", "p.cnf", "", 20, "ok unsatisfiable"),
        ("mine", "p.cnf", "s SATISFIABLE\n", 0, "ok satisfiable"),
        ("mine", "p.cnf", "s SATISFIABLE\n", 20, "wrong satisfiable"),
        ("mine", "p.cnf", "s SATISFIABLE\n", -11, "crash"),
        ("mine", "p.cnf", "c UNKNOWN\n", 0, "gave_up"),
        ("mine", "p.cnf", "INDETERMINATE\n", 0, "gave_up"),
        ("mine", "p.cnf", "s INDETERMINATE\n", 15, "gave_up"),
        ("env A=1 timeout 5 /bin/cadical-2.1", "p.cnf", "c exit 0\n", 0, "gave_up"),
        ("mine --like cadical", "p.cnf", "", 0, "ok"),
        ("mine", "p.wcnf", "o 5\no 2\ns OPTIMUM FOUND\n", 30, "ok optimal 2"),
        ("mine", "p.wcnf.xz", "s SATISFIABLE\n", 10, "gave_up"),
        ("mine", "p.opb", "o 5\ns SATISFIABLE\n", 0, "gave_up"),
        ("mine", "p.opb", "s SATISFIABLE\n", 0, "ok satisfiable"),
        ("mine", "p.opb", "s UNSUPPORTED\n", 0, "gave_up"),
        ("mine", "p.qdimacs", "s cnf 0 2 2\n", 20, "ok unsatisfiable"),
        ("mine", "p.qdimacs", "s cnf -1 2 2\n", 0, "gave_up"),
        ("depqbf", "p.qdimacs", "", 0, "gave_up"),
        ("clingo", "p.lp", "Answer: 1\na\nSATISFIABLE\n", 30, "ok satisfiable"),
        ("mine", "p.lp", "clingo version 5\nOptimization: 2\nSATISFIABLE\n", 10, "gave_up"),
        ("clingo", "p.lp", "Optimization: 2\nOPTIMUM FOUND\n", 30, "ok optimal"),
        ("clingo", "p.lp", "UNKNOWN\n", 1, "gave_up"),
        ("clingo", "p.lp", "UNKNOWN\n", 65, "crash"),
        ("mine", "p.smt2", "unknown\n", 0, "gave_up"),
        ("mine", "p.smt2", "sat\nunknown\n", 0, "gave_up"),
        ("mine", "p.smt2", 'unsat\n(error "no model")\n', 1, "ok unsatisfiable"),
        ("mine", "p.smt2", '(error "no such name")\nsat\n', 0, "crash"),
        ("z3", "p.smt2", "", 0, "gave_up"),
        ("mine", "any.mzn", "x = 1;\n----------\n", 0, "ok satisfiable"),
        ("minizinc best.mzn", "p.dzn", "x = 2;\n----------\n", 0, "gave_up"),
        ("minizinc", "best.mzn", "x = 1;\n----------\n==========\n", 0, "ok optimal"),
        ("minizinc", "any.mzn", '{"type": "status", "status": "UNSATISFIABLE"}\n', 0, "ok unsatisfiable"),
        ("mine", "any.mzn", "=====UNKNOWN=====\n", 0, "gave_up"),
        ("mine", "p.mps", CBC + "Result - Optimal solution found\n", 0, "ok optimal"),
        (
            "mine",
            "p.mps",
            CBC + "Optimal - objective value 3\nResult - Stopped on time limit\n",
            0,
            "gave_up",
        ),
        ("mine", "p.mps", CBC + "Problem is infeasible - 0.00 seconds\n", 0, "ok unsatisfiable"),
        (
            "cbc",
            "p.mps",
            "No match for slove - ? for list of commands\nResult - Optimal solution found\n",
            0,
            "crash",
        ),
        ("cbc", "p.mps", "There were 2 errors on input\n", 0, "crash"),
        ("mine", "p.mps", RELAXED + "INTEGER OPTIMAL SOLUTION FOUND\n", 0, "ok optimal"),
        ("mine", "p.mps", RELAXED + "TIME LIMIT EXCEEDED; SEARCH TERMINATED\n", 0, "gave_up"),
        ("mine", "p.mps", RELAXED + "PROBLEM HAS NO INTEGER FEASIBLE SOLUTION\n", 0, "ok unsatisfiable"),
        ("highs", "p.mps", "Model status        : Unbounded\n", 0, "ok unbounded"),
        ("highs", "p.mps", "  Status            Time limit reached\n", 1, "gave_up"),
        ("scip", "p.mps", "SCIP Status        : problem is solved [infeasible]\n", 0, "ok unsatisfiable"),
        (
            "scip",
            "p.mps",
            "SCIP Status        : solving was interrupted [time limit reached]\n",
            0,
            "gave_up",
        ),
        ("mine", "p.mps", "SCIP version 9\nerror reading file <p.mps>\n", 0, "crash"),
        ("python3 fast-downward.py", "p.pddl", "Solution found.\nsearch exit code: 2\n", 2, "ok satisfiable"),
        ("mine", "p.pddl", "search exit code: 11\n", 11, "ok unsatisfiable"),
        ("mine", "p.pddl", "search exit code: 12\n", 0, "gave_up"),
        ("mine", "p.pddl", "translate exit code: 0\n", 0, "gave_up"),
        ("mine", "p.pddl", "", 20, "memout"),
        ("mine", "p.pddl", "", 30, "crash"),
        ("mine", "p.pddl", "", 0, "ok"),
    ],
)
def test_each_field_is_read_as_it_reports(tmp_path, program, problem, text, code, expected):
    for name in ("any.mzn", "best.mzn"):
        (tmp_path / name).write_text(FILES[name])
    printout = Printout(text, code, split_command(program, "a"), tmp_path / problem, tmp_path)
    outcome = Outcome("exit", code, 0, 0, 0, 0, tmp_path, False, "")
    verdict = claimed_verdict(verdict_of(printout), outcome, {"ok_codes": OK_EXIT_CODES}, None)
    assert f"{verdict.status} {verdict.answer}".strip() == expected


def judged(command, problem, **options):
    if not Path(problem).exists():
        Path(problem).write_text(FILES[problem])
    settings = merged({"solvers": {"a": command}, "cutoff": 60, **options}, {})
    with judged_run("a", Instance(problem, Path(problem).absolute(), "", None), settings, 60) as run:
        return f"{run.verdict.status} {run.verdict.answer}".strip() + " checked" * run.checked


@pytest.mark.parametrize(
    ("command", "problem", "expected"),
    [
        ("cadical {problem}", "yes.cnf", "ok satisfiable checked"),
        ("cadical {problem}", "no.cnf", "ok unsatisfiable"),
        ("minisat {problem} /dev/stdout", "yes.cnf", "ok satisfiable checked"),
        ("clasp {problem}", "p.wcnf", "ok optimal 2"),
        ("clingo -n1 {problem}", "asp.lp", "gave_up"),
        ("depqbf --qdo {problem}", "p.qdimacs", "ok satisfiable"),
        ("z3 {problem}", "no.smt2", "ok unsatisfiable"),
        ("z3 {problem}", "typo.smt2", "crash"),
        ("cbc {problem} solve", "yes.lp", "ok optimal"),
        ("cbc {problem} slove", "yes.lp", "crash"),
        ("cbc {problem} solve", "broken.mps", "crash"),
        ("glpsol --lp {problem}", "no.lp", "ok unsatisfiable"),
        ("highs {problem}", "yes.lp", "ok optimal"),
        ("scip -f {problem}", "broken.mps", "crash"),
    ],
)
def test_real_solvers(in_an_empty_folder, command, problem, expected):
    if not shutil.which(command.split()[0]):
        pytest.skip("it is not installed")
    assert judged(command, problem) == expected


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("echo s SATISFIABLE; echo v 1 2; echo v 0", {}, "ok satisfiable checked"),
        ("echo s SATISFIABLE; echo v -1 2 3 0", {}, "wrong satisfiable"),
        ("echo v 1 -1 2 0; exit 10", {}, "wrong satisfiable"),
        ("exit 10", {"ok_codes": [0]}, "crash"),
        ("echo UNKNOWN", {"success": "^UNK"}, "ok"),
        ("echo nearly", {"success": ["a=^done", "nearly"]}, "gave_up"),
        ("echo 7 > plan; echo 7", {"check": "cmp plan {output}"}, "ok checked"),
        ("echo 8", {"check": "a=grep 7 {output} {problem}"}, "wrong"),
    ],
)
def test_models_patterns_and_checks(script, body, options, expected):
    assert judged(script("mine", body), "yes.cnf", **options) == expected


def test_a_benchmarks_own_status_counts(script):
    Path("p.smt2").write_text("(set-info :status unsat)\n(check-sat)\n")
    assert judged(script("mine", "echo sat"), "p.smt2") == "wrong satisfiable"


LITERALS = st.integers(-4, 4).filter(bool)


@given(
    st.lists(st.lists(LITERALS, max_size=4), max_size=6),
    st.lists(st.sampled_from([-1, 0, 1]), min_size=4, max_size=4),
    st.sampled_from([" ", "\n", "\nc 1 0\n"]),
)
def test_a_model_is_checked_as_by_hand(tmp_path_factory, clauses, signs, gap):
    path, model = tmp_path_factory.getbasetemp() / "p.cnf.gz", [n * sign for n, sign in enumerate(signs, 1)]
    body = gap.join(str(x) for clause in clauses for x in (*clause, 0))
    path.write_bytes(gzip.compress(f"c made\np cnf 4 {len(clauses)}\n{body}\n%\n0\n".encode()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sat_model, "_BLOCK", 12)
        fault = sat_model.model_fault(np.array(model), path)
    broken = [n for n, clause in enumerate(clauses, 1) if not set(clause) & set(model)]
    assert fault == (f"its model does not satisfy clause {broken[0]}" if broken else "")


@pytest.mark.parametrize(
    ("claims", "right"),
    [
        (["satisfiable", "unsatisfiable", ""], [False, False, True]),
        (["satisfiable!", "satisfiable", "unsatisfiable"], [True, True, False]),
        (["satisfiable!", "unsatisfiable!"], [True, False]),
        (["optimal 2", "optimal 3", "optimal"], [False, False, True]),
        (["optimal", "unsatisfiable!"], [False, True]),
        (["satisfiable!", "unsatisfiable", "optimal"], [True, False, True]),
        (["unbounded", "unsatisfiable"], [True, True]),
        (["optimal=100", "optimal=100.01", "satisfiable=105"], [True, True, True]),
        (["optimal=100", "optimal=101"], [False, False]),
        (["optimal=100!", "optimal=101!", "optimal=100"], [True, False, True]),
        (["=100", "unsatisfiable"], [False, False]),
    ],
)
def test_contradictions(claims, right):
    """An exclamation mark stands for a checked answer, and an equals sign comes before a cost."""
    base = {"seconds": 1.0, "solved": True, "status": "ok", "exit_code": 0, "fault": ""}
    parts = [(*claim.rstrip("!").partition("="), claim.endswith("!")) for claim in claims]
    rows = [base | {"answer": x, "objective": float(cost or "nan"), "checked": y} for x, _, cost, y in parts]
    runs = {str(n): {key: np.array([x]) for key, x in row.items()} for n, row in enumerate(rows)}
    assert [run["solved"][0] for run in reconciled(runs, True, 10.0).values()] == right
