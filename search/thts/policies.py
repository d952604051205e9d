"""A user's own policy, which sees states and gives actions as in a pyRDDLGym environment."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Protocol

import numpy as np

from selector.common.errors import InputError
from selector.search.rddl.expression import bits_of, real_from
from selector.search.rddl.model import Atom, Fluent, Mdp
from selector.search.rddl.program import Program
from selector.search.thts.rounds import play
from selector.search.thts.simulator import Action, Simulator, State


class GymAgent(Protocol):
    """If it has `reset()` too, that is called before each round."""

    def sample_action(self, state: Any, /) -> Mapping[str, Any]: ...


UserPolicy = GymAgent | Callable[[Any], Mapping[str, Any]]


def gym_name(fluent: Fluent) -> str:
    objects = "__".join(name.lstrip("@") for name in fluent.objects)
    return f"{fluent.name}___{objects}" if objects else fluent.name


class GymNames:
    """Turns states and actions into the dicts of an environment that is not vectorized, and back."""

    def __init__(self, model: Mdp) -> None:
        self.model = model
        self._names = [gym_name(fluent) for fluent in model.fluents]
        self._objects = [name.lstrip("@") for name in model.objects]
        self._numbers = {name: number for number, name in enumerate(self._objects)}
        self._defaults = {gym_name(default.fluent): default for default in model.defaults}
        self._positions = {atom: position for position, atom in enumerate(model.atoms)}

    def state_dict(self, state: State) -> dict[str, Any]:
        plain: dict[str, Callable[[int], Any]] = {"bool": bool, "int": int, "real": real_from}
        return {
            name: plain.get(fluent.range, self._objects.__getitem__)(value)
            for name, fluent, value in zip(self._names, self.model.fluents, state, strict=True)
        }

    def state_from(self, values: Mapping[str, Any]) -> State:
        plain: dict[str, Callable[[Any], int]] = {"bool": int, "int": int, "real": bits_of}
        try:
            return tuple(
                plain.get(fluent.range, self._numbers.__getitem__)(values[name])
                for name, fluent in zip(self._names, self.model.fluents, strict=True)
            )
        except KeyError as missing:
            cure = "Build the agent from the environment that it plays in"
            raise InputError(f"this is not a state of {self.model.name}: see {missing}. {cure}") from None

    def action_dict(self, action: Action, *, whole: bool = False) -> dict[str, Any]:
        """With `whole`, the fluents that stay at their default are there too."""
        atoms = [*(self.model.defaults if whole else ()), *(self.model.atoms[at] for at in action)]
        plain: dict[str, Callable[[Any], Any]] = {"bool": bool, "int": int}
        return {
            gym_name(x.fluent): plain.get(x.fluent.range, lambda name: name.lstrip("@"))(x.value)
            for x in atoms
        }

    def action_from(self, values: Mapping[str, Any]) -> Action | None:
        """None if the action is legal in no state. Fluents may be left out, or given at their default."""
        model = self.model
        if not isinstance(values, Mapping):
            raise InputError(f"{model.name}: {values!r} is no action. Return a dict, and {{}} to do nothing")
        atoms = [self._atom(name, value) for name, value in values.items()]
        atoms = [atom for atom in atoms if atom != self._defaults[gym_name(atom.fluent)]]
        effective = [atom for atom in atoms if atom not in model.inert_atoms]
        if len(atoms) > model.most_atoms or not all(atom in self._positions for atom in effective):
            return None
        return tuple(sorted(self._positions[atom] for atom in effective))

    def _atom(self, name: str, value: Any) -> Atom:
        model = self.model
        if name not in self._defaults:
            known = ", ".join([*self._defaults][:5]) or "none"
            raise InputError(f"{model.name} has no action {name!r}. Its actions include: {known}")
        fluent = self._defaults[name].fluent
        members = [model.objects[number] for number in model.types.get(fluent.range, ())]
        if isinstance(value, np.generic | np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, str):
            for member in members:
                if member.lstrip("@") == value.lstrip("@"):
                    return Atom(fluent, member)
        elif isinstance(value, Real) and float(value).is_integer():
            number = int(float(value))
            if fluent.range == "int" or (fluent.range == "bool" and number in (0, 1)):
                return Atom(fluent, number)
            if 0 <= number < len(members):  # an action space gives the position in the type
                return Atom(fluent, members[number])
        raise InputError(f"{model.name}: the action {name} is of type {fluent.range} and cannot be {value!r}")


def play_policy(program: Program, policy: UserPolicy, seed: int, number: int) -> float:
    """The discounted return of round `number`, in which every policy and planner meets the same luck."""
    world, names = Simulator(program, grounded=False), GymNames(program.model)
    choose = getattr(policy, "sample_action", policy)
    if isinstance(policy, type) or not callable(choose):
        raise InputError(
            f"{policy!r} is no policy. Give a function of the state, or an object with sample_action"
        )
    if getattr(policy, "use_tensor_obs", False):
        raise InputError(f"{type(policy).__name__} wants vectorized states. Set its use_tensor_obs to False")
    if hasattr(policy, "reset"):
        policy.reset()

    def checked(state: State, steps: int) -> Action | None:
        if world.first_action(state) is None:
            return None
        given = choose(names.state_dict(state))
        action = names.action_from(given)
        if action is None or not world.is_legal(state, action):
            raise InputError(
                f"{world.model.name}: the action {dict(given)} is illegal in step "
                f"{world.model.horizon - steps + 1}. Check the preconditions and max-nondef-actions"
            )
        return action

    return play(world, checked, seed, number)
