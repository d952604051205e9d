"""From the returns of paired rounds to the competitions' score, and to labels that leave noise out.

The score is (mean return - floor) / (best mean return - floor), and at least 0. A failed run scores 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selector.scenario.measure import NormalisedScore
from selector.scenario.runs import Columns


@dataclass(frozen=True)
class CompetitionScore(NormalisedScore):
    """It reads each round's return and the floor. The column `cost` is only there for people's own scripts."""

    @property
    def title(self) -> str:
        return "competition score"

    def values(self, group: Any, runs: Sequence[Columns]) -> np.ndarray:
        return _normalised(runs).mean(axis=2).clip(0)

    def without_luck(self, group: Any, runs: Sequence[Columns]) -> tuple[np.ndarray, np.ndarray]:
        failed = ~np.stack([run["solved"] for run in runs], axis=1)
        return _denoised(runs), without_hindsight(_normalised(runs), failed)

    def accepts(self, runs: Columns) -> bool:
        needed = [column for name, column in runs.items() if name.startswith("return_") or name == "floor"]
        return "floor" in runs and len(needed) > 2 and bool(np.isfinite(needed)[:, runs["solved"]].all())

    def benefits(self, runs: Mapping[str, Columns]) -> Columns:
        return (
            benefits(runs["factored"], runs["flattened"]) if runs.keys() >= {"flattened", "factored"} else {}
        )


def as_columns(floors: np.ndarray, returns: np.ndarray) -> Columns:
    """`returns` is [problems, rounds]."""
    return {
        "cost": -returns.mean(axis=1),
        "solved": np.isfinite(returns).all(axis=1),
        "stderr": _stderr(returns),
        "floor": floors,
        **{f"return_{number}": column for number, column in enumerate(returns.T, 1)},
    }


def _denoised(runs: Sequence[Columns]) -> np.ndarray:
    rounds = _normalised(runs)
    measured, rows = rounds.mean(axis=2).clip(0), np.arange(len(rounds))
    best = measured.argmax(axis=1)
    deficits = measured[rows, best, None] - measured
    noise, solved = (
        _stderr(rounds[rows, best, None] - rounds),
        np.stack([run["solved"] for run in runs], axis=1),
    )
    # James-Stein shrinkage: a deficit within one standard error is none, and a clear one stays whole.
    trusted = deficits * (1 - noise**2 / np.maximum(deficits, 1e-12) ** 2).clip(0)
    # Playing at all is better than failing, even where nothing beats the floor.
    trusted = np.where(solved, trusted, solved.any(axis=1, keepdims=True))
    return 1 - trusted


def benefits(runs: Columns, rival: Columns) -> Columns:
    """The difference in score, with its standard error over the paired rounds."""
    rounds = _normalised([runs, rival])
    own, other = rounds.mean(axis=2).clip(0).T
    return {"benefit": own - other, "stderr": _stderr(rounds[:, 0] - rounds[:, 1])}


def _normalised(runs: Sequence[Columns]) -> np.ndarray:
    """[problems, solvers, rounds]. All zero for a failed run, and where no solver beats the floor."""
    returns = [[column for name, column in run.items() if name.startswith("return_")] for run in runs]
    gains: np.ndarray = np.nan_to_num(np.transpose(returns, (2, 0, 1)) - runs[0]["floor"][:, None, None])
    best = gains.mean(axis=2).max(axis=1)[:, None, None]
    return np.divide(gains, best, out=np.zeros_like(gains), where=best > 1e-9)


def without_hindsight(rounds: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Each round is played by the solver that did best in the other rounds, so luck is never foreseen."""
    others = np.where(failed[..., None], -np.inf, rounds.sum(axis=2, keepdims=True) - rounds)
    picked = others >= others.max(axis=1, keepdims=True) - 1e-9
    return ((rounds * picked).sum(axis=1) / picked.sum(axis=1)).mean(axis=1).clip(0)


def _stderr(values: np.ndarray) -> np.ndarray:
    return values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])
