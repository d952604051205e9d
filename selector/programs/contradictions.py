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
_RELATIVE, _ABSOLUTE = 2e-4, 1e-5  # MIP solvers call optimal what is within 0.01%

Row = dict[str, Any]


def reconciled(runs: Mapping[str, Columns], usual_codes: bool, cutoff: float) -> dict[str, Columns]:
    """Every solver's runs on one problem. It starts from their own claims, so a solver that is redone clears others."""
    tables = {
        name: [
            _whole(dict(zip(run, row, strict=True)), usual_codes, cutoff)
            for row in zip(*(x.tolist() for x in run.values()), strict=True)
        ]
        for name, run in runs.items()
    }
    parties = [
        (name, row)
        for name, rows in tables.items()
        for row in rows
        if _claims(row) or np.isfinite(row["objective"])
    ]
    rows = [row for _, row in parties]
    rivals = [[n for n, other in enumerate(rows) if _opposed(row, other)] for row in rows]
    proofs = [[n for n in own if _refutes(rows[n], row, rows)] for row, own in zip(rows, rivals, strict=True)]
    for row, own, proof in zip(rows, rivals, proofs, strict=True):
        if not _claims(row):
            continue
        fault = ""
        if standing := proof or [n for n in own if not proofs[n]]:
            why = "which was checked" if proof else "and nothing shows which is right (--check could)"
            name, rival = parties[standing[0]]
            fault = f"it says {_said(row)}, but {name} says {_said(rival)}, {why}"
        row |= {"solved": not fault, "status": CONTRADICTED if fault else "ok", "fault": fault}
    return {name: {key: np.array([x[key] for x in own]) for key in own[0]} for name, own in tables.items()}


def _whole(row: Row, usual_codes: bool, cutoff: float) -> Row:
    """A run of an earlier release gains the later columns, so that `runs/` stays one table."""
    answer = BY_EXIT_CODE.get(row["exit_code"], "") if usual_codes and row["solved"] else ""
    later = {"cpu_seconds": np.nan, "wall_seconds": row["seconds"], "answer": answer, "checked": False}
    later |= {"objective": np.nan, "maximize": False, "trace": "[]"}
    later |= {"stopped_at": float(cutoff) if row["status"] in ("timeout", "gave_up") else np.inf}
    later |= {"replaced_seconds": 0.0, "repetition": 1}
    return row | {key: value for key, value in later.items() if key not in row}


def _claims(row: Row) -> bool:
    return row["status"] in ("ok", CONTRADICTED)


def _said(row: Row) -> str:
    word = row["answer"].partition(" ")[0] if _claims(row) else ""
    return f"{word or 'found'} {row['objective']:.10g}" if np.isfinite(row["objective"]) else row["answer"]


def _opposed(first: Row, second: Row) -> bool:
    (word, _, value), (other_word, _, other_value) = (x["answer"].partition(" ") for x in (first, second))
    differ = word == other_word and "" != value != other_value != ""
    return {word, other_word} in _OPPOSITES or differ or _beats(first, second) or _beats(second, first)


def _beats(finder: Row, prover: Row) -> bool:
    """Whether one found a solution that the other says there can't be."""
    found, proved = finder["objective"], prover["objective"]
    if prover["answer"] == UNSATISFIABLE:
        return bool(np.isfinite(found))
    lead = (found - proved) * (1 if prover["maximize"] else -1)
    return prover["answer"].startswith(OPTIMAL) and lead > _RELATIVE * abs(proved) + _ABSOLUTE


def _refutes(rival: Row, row: Row, rows: list[Row]) -> bool:
    def weight(own: Row) -> int:
        """A solution is its own proof, while a check may wave through a claim that there is none."""
        alike = (x for x in rows if x["answer"] == own["answer"] and not _opposed(x, own))
        checked = any(x["checked"] for x in alike) if own["answer"] else own["checked"]
        return checked * (1 if own["answer"] == UNSATISFIABLE else 2)

    return weight(rival) > weight(row) or (rival["checked"] and _beats(rival, row))
