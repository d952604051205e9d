"""Walks are compared by travel over the optimal cost, in geometric mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from selector.common.errors import InputError
from selector.scenario.measure import Measure
from selector.scenario.runs import Columns
from selector.search.grid.problems import GridProblems
from selector.search.realtime.suboptimality import UNSOLVED_SUBOPTIMALITY, suboptimality


@dataclass(frozen=True)
class Suboptimality(Measure):
    failure: float | None = UNSOLVED_SUBOPTIMALITY
    average: str = "geometric"
    price: float = 0.0
    """The cells of travel that an expansion costs."""

    @property
    def title(self) -> str:
        return f"suboptimality at {self.price:g} an expansion" if self.price else "suboptimality"

    def at_price(self, price: float) -> "Suboptimality":
        return replace(self, price=price)

    def values(self, group: GridProblems, runs: Sequence[Columns]) -> np.ndarray:
        return np.stack(
            [suboptimality(self._paid(run), run["solved"], group.optimal) for run in runs], axis=1
        )

    def _paid(self, run: Columns) -> np.ndarray:
        if not self.price:
            return run["cost"]
        if "expansions" not in run:
            raise InputError(
                "--price needs expansions, which your own agents and older labels don't record. "
                "Label built-in agents in a new folder."
            )
        return run["cost"] + self.price * run["expansions"]

    def accepts(self, runs: Columns) -> bool:
        """An unsolved run counts too, with what it had travelled."""
        return super().accepts(runs) and bool((runs["cost"] >= runs["solved"]).all())
