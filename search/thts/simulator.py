"""A model's legal actions and transitions, from Python."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from selector.common.errors import InputError
from selector.search.rddl.program import Program
from selector.search.thts import kernels
from selector.search.thts.actions import make_actions
from selector.search.thts.machine import Fault, make_machine, noise_from
from selector.search.thts.settings import MAX_LISTED

MAX_GROUNDED = 2048  # beyond this, filtering all actions is slower than finding the legal ones

State: TypeAlias = tuple[int, ...]  # a value for each of the model's fluents
Action: TypeAlias = tuple[int, ...]  # positions in the model's atoms, ascending


class TooManyActions(InputError):
    """A state's actions can't be listed, so only the dynamic tree can search it."""


def atoms_in(words: np.ndarray) -> Action:
    bits = np.unpackbits(words.astype("<i8").view(np.uint8), bitorder="little")
    return tuple(np.flatnonzero(bits).tolist())


class Simulator:
    def __init__(
        self,
        program: Program,
        seed: np.random.SeedSequence | None = None,
        *,
        variables: list[list[int]] | None = None,
        grounded: bool = True,
    ) -> None:
        """With `grounded`, a model with few actions has them listed once, and filtered in each state."""
        self.program, self.model = program, program.model
        self.variables = program.constraints.variables() if variables is None else variables
        self.machine = machine = make_machine(program, seed or np.random.SeedSequence(0))
        self.actions = make_actions(program, machine, self.variables, MAX_GROUNDED)
        self._query = kernels.Query(
            actions=self.actions,
            state=np.zeros(machine.width, np.int64),
            action=np.zeros(machine.words, np.int64),
            successor=np.zeros(4 * machine.width, np.int64),
            listed=np.empty(MAX_LISTED * machine.words, np.int64),
        )
        if grounded:
            self._ground()

    def _ground(self) -> None:
        actions = self.actions
        checks, actions.limits, actions.others = (actions.limits, actions.others), 0, 0
        count = int(kernels.ask(self._query, kernels.COUNT, MAX_GROUNDED))
        actions.limits, actions.others = checks
        if count <= MAX_GROUNDED and not self.machine.fault:
            actions.grounded[:] = self._query.listed[: len(actions.grounded)]
            actions.grounded_count = count
        self.machine.fault = Fault.NONE

    def _ask(self, question: int, state: Sequence[int], number: int = 0) -> float:
        self._query.state[: len(state)] = state
        answer = kernels.ask(self._query, question, number)
        self.raise_fault()
        return answer

    def raise_fault(self) -> None:
        """Turn what a kernel found wrong with the model into an error. Being full is not one."""
        fault, self.machine.fault = self.machine.fault, Fault.NONE
        model = self.model
        if fault == Fault.TOO_MANY_ACTIONS:
            raise too_many_actions(model.name)
        if fault == Fault.HARD_CONSTRAINTS:
            raise InputError(f"{model.name}: finding a legal action takes too long. Simplify the constraints")
        if fault == Fault.BAD_STEP:
            raise InputError(model.faults[self.machine.failed_check][1])
        if fault == Fault.BAD_REWARD:
            raise InputError(f"{model.name}: the reward is not finite in some state. Check its divisions")
        if fault == Fault.BAD_PROBABILITY:
            fluent = [*model.fluents, *(draw.fluent for draw in model.draws)][self.machine.faulty_fluent]
            message = f"in some state the probabilities of {fluent} are negative or do not add up to 1"
            raise InputError(f"{model.name}: {message}. Check its cpf")

    def reseed(self, seed: np.random.SeedSequence) -> None:
        self.machine.noise = noise_from(seed)

    def first_action(self, state: State) -> Action | None:
        """Doing nothing where that is legal. None if the state is terminal or has no legal action."""
        return atoms_in(self.actions.action) if self._ask(kernels.FIRST, state) else None

    def random_action(self, state: State) -> Action | None:
        return atoms_in(self.actions.action) if self._ask(kernels.RANDOM, state) else None

    def count_actions(self, state: State, limit: int = MAX_LISTED) -> int:
        """The number of legal actions, or `limit` + 1 if there are more."""
        return int(self._ask(kernels.COUNT, state, min(limit, MAX_LISTED)))

    def legal_actions(self, state: State) -> list[Action]:
        count = self.count_actions(state)
        if count > MAX_LISTED:
            raise too_many_actions(self.model.name)
        return [atoms_in(words) for words in self._query.listed.reshape(MAX_LISTED, -1)[:count]]

    def wander(self, steps: int) -> Iterator[State]:
        """The states of a random walk, which starts again whenever a round ends."""
        state = self.model.initial
        for step in range(1, steps + 1):
            yield state
            action = self.random_action(state) if step % self.model.horizon else None
            state = self.model.initial if action is None else self.step(state, action)[0]

    def locked_reward(self, state: State, steps: int) -> float:
        """The reward in each of the next steps if the state is a reward lock, or else NaN."""
        return self._ask(kernels.LOCK, state, steps)

    def _hold(self, action: Action) -> None:
        bits = np.zeros(64 * self.machine.words, np.uint8)
        bits[list(action)] = 1
        self._query.action[:] = np.packbits(bits, bitorder="little").view("<i8")

    def is_legal(self, state: State, action: Action) -> bool:
        self._hold(action)
        variables = set(self.actions.variable_of[list(action)].tolist())
        return len(variables) == len(action) and bool(self._ask(kernels.LEGAL, state))

    def step(self, state: State, action: Action) -> tuple[State, float]:
        """A random successor, and the reward. The action is taken to be legal."""
        self._hold(action)
        reward = self._ask(kernels.STEP, state)
        return tuple(self._query.successor[: len(state)].tolist()), reward


def too_many_actions(name: str) -> TooManyActions:
    return TooManyActions(
        f"{name} has a state with over {MAX_LISTED:,} legal actions, too many to list. "
        "Use --actions factored, with --tree auto or dynamic"
    )
