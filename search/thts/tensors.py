"""States and actions as a vectorized pyRDDLGym environment has them: one array for each lifted fluent."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.search.rddl.model import Atom, Fluent, Mdp
from selector.search.thts.policies import GymNames, gym_name
from selector.search.thts.simulator import Action, State


def _by_name(fluents: Iterable[Fluent]) -> dict[str, list[Fluent]]:
    """Ground fluents come in the order of their array's cells."""
    return {name: list(group) for name, group in groupby(fluents, lambda fluent: fluent.name)}


class GymTensors(GymNames):
    def __init__(self, model: Mdp) -> None:
        super().__init__(model)
        self._states = _by_name(model.fluents)
        self._actions = _by_name(default.fluent for default in model.defaults)

    def state_from(self, values: Mapping[str, Any]) -> State:
        ground: dict[str, Any] = {}
        for name, fluents in self._states.items():
            cells = np.ravel(values.get(name, ())).tolist()
            if len(cells) != len(fluents):
                cure = "Build the agent from the environment that it plays in"
                raise InputError(f"this is not a vectorized state of {self.model.name}: see {name}. {cure}")
            if members := self.model.types.get(fluents[0].range):  # by name, or by position in the type
                cells = [x if isinstance(x, str) else self._objects[members[x]] for x in cells]
            ground.update(zip(map(gym_name, fluents), cells, strict=True))
        return super().state_from(ground)

    def _cell(self, atom: Atom) -> int:
        if isinstance(atom.value, str):
            return self.model.types[atom.fluent.range].index(self._numbers[atom.value.lstrip("@")])
        return atom.value

    def action_dict(self, action: Action, *, whole: bool = True) -> dict[str, Any]:
        """Arrays are always whole."""
        atoms = [*self.model.defaults, *(self.model.atoms[position] for position in action)]
        cells = {atom.fluent: self._cell(atom) for atom in atoms}
        return {
            name: np.array(
                [cells[x] for x in fluents], bool if fluents[0].range == "bool" else np.int32
            ).reshape([len(set(objects)) for objects in zip(*(x.objects for x in fluents), strict=True)])
            for name, fluents in self._actions.items()
        }
