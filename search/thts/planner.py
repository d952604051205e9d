"""The planner: one search for each decision, within a budget of seconds or trials."""

import math
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace

import numpy as np

from selector.common.errors import InputError
from selector.search.rddl.program import Program
from selector.search.thts import hash_table as table
from selector.search.thts import kernels
from selector.search.thts.action_cache import make_action_cache
from selector.search.thts.configuration import name_of
from selector.search.thts.heuristics import make_heuristic
from selector.search.thts.machine import Fault
from selector.search.thts.potentials import sample_size
from selector.search.thts.settings import CHOICES, MAX_LISTED, Settings
from selector.search.thts.simulator import Action, Simulator, State, atoms_in, too_many_actions
from selector.search.thts.tree import NODE, STEP, TABULATED_VISITS, Search

MOST_LISTED_BY_AUTO = 512
MOST_ACTIONS_FOR_IDS = 64
PROBED_STATES = 100
MAX_TRIALS = 10**9  # visits are counted in 32 bits
INSTRUCTIONS_BETWEEN_PAUSES = 300_000  # to look at the clock and let Ctrl-C through
LOCK_CREDIT = 64


@dataclass(frozen=True, kw_only=True)
class Budget:
    """For one decision. With trials, the result does not depend on the machine's speed."""

    seconds: float | None = None
    trials: int | None = None
    cpu_time: bool = False  # count only this thread's seconds, which keeps comparisons fair on a busy machine

    def __post_init__(self) -> None:
        if (self.seconds is None) == (self.trials is None):
            raise InputError("give either seconds or trials, not both")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise InputError(f"seconds must be above 0, not {self.seconds}")
        if self.trials is not None and not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"trials must be from 1 to {MAX_TRIALS:,}, not {self.trials}")

    def clock(self) -> float:
        return time.thread_time() if self.cpu_time else time.perf_counter()

    def scaled(self, factor: float) -> "Budget":
        if self.trials is not None:
            return replace(self, trials=max(int(self.trials * factor), 1))
        return replace(self, seconds=(self.seconds or 0) * factor)


@dataclass(frozen=True, kw_only=True)
class Decision:
    action: Action
    value: float  # of the state; NaN if nothing was searched
    solved: bool = False
    trials: int = 0
    nodes: int = 0
    seconds: float = 0.0
    locked: bool = False
    forced: bool = False  # only one action was legal
    full: bool = False  # the memory cap ended the search
    explorations: int = 0  # trials that left the root by an action other than the best
    heuristic_runs: int = 0
    heuristic_depths: int = 0  # summed over those runs


def has_concurrency(program: Program, limit: int) -> bool:
    """Whether atoms combine, and into over `limit` legal actions somewhere along a random walk."""
    simulator = Simulator(program)
    counts = (simulator.count_actions(state, limit) for state in simulator.wander(PROBED_STATES))
    return len(simulator.variables) > 1 and any(count > limit for count in counts)


