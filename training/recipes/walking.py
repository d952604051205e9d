"""A network that chooses again and again during a walk on a map. The labels name its agents, maps and goals."""

import hashlib
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from selector.common.errors import InputError
from selector.imaging.surroundings import Surroundings
from selector.search.grid.problems import GridProblems
from selector.search.realtime.agent import Agent, parse_agent
from selector.search.walking.legs import VEER_COUNT, LegRules
from selector.training.base import Describer, Examples, draw_flags
from selector.training.learner import Fitted, Task
from selector.training.model_file import StoredModel, Tensors, model_path, read_model
from selector.training.recipes.settings import WalkingSettings
from selector.training.walking.policy import Pilot
from selector.training.walking.predictor import WalkingScorer

if TYPE_CHECKING:
    from selector.training.walking.walking_module import Course

_MOST_AGENTS = 5  # each costs a whole walk for every label
_VALIDATION_PROBLEMS = 1000
_ROUNDS, _WIDTH, _BATCH_SIZE, _LEARNING_RATE = 10, 64, 256, 3e-3
_FURTHER_ROUNDS, _FURTHER_RATE = 3, 5e-4
# A new pilot leans towards veering and soon takes over again, or it would never get better at it than its agents.
_FIRST_TEMPER = LegRules(agent_margin=0.3)
# An agent's label is a whole walk, so later an agent gets long legs, and is not lightly replaced.
_FURTHER_TEMPER = LegRules(
    shunning=1.5, agent_margin=0.3, switch_margin=0.5, agent_steps=256, agent_share=2.0
)
# For use, without veers and with them. Where there are several, the validation problems pick one.
_TEMPERS = (
    [LegRules(switch_margin=margin) for margin in (0.0, 0.03, 0.1)],
    [_FURTHER_TEMPER._replace(agent_margin=0.4, agent_share=0.3, turns=100, preferred_steps=50_000)],
)
_FIRST_WHOLE_WALKS, _FURTHER_WHOLE_WALKS = 6, 2  # veers are learned first, and then when to give them up


def load(stored: StoredModel, describer: Describer) -> WalkingScorer:
    return WalkingScorer(stored)


def fit(task: Task) -> Fitted:
    from selector.training.walking.walking_module import Course, device_for

    options = task.options
    if not isinstance(task.fit.groups[0], GridProblems):
        raise InputError("The walking recipe is for maps. Choose another --recipe.")
    agents, source = _leg_agents(task), _source(options)
    view = {"size": options.image_size} if options.image_size else {}
    renderer = Surroundings.of(source.metadata["architecture"]["view"] if source else view)
    course = Course(
        rounds=options.epochs or (_FURTHER_ROUNDS if source else _ROUNDS),
        states=options.states,
        width=source.metadata["architecture"]["width"] if source else options.width or _WIDTH,
        batch_size=options.batch_size or _BATCH_SIZE,
        learning_rate=options.learning_rate or (_FURTHER_RATE if source else _LEARNING_RATE),
        veers=options.veers,
        whole_walks=_FURTHER_WHOLE_WALKS if source else _FIRST_WHOLE_WALKS,
        seed=options.seed,
        device=device_for(options.accelerator),
    )
    weights = _weights_from(source, agents, course.veers) if source else None
    pilot = Pilot(_untrained, renderer, agents, _FURTHER_TEMPER if source and course.veers else _FIRST_TEMPER)
    tensors, losses = _trained(task, pilot, course, weights)
    architecture = {
        "name": "compact",
        "width": course.width,
        "view": renderer.settings(),
        "agents": [str(agent) for agent in agents],
        "veers": course.veers,
    }
    checked = task.validation.of_problems(
        draw_flags(len(task.validation), _VALIDATION_PROBLEMS, options.seed)
    )
    tried = []
    for temper in _TEMPERS[course.veers]:
        tempered = architecture | {"temper": temper._asdict()}
        scorer = WalkingScorer(StoredModel({"architecture": tempered, "portfolio": task.solvers}, tensors))
        tried.append((tempered, _validated(task, scorer, checked)))
    architecture, own = min(tried, key=lambda pair: pair[1].mean())
    scores = np.concatenate([scorer(group) for group in checked.groups])
    figures = {"losses_by_round": losses, "schedule": asdict(course)}
    return Fitted(architecture, tensors, checked, scores, figures=figures, own_losses=own)


