import bz2
import gzip
import itertools
import lzma
import random

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from selector.formats import cnf, tours
from selector.formats.graph import MOST_EDGES, MOST_NODES
from selector.formats.recognising import format_of
from selector.formats.views import VIEWS, Viewer

PLACES = np.random.default_rng(0).integers(1000, size=(30, 2))
DISTANCES = cdist(PLACES, PLACES)
COSTS, MATRIX = np.random.default_rng(1).integers(1, 30, 8), np.random.default_rng(2).integers(0, 9, (5, 8))
NETWORK = nx.powerlaw_cluster_graph(60, 3, 0.5, seed=1)
EDGES = NETWORK.size()


def shuffled(items, seed):
    return random.Random(seed).sample(items := list(items), len(items))


# Each writes one problem under other names, and in another order, for each seed.
def formula(seed, variables=40, weighted=False):
    draw, names = random.Random(0), shuffled(range(1, 2 * variables), seed)
    clauses = [
        [draw.choice((1, -1)) * names[x] for x in draw.sample(range(variables), draw.randint(1, 4))]
        for _ in range(3 * variables)
    ]
    lines = [
        " ".join(map(str, [*[n % 7 or 99] * weighted, *shuffled(x, seed), 0])) for n, x in enumerate(clauses)
    ]
    header = f"p {'w' * weighted}cnf {2 * variables} {len(lines)}{' 99' * weighted}"
    return "\n".join(["c a comment", header, *shuffled(lines, seed), ""])


def knapsacks(seed):
    names = [f"x{n}" for n in shuffled(range(8), seed)]

    def terms(row):
        return " + ".join(shuffled((f"{a} {x}" for a, x in zip(row, names, strict=True) if a), seed))

    rows = [f" c{n}: {terms(row)} <= {row.sum() // 2}" for n, row in enumerate(shuffled(MATRIX, seed))]
    return "\n".join(["Maximize", f" o: {terms(COSTS)}", "Subject To", *rows, "Binary", *names, "End", ""])


def cities(seed, places=PLACES):
    rows = [f"{n} {x} {y}" for n, (x, y) in enumerate(shuffled(places, seed), 1)]
    header = f"NAME : GEOFF{seed}\nTYPE : TSP\nDIMENSION : 30\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION"
    return "\n".join([header, *rows, "EOF", ""])


def network(seed, line="e {} {}", header=f"p edge 60 {EDGES}"):
    names = shuffled(range(1, 61), seed)
    return "\n".join(
        [header, *(line.format(names[a], names[b]) for a, b in shuffled(NETWORK.edges, seed)), ""]
    )


def gripper(seed):
    *balls, left, right, here, there = (f"o{n}" for n in shuffled(range(8), seed))
    actions = [
        "(:action move :parameters (?a ?b - room) :precondition (and (robot ?a) (not (= ?a ?b)))"
        " :effect (and (robot ?b) (not (robot ?a))))",
        "(:action pick :parameters (?x - ball ?r - room ?g - hand) :precondition (and (at ?x ?r) (robot ?r) (free ?g))"
        " :effect (and (carry ?x ?g) (not (at ?x ?r)) (not (free ?g))))",
        "(:action drop :parameters (?x - ball ?r - room ?g - hand) :precondition (and (carry ?x ?g) (robot ?r))"
        " :effect (and (at ?x ?r) (free ?g) (not (carry ?x ?g))))",
    ]
    objects = [*(f"{x} - ball" for x in balls), f"{left} {right} - hand", f"{here} {there} - room"]
    init = [f"(robot {here})", f"(free {left})", f"(free {right})", *(f"(at {x} {here})" for x in balls)]
    return (
        f"(define (domain g) ; a (comment\n(:types ball room hand)\n{' '.join(shuffled(actions, seed))})\n"
        f"(define (problem p) (:domain g) (:objects {' '.join(shuffled(objects, seed))})\n"
        f"(:init {' '.join(shuffled(init, seed))})\n(:goal (and {' '.join(f'(at {x} {there})' for x in balls)})))\n"
    ).replace("carry", f"p{seed}")


WRITERS = {
    "a.cnf": formula,
    "large.cnf": lambda seed: formula(seed, 1500),
    "a.wcnf": lambda seed: formula(seed, weighted=True),
    "a.lp": knapsacks,
    "a.tsp": cities,
    "a.col": network,
    "a.pddl": gripper,
}


@pytest.fixture
def views(tmp_path):
    def of(name, content):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        viewer = Viewer(path)
        steps = {name: viewer.step(name) for name in VIEWS}
        if failures := [step.failure for step in steps.values() if step.failure]:
            return failures[0]
        numbers = {
            name.partition(".")[2]: x for name, x in (steps["read"].value | steps["probe"].value).items()
        }
        return numbers | steps["graph"].value | {"picture": steps["drawing"].value}

    return of


