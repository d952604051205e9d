"""Write seeded SAT problems of four sorts: python generate.py FOLDER COUNT [SEED]"""

import itertools
import random
import sys
from pathlib import Path

Clauses = list[list[int]]


def pigeons(draw: random.Random) -> Clauses:
    """One pigeon too many, and each is barred from a few holes."""
    holes = draw.randint(7, 9)
    seat = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(holes + 1)]
    somewhere = [draw.sample(row, holes - draw.randint(0, 2)) for row in seat]
    alone = [[-a, -b] for hole in zip(*seat, strict=True) for a, b in itertools.combinations(hole, 2)]
    return somewhere + alone


def parity(draw: random.Random) -> Clauses:
    """Equations modulo 2, of four variables each."""
    variables, clauses = draw.randint(60, 100), []
    for _ in range(variables):
        chosen, odd = draw.sample(range(1, variables + 1), 4), draw.randrange(2)
        signs = (x for x in itertools.product((1, -1), repeat=4) if x.count(1) % 2 == odd)
        clauses += [[sign * variable for sign, variable in zip(x, chosen, strict=True)] for x in signs]
    return clauses


def tight(draw: random.Random) -> Clauses:
    """Small random 3-SAT, where about half are satisfiable."""
    return _random(draw, draw.randint(180, 230), 4.26)


def loose(draw: random.Random) -> Clauses:
    """Large random 3-SAT, nearly always satisfiable."""
    return _random(draw, draw.randint(500, 1500), draw.uniform(3.6, 3.9))


def _random(draw: random.Random, variables: int, ratio: float) -> Clauses:
    triples = (draw.sample(range(1, variables + 1), 3) for _ in range(round(variables * ratio)))
    return [[draw.choice((x, -x)) for x in triple] for triple in triples]


if __name__ == "__main__":
    folder, count, seed = Path(sys.argv[1]), int(sys.argv[2]), (sys.argv[3:] or ["0"])[0]
    folder.mkdir(parents=True, exist_ok=True)
    for number, make in zip(range(count), itertools.cycle((pigeons, parity, tight, loose))):
        clauses = make(random.Random(f"{seed}/{number}"))
        header = f"p cnf {max(abs(x) for clause in clauses for x in clause)} {len(clauses)}\n"
        lines = (" ".join(map(str, [*clause, 0])) + "\n" for clause in clauses)
        (folder / f"{make.__name__}-{seed}-{number}.cnf").write_text(header + "".join(lines))
