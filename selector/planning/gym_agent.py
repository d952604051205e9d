"""The planner as a pyRDDLGym agent."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from pyRDDLGym.core.policy import BaseAgent

from selector.common.errors import InputError
from selector.common.wording import quantity
from selector.models.model import ModelLike
from selector.planning.preparing import OnStage, run_probe, set_up
from selector.search.rddl.problem import problem_in_tree
from selector.search.thts.policies import GymNames
from selector.search.thts.tensors import GymTensors


class PlanningAgent(BaseAgent):
    """A pyRDDLGym agent, built from an environment, its `model`, or what `plan` takes. The options are `plan`'s.

    `rounds` is how many episodes it will play, whose budget a probe shares.
    It is `vectorized` if its environment is. It counts the steps itself, so call `reset` before each episode, as
    `evaluate` does.
    """

    def __init__(
        self,
        domain: Any,
        instance: str | int | os.PathLike[str] | None = None,
        *,
        actions: str = "auto",
        model: ModelLike | None = None,
        preset: str | None = None,
        rounds: int = 1,
        probe: bool = True,
        seconds: float | None = None,
        trials: int | None = None,
        seed: int = 0,
        vectorized: bool | None = None,
        on_stage: OnStage | None = None,
        **ingredients: Any,
    ) -> None:
        source = getattr(domain, "unwrapped", domain)
        if not isinstance(source, str | os.PathLike):
            tree = getattr(getattr(source, "model", source), "ast", None)
            if tree is None or instance is not None:
                raise InputError(
                    "give a pyRDDLGym environment or its model alone, or a domain and an instance"
                )
            domain = partial(problem_in_tree, tree, source.horizon)
        player = set_up(
            domain, instance, actions, model, preset, seconds, trials, seed, ingredients, on_stage
        )
        if probe:
            run_probe(player, rounds, on_stage)
        self._planner, self._budget = player.planner, player.budget
        self.use_tensor_obs = getattr(source, "vectorized", False) if vectorized is None else vectorized
        self._names = (GymTensors if self.use_tensor_obs else GymNames)(self._planner.model)
        self.reset()

    def reset(self) -> None:
        self._steps = self._planner.model.horizon

    def sample_action(self, state: Mapping[str, Any]) -> dict[str, Any]:
        model = self._planner.model
        if self._steps == 0:
            raise InputError(
                f"{model.name} ends after {quantity(model.horizon, 'step')}: call reset() between episodes"
            )
        values = self._names.state_from(state)
        decision = self._planner.decide(values, self._steps, self._budget)
        if decision is None:
            raise InputError(f"this state of {model.name} is terminal or has no legal action")
        self._steps -= 1
        return self._names.action_dict(decision.action)
