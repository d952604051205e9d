"""Many units on one map, for a game loop. docs/maps/games.md is the manual."""

import operator
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.common.files import StrPath, claim_output, write_atomically
from selector.maps import crowd_file
from selector.maps.guides import Guide, default_guide, guide_by
from selector.models.model import ModelLike, model_for
from selector.search.grid.grid import Point, as_point
from selector.search.grid.map_file import MapLike, load_map
from selector.search.grid.reading import CostsLike, WallLike
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.realtime.short_names import spelled_out
from selector.search.realtime.state import ARRIVED, WALKING
from selector.search.walking.crowd_units import Units
from selector.search.walking.patches import WALL
from selector.search.walking.records import ABSENT

MAX_UNITS = 100_000
MAX_BUDGET = 10**9
_LEAST_BUDGET, _BUDGET_A_UNIT, _SMALL_BUDGET = 5_000, 16, 100


class Crowd:
    """Units are numbered from 0, and each array has a row a number. They pass through each other.

    Each step spends up to `budget` expansions on searches from the goals, and a unit that one has reached follows its
    route. Until then the `model` or the `agent` steers it. If you name either, there is no search without a `budget`
    or `share`, which gives the default one. The gate decides for at most `decisions_per_step` units a step.
    """

    def __init__(
        self,
        map: MapLike,
        model: ModelLike | None = None,
        *,
        agent: str | Agent | None = None,
        budget: int | None = None,
        share: bool = False,
        decisions_per_step: int = 1,
        wall: WallLike | None = None,
        costs: CostsLike | None = None,
        moves: int | None = None,
    ) -> None:
        if agent is not None and model is not None:
            raise InputError("Give an agent or a model, not both.")
        check_range("decisions_per_step", decisions_per_step, 1, MAX_UNITS)
        check_range("budget", budget, 0, MAX_BUDGET)
        grid = load_map(map, wall=wall, costs=costs, moves=moves)
        self._named = named = agent is not None or model is not None
        if agent is not None:
            self._guide = Guide([parse_agent(spelled_out(str(agent)))])
        else:
            self._guide = guide_by(model_for("grid", model), grid) if named else default_guide(grid)
        self._budget = operator.index(budget) if budget is not None else 0 if named and not share else None
        self._decisions = operator.index(decisions_per_step)
        # Heeding costs keeps a unit out of the mud while it waits for a route. But on a long wait it would
        # wander over every dear field, since its heuristic ignores them.
        heed_costs = named or budget is None or budget >= _SMALL_BUDGET
        self._units = Units(grid, self._guide.agents, self._guide.first, heed_costs=heed_costs)
        self._rehearse()

    def __len__(self) -> int:
        return self._units.count - len(self._units.vacant)

    def add(self, start: Sequence[int], goal: Sequence[int]) -> int:
        """The new unit's number: the lowest that is free. A goal that it can't reach leaves it `walled_off`."""
        if len(self) >= MAX_UNITS:
            raise InputError(f"A crowd holds up to {MAX_UNITS:,} units. Remove some, or make a second crowd.")
        return self._units.add(self._open(start, "start"), self._open(goal, "goal"))

    def remove(self, unit: int) -> None:
        """Its position is -1, -1 until `add` uses the number again."""
        self._units.remove(int(self._rows([unit])[0]))

    def set_goal(self, units: int | Iterable[int], goal: Sequence[int]) -> None:
        """Send one unit or several from where they stand. Their steps and costs start again from 0."""
        rows, point = self._rows(units if np.iterable(units) else [units]), self._open(goal, "goal")
        if len(rows):
            self._units.send(rows, self._units.positions(rows), point)

    def set_wall(self, cell: Sequence[int], blocked: bool = True) -> None:
        """Raise a wall on a cell, or with `blocked=False` clear it, for all units."""
        x, y = point = self._inside(cell, "cell")
        if blocked and (there := self._units.records["cell"] == self._units.cell(point)).any():
            raise InputError(
                f"Unit {there.argmax()} stands on {x},{y}. Raise the wall after it has moved on."
            )
        self._units.set_wall(point, bool(blocked))
        self._guide.see(point, bool(blocked))

    def step(self) -> np.ndarray:
        """Move every unit that is on its way by one cell, and return `positions`."""
        self._units.notice_walls()
        if self._budget != 0:
            self._units.search(self._budget or max(_LEAST_BUDGET, _BUDGET_A_UNIT * len(self)))
        self._guide.decide(self._units, self._decisions)
        self._units.step()
        return self.positions

    @property
    def positions(self) -> np.ndarray:
        """[units, 2] as (x, y). Like the other arrays, it is a copy."""
        return self._units.positions()

    @property
    def arrived(self) -> np.ndarray:
        return self._units.records["outcome"] == ARRIVED

    @property
    def walking(self) -> np.ndarray:
        """The next step moves the unit."""
        self._units.notice_walls()
        return self._units.records["outcome"] == WALKING

    @property
    def walled_off(self) -> np.ndarray:
        """No path leads to the unit's goal. It waits, and walks on once one does. A removed unit has no path either."""
        return ~(self.walking | self.arrived)

    @property
    def steps(self) -> np.ndarray:
        return self._units.records["steps"].copy()

    @property
    def costs(self) -> np.ndarray:
        return self._units.records["cost"].copy()

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """The map, its walls, and every unit with what it has learned. The model is only named."""
        path = claim_output(path, overwrite=overwrite)
        write_atomically(path, self._packed(path.parent))

    @classmethod
    def load(cls, path: StrPath, *, model: ModelLike | None = None) -> "Crowd":
        """It walks on as the saved one would have. Give `model` if its file has moved, as seen from the save."""
        crowd, saved = cls.__new__(cls), crowd_file.unpacked(Path(path).read_bytes(), path)
        crowd._restore(saved, saved.gate(model, Path(path).parent))
        return crowd

    def __getstate__(self) -> bytes:
        return self._packed(None)

    def __setstate__(self, content: bytes) -> None:
        saved = crowd_file.unpacked(content, "The pickle")
        self._restore(saved, saved.gate(None, Path()))

    @property
    def _checksum(self) -> str | None:
        return None if self._guide.gate is None else self._guide.gate.metadata["checksum"]

    def _packed(self, folder: Path | None) -> bytes:
        units, gate = self._units, self._guide.gate
        settings: dict[str, Any] = {"budget": self._budget, "share": self._budget is None}
        settings["agent"] = str(self._guide.agents[0]) if self._named and gate is None else None
        settings["decisions_per_step"] = self._decisions
        model = crowd_file.model_entry(gate if self._named else None, folder)
        return crowd_file.packed(
            crowd_file.SavedCrowd(units.grid, model, self._checksum, settings, units.state())
        )

    def _restore(self, saved: crowd_file.SavedCrowd, model: ModelLike | None) -> None:
        Crowd.__init__(self, saved.grid, model, **saved.settings)
        was_wall = self._units.terrain == WALL
        self._units.restore(saved.state)
        if self._checksum != saved.checksum:
            self._units.change_agents()
        changed = np.flatnonzero(was_wall != (self._units.terrain == WALL))
        for (x, y), cleared in zip(saved.grid.points(changed).tolist(), was_wall[changed], strict=True):
            self._guide.see((x, y), not cleared)

    def _rehearse(self) -> None:
        """Load or compile every kernel now, rather than in the middle of a game."""
        units, grid, corner = self._units, self._units.grid, (0, 0)
        for blocked in (grid.is_free(corner), not grid.is_free(corner)):
            self.set_wall(corner, blocked)
        far = (grid.width - 1, grid.height - 1)
        units.add(corner, far)
        units.records["outcome"], units.records["leg_end"] = far == corner, 0
        self._guide.decide(units, 1)
        units.step()
        units.positions()
        units.remove(0)
        units.count, units.vacant = 0, []
        units.search(0)

    def _rows(self, units: Any) -> np.ndarray:
        given, outcomes = np.asarray(list(units)), self._units.records["outcome"]
        if given.ndim != 1 or (len(given) and given.dtype.kind not in "iu"):
            raise InputError(
                "Units are the numbers that `add` returns. Of an array of flags, give np.flatnonzero."
            )
        rows = sorted(set(given.tolist()))
        for row in rows:
            if not 0 <= row < len(outcomes) or outcomes[row] == ABSENT:
                raise InputError(f"The crowd has no unit {row}. It was removed, or never added.")
        return np.array(rows, np.int64)

    def _inside(self, value: Sequence[int], role: str) -> Point:
        grid, point = self._units.grid, as_point(value, role)
        if not grid.contains(point):
            raise InputError(
                f"The {role} {point[0]},{point[1]} is outside the {grid.width} x {grid.height} map."
            )
        return point

    def _open(self, value: Sequence[int], role: str) -> Point:
        x, y = point = self._inside(value, role)
        if self._units.terrain[self._units.cell(point)] == WALL:
            raise InputError(
                f"The {role} {x},{y} is in a wall. Choose a free cell: x is the column and y the row, "
                "from 0,0 at the top left."
            )
        return point