def assert_same(first, second):
    assert isinstance(second, dict), second
    for name, value in first.items():
        np.testing.assert_allclose(second[name], value, 1e-5, 1 if name == "picture" else 1e-6, err_msg=name)


@pytest.mark.parametrize("name", WRITERS)
def test_names_and_order_leave_no_trace(views, name):
    first = views(name, WRITERS[name](0))
    assert 3 < len(first["nodes"]) <= MOST_NODES and 3 < len(first["edges"]) <= MOST_EDGES
    assert first["picture"].std() > 5
    for seed in (1, 2):
        assert WRITERS[name](seed) != WRITERS[name](0)
        assert_same(first, views(name, WRITERS[name](seed)))


@pytest.mark.parametrize("name", [x for x in WRITERS if x.startswith("a.")])
def test_packing_line_ends_and_suffixes_change_nothing(views, name):
    first = views(name, text := WRITERS[name](0).encode())
    for other, content in (
        (name + ".gz", gzip.compress(text)),
        (name + ".bz2", bz2.compress(text)),
        (name.upper() + ".xz", lzma.compress(text)),
        (name, b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip()),
        ("unnamed", text),
    ):
        assert_same(first, views(other, content))


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_gets_a_message(views, name):
    text = WRITERS[name](0).encode()
    for content in (
        text[: text.rindex(b"\n", 0, len(text) * 2 // 3)],
        gzip.compress(text)[:-20],
        b"",
        bytes(range(256)),
    ):
        assert f"{name} can't be read as" in views(name, content)


def test_a_formula_is_counted(views):
    found = views("a.cnf", "p cnf 9 4\n1 -2\n3 0 -1 0\nc between\n 2 9 0\n-2 -3 0\n%\n0\n")
    counts = (
        "variables",
        "clauses",
        "literals",
        "unit_clauses",
        "horn_clauses",
        "degree_max",
        "pure_variables",
    )
    assert [found[x] for x in counts] == [4, 4, 8, 0.25, 0.5, 3, 0.25]
    assert found["propagated_variables"] == 0.25
    for wrong in ("1 x 0", "1-2 0", "1 - 2 0"):
        assert "line 3 is neither" in views("a.cnf", f"p cnf 2 2\n1 2 0\n{wrong}\n")
    old = views("a.wcnf", f"p wcnf 2 3 {2**40}\n{2**40} 1 2 0\n3 -1 0\n5 -2 0\n")
    assert (old["weight_mean"], old["length_max"]) == (4, 2)
    assert_same(old, views("a.wcnf", "c since 2022\nh 1 2 0\n3 -1 0\n5 -2 0\n"))


def test_a_large_formula_is_sampled(views, monkeypatch):
    whole = views("a.cnf", text := formula(0, 1500))
    monkeypatch.setattr(cnf.first_lines, "__defaults__", (len(text) // 2,))
    monkeypatch.setattr(cnf, "SAMPLED_LITERALS", 1000)
    monkeypatch.setattr(cnf, "_CHUNK", 999)
    part = views("a.cnf", text)
    assert (part["clauses"], part["literals"]) == (4500, pytest.approx(whole["literals"], rel=0.03))
    assert np.exp(part["nodes"][:, -1]).sum() < 1500


def test_mps_and_lp_agree_with_the_relaxation(views):
    rows = [f" L c{n}" for n in range(5)]
    columns = [
        f" x{j} {row} {a}"
        for j in range(8)
        for row, a in [("o", -COSTS[j]), *((f"c{n}", a) for n, a in enumerate(MATRIX[:, j]) if a)]
    ]
    sides = [f" r c{n} {row.sum() // 2}" for n, row in enumerate(MATRIX)]
    parts = "NAME a", "ROWS", " N o", *rows, "COLUMNS", *columns, "RHS", *sides, "BOUNDS"
    found = views("a.mps", "\n".join([*parts, *(f" BV b x{j}" for j in range(8)), "ENDATA"]))
    assert_same(found, views("a.lp", knapsacks(0)))
    best = linprog(-COSTS, MATRIX, MATRIX.sum(axis=1) // 2, bounds=(0, 1))
    assert found["relaxation_objective"] == pytest.approx(best.fun / COSTS.sum())
    assert (found["knapsack_rows"], found["binary_share"], found["entries"]) == (
        1,
        1,
        np.count_nonzero(MATRIX),
    )


def test_tours_and_bounds_enclose_the_optimum(views):
    found = views("a.tsp", cities(0))
    assert found["tree_length"] * found["extent"] == pytest.approx(minimum_spanning_tree(DISTANCES).sum())
    for first in range(0, 24, 8):
        few = DISTANCES[first : first + 8, first : first + 8].copy()
        best = min(few[(0, *x), (*x, 0)].sum() for x in itertools.permutations(range(1, 8)))
        tours.two_opt(few, tour := tours.nearest_neighbour_tour(few, 3))
        upper = few[tour, np.roll(tour, 1)].sum()
        assert sorted(tour) == list(range(8))
        assert 0.9 * best < tours.held_karp(few, upper)[0] <= best + 1e-6 <= upper + 2e-6


def test_a_mirrored_map_looks_the_same(views):
    assert_same(views("a.tsp", cities(0)), views("a.tsp", cities(0, PLACES[:, ::-1] * [-1, 1] + 50)))


@pytest.mark.parametrize(
    ("layout", "cells"),
    [
        ("FULL_MATRIX", np.ones((30, 30), bool)),
        ("UPPER_ROW", ~np.tri(30, dtype=bool)),
        ("LOWER_DIAG_ROW", np.tri(30, dtype=bool)),
        ("UPPER_COL", np.tri(30, k=-1, dtype=bool)),
    ],
)
def test_a_matrix_of_distances_in_any_layout(views, layout, cells):
    header = f"DIMENSION: 30\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n"
    found = views("a.tsp", header + " ".join(map(str, DISTANCES[cells])) + "\nEOF")
    assert found["tree_length"] * found["extent"] == pytest.approx(minimum_spanning_tree(DISTANCES).sum())


def test_demands_count_against_the_capacity(views):
    demands = (
        "DEMAND_SECTION\n" + "".join(f"{n} {5 * (n > 1)}\n" for n in range(1, 31)) + "DEPOT_SECTION\n1\n-1\n"
    )
    found = views("a.vrp", "CAPACITY : 20\n" + cities(0).replace("EOF\n", demands))
    assert (found["vehicles_needed"], found["demand_max"], found["depots"]) == (7.25, 0.25, 1)


def test_a_graph_agrees_with_networkx(views):
    found, cores = views("a.col", network(0)), list(nx.core_number(NETWORK).values())
    assert [
        found[x] for x in ("transitivity", "clustering", "assortativity", "core_mean", "core_max")
    ] == pytest.approx(
        [
            nx.transitivity(NETWORK),
            nx.average_clustering(NETWORK),
            nx.degree_assortativity_coefficient(NETWORK),
            np.mean(cores),
            max(cores),
        ]
    )
    for name, line, header in (
        ("a.edges", "v{},v{}", "source,target"),
        ("a.edgelist", "{} {} {{}}", ""),
        ("a.txt", "{0}\t{1}\n{1}\t{0}", "# both ways"),
        ("counted.txt", "{} {}", f"60 {EDGES}"),
        ("spaced.txt", "{}; {} \r\n", ""),
        ("a.csv", "{},{}", "Source,Target"),
    ):
        assert_same(found, views(name, network(1, line, header).lstrip()))
    assert views("a.edges", "1;2;1,5\n2;3;2\n")["weight_mean"] == 1.75
    assert "line 4 is no edge" in views("a.edges", "1 2\n\n2 3\n4\n")


def test_a_planning_task_is_grounded(views):
    found = views("a.pddl", gripper(0))
    expected = {
        "ground_actions": 34,
        "facts": 20,
        "h_max": 2,
        "h_add": 12,
        "variables": 7,
        "symmetric_largest": 4,
    }
    assert {name: found[name] for name in expected} == expected
    # The robot's room, and the balls in no hand, in one or in both.
    assert np.exp(found["search_log_states"]) == pytest.approx(2 * (2**4 + 2 * 4 * 2**3 + 4 * 3 * 2**2))
    assert (found["invertible_actions"], found["values_in_cycles"]) == (1, 1)
    assert (found["symmetric_facts"], found["symmetric_goals"]) == pytest.approx((18 / 20, np.log(4)))


@pytest.mark.parametrize("domain", ["domain.pddl", "domain-p1.pddl", "p1-domain.pddl", "DOMAIN.PDDL"])
def test_a_task_finds_its_domain(views, tmp_path, domain):
    rules, start, rest = gripper(0).partition("(define (problem")
    assert "no domain.pddl, domain-p1.pddl or p1-domain.pddl" in views("p1.pddl", start + rest)
    (tmp_path / domain).write_text(rules.replace(" - ", " \u2013 "), "utf-8")
    assert f"in {domain}, line 3 has the character" in views("p1.pddl", start + rest)
    (tmp_path / domain).write_text(rules)
    assert_same(views("both.pddl", gripper(0)), views("p1.pddl", start + rest))


def test_other_files_are_plain_text(tmp_path):
    (path := tmp_path / "a.smt2").write_text("(assert true)\n(check-sat)\n")
    assert (format_of(path).name, Viewer(path).step("read").value["text.lines"]) == ("text", 2)
