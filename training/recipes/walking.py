"""A network that chooses again and again during a walk on a map. The labels name its agents, maps and goals."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.imaging.surroundings import Surroundings
from selector.scenario.problem_set import ProblemSet, draw_flags
from selector.scenario.scenario import Scenario
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.walking.legs import VEER_COUNT, LegRules
from selector.training.compact import CompactForward, calibrated, uncalibrated
from selector.training.learner import FitReport, Predictor, validation_of
from selector.training.model_file import StoredModel, Tensors, model_path, read_model
from selector.training.narrowing import narrowed
from selector.training.network_learner import DEFAULT_WIDTH, NetworkLearner
from selector.training.walking.policy import Policy
from selector.training.walking.predictor import WalkingPredictor
from selector.training.walking.rollouts import typical_inputs

_MOST_AGENTS = 5  # each costs a whole walk for every label
_VALIDATION_PROBLEMS = 1000
_FIRST = {"epochs": 10, "batch_size": 256, "learning_rate": 3e-3}
_FURTHER = {"epochs": 3, "batch_size": 256, "learning_rate": 5e-4}
# A new policy leans towards veering and soon takes over again, or it would never get better at it than its agents.
_FIRST_RULES = LegRules(agent_margin=0.3)
# An agent's label is a whole walk, so later an agent gets long legs, and is not lightly replaced.
_FURTHER_RULES = LegRules(shunning=1.5, agent_margin=0.3, switch_margin=0.5, agent_steps=256, agent_share=2.0)
_RULES_WITHOUT_VEERS = LegRules(switch_margin=0.15)
# For use, without veers and with them. Where there are several, the validation problems pick one.
_RULES_IN_USE = (
    [LegRules(switch_margin=margin, fallback_steps=3000) for margin in (0.08, 0.15, 0.25)],
    [
        _FURTHER_RULES._replace(
            agent_share=0.3, turns=100, last_decision=160, preferred_steps=50_000, caution=1.0
        )
    ],
)
_FIRST_WHOLE_WALKS, _FURTHER_WHOLE_WALKS = 6, 2  # veers are learned first, and then when to give them up


@dataclass(kw_only=True)
class Walking(NetworkLearner):
    states: int = 25_000
    """New ones in each epoch."""
    veers: bool = True
    start_from: str | None = None
    teacher: str | None = None
    """A walking model whose scores are labels, so that a smaller network can learn to walk as it does."""

    falls_back, steers = False, True

    def check(self) -> None:
        super().check()
        check_range("states", self.states, 2, 200_000)

    def load(self, stored: StoredModel, describer: ProblemSet) -> Predictor:
        return WalkingPredictor(stored.tensors, stored.architecture, stored.metadata["portfolio"])

    def fit(self, scenario: Scenario) -> Predictor:
        from selector.training.trainer import fit_module
        from selector.training.walking.walking_module import Sampling, WalkingModule

        if not isinstance((groups := scenario.problems.groups)[0], GridProblems):
            raise InputError("The walking recipe is for maps. Choose another --recipe.")
        if self.solver_budget == 1:
            raise InputError(
                "A budget of 1 leaves nothing for decisions in mid-walk. Raise it, or leave it out."
            )
        agents = _leg_agents(scenario, self.veers)
        source, teacher = _gate("--start-from", self.start_from), _gate("--teacher", self.teacher)
        given = source or teacher
        if given and self.image_size:
            raise InputError("--image-size comes with the model of --start-from or --teacher. Leave it out.")
        view = {"size": self.image_size} if self.image_size else {}
        renderer = Surroundings.of(given.architecture["view"] if given else view)
        width = self.width or (source.architecture["width"] if source else DEFAULT_WIDTH)
        if source and width > source.architecture["width"]:
            raise InputError("--width can't exceed that of the model of --start-from. Leave one out.")
        hyper = self._hyperparameters(**(_FURTHER if source else _FIRST))
        sampling = Sampling(self.states, self.veers, _FURTHER_WHOLE_WALKS if given else _FIRST_WHOLE_WALKS)
        weights = narrowed(_weights_from(source, agents, self.veers), width) if source else None
        rules_in_training = (
            (_FURTHER_RULES if given else _FIRST_RULES) if self.veers else _RULES_WITHOUT_VEERS
        )
        outputs = len(agents) + VEER_COUNT * self.veers

        def policy_of(tensors: Tensors, width: int = width) -> Policy:
            return Policy(
                CompactForward(tensors, renderer, width, outputs), renderer, agents, rules_in_training
            )

        def in_bytes(tensors: Tensors, width: int = width) -> Tensors:
            policy = policy_of(tensors, width)
            return calibrated(tensors, policy.forward, *typical_inputs(groups, policy, self.seed))

        architecture: dict[str, Any] = {"name": "compact", "width": width, "view": renderer.settings()}
        architecture |= {"agents": list(map(str, agents)), "veers": self.veers, "budget": self.solver_budget}
        identity = repr((architecture, sampling, [group.fingerprint for group in groups])).encode()
        identity += repr([gate and gate.metadata["checksum"] for gate in (source, teacher)]).encode()
        taught_by = None
        if teacher:
            _check_teacher(teacher, renderer, agents, self.veers)
            its_width = teacher.architecture["width"]
            taught_by = policy_of(
                in_bytes(_weights_from(teacher, agents, self.veers), its_width), its_width
            ).forward
        module = WalkingModule(
            policy_of, agents, renderer, groups, sampling, width, hyper, self.seed, weights, taught_by
        )
        tensors, losses = fit_module(
            module,
            self.progress,
            scratch=self.scratch,
            identity=identity,
            accelerator=self.accelerator,
        )
        tensors, validation, tried = in_bytes(tensors), validation_of(scenario), []
        checked = validation.take(draw_flags(len(validation), _VALIDATION_PROBLEMS, self.seed))
        for rules in _RULES_IN_USE[self.veers]:
            candidate = WalkingPredictor(
                tensors, architecture | {"temper": rules._asdict()}, scenario.solvers
            )
            tried.append((candidate, self._walked(candidate, checked)))
        predictor, own = min(tried, key=lambda pair: pair[1].mean())
        schedule = {
            "rounds": hyper.epochs,
            "states": self.states,
            "width": width,
            "batch_size": hyper.batch_size,
        }
        schedule |= {"learning_rate": hyper.learning_rate, **asdict(sampling), "seed": self.seed}
        schedule["device"] = module.trainer.strategy.root_device.type
        predictor.report = FitReport(
            {"losses_by_round": losses, "schedule": schedule},
            checked=checked,
            own_targets=own,
            forebears=[gate.metadata for gate in (source, teacher) if gate],
        )
        return predictor

    def _walked(self, predictor: Predictor, checked: Scenario) -> np.ndarray:
        measure, groups, values = checked.measure, checked.problems.groups, []
        for done, group in enumerate(groups):
            self.progress("Validating", done, len(groups))
            values.append(measure.values(group, [predictor.run(group, {})])[:, 0])
        return measure.losses(np.concatenate(values)) / (checked.scale or 1)


def _gate(option: str, name: str | None) -> StoredModel | None:
    if name is None:
        return None
    gate = read_model(model_path(name))
    if gate.metadata["recipe"] != "walking":
        raise InputError(f"{option} takes a model of the walking recipe, which {name} is not.")
    return gate


def _check_teacher(teacher: StoredModel, renderer: Surroundings, agents: list[Agent], veers: bool) -> None:
    if -1 in _outputs_of(teacher, agents, veers):
        raise InputError(
            "The model of --teacher doesn't score all the agents and veers that the new one chooses from. "
            f"Label just its agents: {', '.join(teacher.architecture['agents'])}"
            + ("." if teacher.architecture["veers"] else "; and add --no-veers.")
        )
    if Surroundings.of(teacher.architecture["view"]) != renderer:
        raise InputError("The models of --start-from and --teacher differ in image size. Leave one out.")


def _outputs_of(source: StoredModel, agents: list[Agent], veers: bool) -> list[int]:
    """Where the source has each output, or -1. An agent counts as the same under any `meet`."""
    described = source.architecture
    known = [replace(parse_agent(name), meet=None) for name in described["agents"]]
    rows = [known.index(x) if x in known else -1 for x in (replace(agent, meet=None) for agent in agents)]
    return rows + [len(known) + veer if described["veers"] else -1 for veer in range(VEER_COUNT * veers)]


def _weights_from(source: StoredModel, agents: list[Agent], veers: bool) -> Tensors:
    """Outputs that the source lacks start at zero."""
    rows = _outputs_of(source, agents, veers)
    outputs = {name: x for name, x in source.tensors.items() if name.startswith("head.3")}
    return uncalibrated(source.tensors) | {
        name: np.concatenate([x, np.zeros_like(x[:1])])[rows] for name, x in outputs.items()
    }


def _leg_agents(scenario: Scenario, veers: bool) -> list[Agent]:
    """The best agent that can take over in mid-walk, then those that add most to it, each with its mirror image."""
    known = {}
    for column, name in enumerate(scenario.solvers):
        try:
            known[parse_agent(name)] = scenario.targets[:, column]
        except InputError:  # someone's own agent, which can only be a rival
            continue
    able = sorted((agent for agent in known if agent.base == "lrta"), key=lambda agent: known[agent].mean())
    able = [agent for agent in able if agent.meet == able[0].meet]  # one search goes on through all legs
    if len(able) < (1 if veers else 2):
        raise InputError(
            "In mid-walk only lrta agents can take over, and too few are labelled. Label more of them."
        )
    chosen: list[Agent] = []
    pairs = [list(dict.fromkeys(x for x in (agent, agent.mirrored()) if x in known)) for agent in able]
    while pairs := [pair for pair in pairs if pair[0] not in chosen and len(chosen + pair) <= _MOST_AGENTS]:
        gains = [np.min([known[agent] for agent in chosen + pair], axis=0).mean() for pair in pairs]
        chosen += pairs[int(np.argmin(gains)) if chosen else 0]
    return chosen