class Planner:
    """Its caches last from one decision, and one round, to the next. Use one planner in one thread."""

    def __init__(self, program: Program, settings: Settings, seed: np.random.SeedSequence) -> None:
        self.solver = name_of(replace(settings, memory=Settings.memory))
        if settings.heuristic == "auto":
            wide = has_concurrency(program, MOST_ACTIONS_FOR_IDS)
            settings = replace(settings, heuristic="mean-field" if wide else "ids")
        self.model, self.settings = program.model, settings
        factored = settings.actions == "factored"
        tree = settings.tree if factored else "auto" if settings.most_listed else "grounded"
        binary = factored and settings.variables == "binary"
        self.simulator = simulator = Simulator(
            program,
            seed,
            variables=[[atom] for atom in range(len(self.model.atoms))] if binary else None,
            grounded=tree != "dynamic",
        )
        if tree == "grounded" and simulator.count_actions(self.model.initial) > MAX_LISTED:
            raise too_many_actions(self.model.name)
        most_listed = {"grounded": MAX_LISTED, "auto": MOST_LISTED_BY_AUTO, "dynamic": 0}[tree]
        most_listed = settings.most_listed or most_listed
        machine, actions, size = simulator.machine, simulator.actions, settings.memory * 2**20
        widest = max(most_listed, sample_size(actions))
        heuristic = make_heuristic(program, actions, settings, widest, size // 16)
        action_cache = make_action_cache(
            heuristic, most_listed=most_listed, may_fit=tree != "grounded", factored=factored, size=size // 4
        )
        capacity = size * 5 // 8 // NODE.itemsize
        longest_path = (self.model.horizon + 1) * (actions.variables + len(machine.targets) + 3)
        can_solve = settings.backup.endswith("bellman")
        self.search = Search(
            machine=machine,
            actions=actions,
            heuristic=heuristic,
            action_cache=action_cache,
            solved=table.make_table(size // 16),
            selection=settings.position("selection"),
            outcomes=settings.position("outcomes") if can_solve else CHOICES["outcomes"].index("plain"),
            backup=settings.position("backup"),
            initializer=settings.position("initializer"),
            recommendation=settings.position("recommendation"),
            gradual=settings.initializer != "expand",
            shares_luck=settings.luck == "shared",
            exploration=settings.exploration,
            weight=settings.heuristic_weight,
            initial_visits=settings.initial_visits,
            new_nodes=settings.new_nodes or self.model.horizon,
            reward_is_certain=program.reward_is_certain(),
            nodes=np.zeros(capacity, NODE),
            capacity=capacity,
            root_state=np.zeros(machine.width, np.int64),
            states=np.zeros(2 * machine.width, np.int64),
            path=np.zeros(min(longest_path, capacity) + 1, STEP),
            ties=np.zeros(widest + 1, np.int64),
            boxes=np.zeros(4 * machine.width, np.int64),
            spreads=np.maximum(np.arange(TABULATED_VISITS), 1) ** -0.5,
        )
        self._effort = 1 + INSTRUCTIONS_BETWEEN_PAUSES // (program.step_size + 100)
        kernels.search_on(self.search, 0, 1)  # compile or load now, not on the first decision's time

    def decide(
        self, state: State, steps: int, budget: Budget, stop: threading.Event | None = None
    ) -> Decision | None:
        """What to do with `steps` to go; None if the state is terminal or has no legal action.

        Setting `stop` raises CancelledError.
        """
        clock = budget.clock
        started, simulator = clock(), self.simulator
        fallback = simulator.first_action(state)
        if fallback is None:
            return None
        locked = simulator.locked_reward(state, steps)
        if not math.isnan(locked):
            value = locked * float(simulator.machine.spans[steps])
            return Decision(action=fallback, value=value, solved=True, locked=True)
        forced = simulator.count_actions(state, 1) == 1
        if forced and steps < self.model.horizon:  # the first step is searched anyway, for its value
            return Decision(action=fallback, value=math.nan, forced=True)

        search, heuristic = self.search, self.search.heuristic
        deepest = min(steps, self.settings.depth or steps)
        self._start(state, min(deepest, self.settings.first_depth or deepest))
        trials, seconds = budget.trials or MAX_TRIALS, budget.seconds or math.inf
        while True:
            if stop is not None and stop.is_set():
                raise CancelledError
            kernels.search_on(search, trials, self._effort)
            solved, spent = (
                search.nodes[0]["solved"],
                max(search.trials / trials, (clock() - started) / seconds),
            )
            if (
                solved and search.steps < deepest and spent < 0.5
            ):  # later, the deeper search would be the poorer
                self._plant(min(deepest, 2 * search.steps))
            elif solved or spent >= 1 or search.machine.fault:
                break
        full = search.machine.fault == Fault.FULL
        simulator.raise_fault()
        chosen = kernels.search_on(search, 0, 0)
        words = search.action_cache.words[search.nodes[chosen]["record"] :][: search.machine.words]
        return Decision(
            action=atoms_in(words) if chosen else fallback,
            value=float(search.nodes[0]["value"]) if chosen else math.nan,
            solved=bool(search.nodes[0]["solved"]) and search.steps == steps,
            trials=search.trials,
            nodes=search.size,
            seconds=clock() - started,
            forced=forced,
            full=full,
            explorations=search.explorations,
            heuristic_runs=heuristic.runs,
            heuristic_depths=heuristic.depths,
        )

    def _start(self, state: State, steps: int) -> None:
        search = self.search
        search.root_state[: len(state)] = state
        search.trials = search.explorations = search.heuristic.runs = search.heuristic.depths = 0
        self._plant(steps)

    def _plant(self, steps: int) -> None:
        """A new tree for the same state."""
        search, action_cache = self.search, self.search.action_cache
        if action_cache.used > action_cache.size // 2:
            table.clear(action_cache.index)
            action_cache.used = 0
        action_cache.free_until = action_cache.size
        search.nodes[:1], search.luck = 0, search.machine.noise
        search.size, search.steps, search.lock_credit = 1, steps, LOCK_CREDIT
