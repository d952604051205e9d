"""Solvers whose answers to one problem rule each other out are not both right."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from selector.programs.verdicts.base import OPTIMAL, SATISFIABLE, UNBOUNDED, UNSATISFIABLE
from selector.programs.verdicts.sat import BY_EXIT_CODE
from selector.scenario.runs import Columns

CONTRADICTED = "contradicted"
# A MIP solver says unbounded of the relaxation, which an infeasible problem may have too.
_OPPOSITES = ({SATISFIABLE, UNSATISFIABLE}, {OPTIMAL, UNSATISFIABLE}, {OPTIMAL, UNBOUNDED})


def reconciled(runs: Mapping[str, Columns], usual_codes: bool) -> dict[str, Columns]:
    """Every solver's run on one problem. It starts from their own claims, so a solver that is redone clears others."""
    rows = {
        name: _whole({key: x.tolist()[0] for key, x in run.items()}, usual_codes)
        for name, run in runs.items()
    }
    claims = {name: row for name, row in rows.items() if row["status"] in ("ok", CONTRADICTED)}
    weights: dict[str, int] = {}
    for row in claims.values():
        weights[row["answer"]] = max(weights.get(row["answer"], 0), _weight(row))
    refuted = {x for x in weights if any(_opposed(x, y) and weights[y] > weights[x] for y in weights)}
    for row in claims.values():
        answer, fault = row["answer"], ""
        rivals = [name for name, x in claims.items() if _opposed(answer, x["answer"])]
        if rivals := [name for name in rivals if answer in refuted or claims[name]["answer"] not in refuted]:
            proof = (
                "which was checked"
                if answer in refuted
                else "and nothing shows which is right (--check could)"
            )
            rival = max(rivals, key=lambda name: _weight(claims[name]))
            fault = f"it says {answer}, but {rival} says {claims[rival]['answer']}, {proof}"
        row |= {"solved": not fault, "status": CONTRADICTED if fault else "ok", "fault": fault}
    return {name: {key: np.array([x]) for key, x in row.items()} for name, row in rows.items()}


def _whole(row: dict[str, Any], usual_codes: bool) -> dict[str, Any]:
    """A run of an earlier release gains the later columns, so that `runs/` stays one table."""
    answer = BY_EXIT_CODE.get(row["exit_code"], "") if usual_codes and row["solved"] else ""
    later = {"cpu_seconds": np.nan, "wall_seconds": row["seconds"], "answer": answer, "checked": False}
    return row | {key: value for key, value in later.items() if key not in row}


def _opposed(first: str, second: str) -> bool:
    (word, _, value), (other_word, _, other_value) = first.partition(" "), second.partition(" ")
    return {word, other_word} in _OPPOSITES or (word == other_word and "" != value != other_value != "")


def _weight(row: Mapping[str, Any]) -> int:
    """A solution is its own proof, while a check may wave through a claim that there is none."""
    return row["checked"] * (1 if row["answer"] == UNSATISFIABLE else 2)