def _untrained(images: np.ndarray, extras: np.ndarray) -> np.ndarray:
    raise RuntimeError("the school gives a pilot its network")


def _source(options: WalkingSettings) -> StoredModel | None:
    if options.start_from is None:
        return None
    source = read_model(model_path(options.start_from))
    if source.metadata["recipe"] != "walking":
        raise InputError(
            f"--start-from takes a model of the walking recipe, which {options.start_from} is not."
        )
    if options.width or options.image_size:
        raise InputError("--width and --image-size come with the model of --start-from. Leave them out.")
    return source


def _weights_from(source: StoredModel, agents: list[Agent], veers: bool) -> Tensors:
    """Outputs that the source lacks start at zero. An agent counts as the same under any `meet`."""
    described = source.metadata["architecture"]
    known = [replace(parse_agent(name), meet=None) for name in described["agents"]]
    rows = [known.index(x) if x in known else -1 for x in (replace(agent, meet=None) for agent in agents)]
    rows += [len(known) + veer if described["veers"] else -1 for veer in range(VEER_COUNT * veers)]
    outputs = {name: x for name, x in source.tensors.items() if name.startswith("head.3")}
    return source.tensors | {
        name: np.concatenate([x, np.zeros_like(x[:1])])[rows] for name, x in outputs.items()
    }


def _leg_agents(task: Task) -> list[Agent]:
    """The best agent that can take over in mid-walk, then those that add most to it, each with its mirror image."""
    known = {}
    for column, name in enumerate(task.solvers):
        try:
            known[parse_agent(name)] = task.fit.losses[:, column]
        except InputError:  # someone's own agent, which can only be a rival
            continue
    able = sorted((agent for agent in known if agent.base == "lrta"), key=lambda agent: known[agent].mean())
    able = [agent for agent in able if agent.meet == able[0].meet]  # one search goes on through all legs
    if len(able) < (1 if task.options.veers else 2):
        raise InputError(
            "In mid-walk only lrta agents can take over, and too few are labelled. Label more of them."
        )
    chosen: list[Agent] = []
    pairs = [list(dict.fromkeys(x for x in (agent, agent.mirrored()) if x in known)) for agent in able]
    while pairs := [pair for pair in pairs if pair[0] not in chosen and len(chosen + pair) <= _MOST_AGENTS]:
        gains = [np.min([known[agent] for agent in chosen + pair], axis=0).mean() for pair in pairs]
        chosen += pairs[int(np.argmin(gains)) if chosen else 0]
    return chosen


def _trained(
    task: Task, pilot: Pilot, course: "Course", weights: Tensors | None
) -> tuple[Tensors, list[list[float]]]:
    from selector.training import resuming
    from selector.training.walking.walking_module import School

    identity = repr((pilot.renderer, list(map(str, pilot.agents)), replace(course, device=""))).encode()
    identity += "".join(group.fingerprint for group in task.fit.groups).encode()
    identity += b"".join(array.tobytes() for _, array in sorted((weights or {}).items()))
    path = task.scratch / f"{hashlib.sha256(identity).hexdigest()[:16]}.ckpt"
    school, losses = School(pilot, course, weights), []
    if resuming.can_resume(path):
        school.resume(state := resuming.load(path))
        losses = state["losses"]
    task.progress("Training", school.done, course.rounds)
    for loss in school.rounds(task.fit.groups):
        if not np.isfinite(loss).all():
            raise InputError("Training diverged. Lower --learning-rate.")
        losses.append(list(loss))
        task.scratch.mkdir(exist_ok=True)
        resuming.save(school.state() | {"losses": losses}, path)
        task.progress("Training", school.done, course.rounds)
    return school.tensors, losses


def _validated(task: Task, scorer: WalkingScorer, checked: Examples) -> np.ndarray:
    assert task.losses_of is not None
    losses = []
    for done, group in enumerate(checked.groups):
        task.progress("Validating", done, len(checked.groups))
        losses.append(task.losses_of(group, scorer.run(group, {})))
    return np.concatenate(losses)
