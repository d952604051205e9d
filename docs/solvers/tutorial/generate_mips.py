"""Write small integer programs of four sorts as LP files: python generate_mips.py FOLDER COUNT [SEED]"""

import random
import sys
from pathlib import Path

Terms = dict[int, int]
Program = tuple[str, Terms, list[tuple[Terms, str]]]


def knapsack(draw: random.Random) -> Program:
    """Many dense capacities, with gains that follow the weights."""
    items, count = range(draw.randint(100, 250)), draw.randint(10, 30)
    rows = [{item: draw.randint(1, 1000) for item in items} for _ in range(count)]
    gains = {item: sum(row[item] for row in rows) // count + draw.randint(1, 500) for item in items}
    return "Maximize", gains, [(row, f"<= {sum(row.values()) // 4}") for row in rows]


def cover(draw: random.Random) -> Program:
    """The cheapest sets that cover every element."""
    sets = range(draw.randint(200, 350))
    rows = [(dict.fromkeys(draw.sample(sets, 20), 1), ">= 1") for _ in range(draw.randint(120, 200))]
    return "Minimize", {one: draw.randint(10, 30) for one in sets}, rows


def independent(draw: random.Random) -> Program:
    """The heaviest nodes of a random graph that share no edge."""
    nodes = range(draw.randint(120, 220))
    edges = [(dict.fromkeys(draw.sample(nodes, 2), 1), "<= 1") for _ in range(8 * len(nodes))]
    return "Maximize", {node: draw.randint(1, 100) for node in nodes}, edges


def colouring(draw: random.Random) -> Program:
    """The lowest colours for a graph's nodes, so that neighbours differ."""
    nodes, colours = range(draw.randint(50, 80)), range(10)
    rows = [({10 * node + colour: 1 for colour in colours}, "= 1") for node in nodes]
    for first, second in (draw.sample(nodes, 2) for _ in range(6 * len(nodes))):
        rows += [({10 * first + colour: 1, 10 * second + colour: 1}, "<= 1") for colour in colours]
    return "Minimize", {10 * node + colour: colour + 1 for node in nodes for colour in colours}, rows


def lp_text(sense: str, objective: Terms, rows: list[tuple[Terms, str]]) -> str:
    def total(terms: Terms) -> str:
        return "\n".join(f" {factor:+} x{n}" for n, factor in terms.items())

    limits = "".join(f" c{n}:{total(terms)} {bound}\n" for n, (terms, bound) in enumerate(rows))
    names = "".join(f" x{n}\n" for n in objective)
    return f"{sense}\n value:{total(objective)}\nSubject To\n{limits}Binary\n{names}End\n"


def main(folder: str, count: str, seed: str = "0") -> None:
    Path(folder).mkdir(exist_ok=True)
    for number in range(int(count)):
        sort = (knapsack, cover, independent, colouring)[number % 4]
        text = lp_text(*sort(random.Random(f"{seed}-{number}")))
        Path(folder, f"{sort.__name__}-{seed}-{number}.lp").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
