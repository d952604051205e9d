"""Rounds of walking and learning, so that the network is taught on the states that its own choices lead to."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from selector.common.errors import InputError
from selector.search.grid.problems import GridProblems
from selector.search.jit import THREADS
from selector.search.walking.legs import HEADINGS, VEER_COUNT, VEER_STEPS
from selector.training.base import Mirror
from selector.training.compact import CompactForward
from selector.training.model_file import Tensors
from selector.training.muon import Muon
from selector.training.networks import CompactAlexNet, has_bfloat16
from selector.training.walking.policy import Pilot
from selector.training.walking.rollouts import Lessons, joined, lessons_on

_ROUNDS_KEPT = 3
_PASSES = 2
_WARM_UP_STEPS = 40
_TRIED = 0.25  # the share of a whole walk's states from which every agent is tried


@dataclass(frozen=True)
class Course:
    rounds: int
    states: int  # new in each round
    width: int
    batch_size: int
    learning_rate: float
    veers: bool
    whole_walks: int  # on one map in so many, walks go on to their ends
    seed: int
    device: str = "cpu"


def device_for(accelerator: str) -> str:
    present = {"gpu": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    name = {"auto": "gpu" if present["gpu"] else "cpu", "cuda": "gpu"}.get(accelerator, accelerator)
    if not present.get(name):
        raise InputError(f"Check --accelerator: there is no {accelerator} here.")
    return "cuda" if name == "gpu" else name


def mirror_of(pilot: Pilot, veers: bool) -> Mirror | None:
    agents, lengths = list(pilot.agents), len(VEER_STEPS)
    if any(agent.mirrored() not in agents for agent in agents):
        return None
    turned = [-heading % HEADINGS * lengths + n for heading in range(HEADINGS) for n in range(lengths)]
    twins = [agents.index(agent.mirrored()) for agent in agents] + [len(agents) + x for x in turned] * veers
    return Mirror(twins=twins, signs=list(pilot.renderer.mirror_signs))


class School:
    """`pilot` needs no `forward` yet."""

    def __init__(self, pilot: Pilot, course: Course, weights: Tensors | None = None) -> None:
        torch.manual_seed(course.seed)
        self._pilot, self.course, self.done = pilot, course, 0
        self._outputs, self._taught = len(pilot.agents) + VEER_COUNT * course.veers, weights is not None
        shape, extras = pilot.renderer.image_shape, pilot.renderer.extra_count
        network = CompactAlexNet(shape, extras, self._outputs, course.width, mirror_of(pilot, course.veers))
        if weights is not None:
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        self.network = network.to(course.device).to(memory_format=torch.channels_last)
        self.optimizer = Muon(network, network.hidden_weights(), course.learning_rate, 0.05)
        self._rates = [group["lr"] for group in self.optimizer.param_groups]

    def state(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }

    def resume(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])

    @property
    def tensors(self) -> Tensors:
        self.network.tie(self.network.state_dict())  # the running statistics have no gradients to tie
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.network.state_dict().items()}

    @property
    def pilot(self) -> Pilot:
        forward = CompactForward(self.tensors, self._pilot.renderer, self.course.width, self._outputs)
        return replace(self._pilot, forward=forward)

    def rounds(self, groups: Sequence[GridProblems]) -> Iterator[tuple[float, float]]:
        """After each, the mean losses on veers and on agents."""
        kept: deque[Lessons] = deque(maxlen=_ROUNDS_KEPT)
        while self.done < self.course.rounds:
            kept.append(self._walk(groups))
            losses = self._learn(kept)
            self.done += 1
            yield losses

    def _walk(self, groups: Sequence[GridProblems]) -> Lessons:
        course, pilot = self.course, self.pilot
        parts: list[Lessons] = []
        guided = self.done == 0 and not self._taught
        # A map is drawn by the root of its problems, so that neither small maps nor large ones crowd out the rest.
        odds = np.sqrt([len(group) for group in groups])

        def lessons(number: int) -> Lessons:
            random = np.random.default_rng([course.seed, self.done, number])
            group = groups[random.choice(len(groups), p=odds / odds.sum())]
            # A guided walk says nothing of what the pilot would travel.
            whole = not course.veers or (number % course.whole_walks == 0 and not guided)
            tried = _TRIED * whole
            return lessons_on(group, pilot, random, guided=guided, tried=tried, veers=course.veers)

        with ThreadPoolExecutor(THREADS) as pool:
            pending = deque(pool.submit(lessons, number) for number in range(THREADS))
            while sum(len(part.images) for part in parts) < course.states:
                parts.append(pending.popleft().result())
                pending.append(pool.submit(lessons, len(parts) + THREADS - 1))
            pool.shutdown(cancel_futures=True)
        lessons_made = joined(parts)
        if not course.veers:
            return Lessons(*(array[~np.isnan(lessons_made.agents[:, 0])] for array in lessons_made))
        return lessons_made

    def _learn(self, kept: Sequence[Lessons]) -> tuple[float, float]:
        course, network, agents = self.course, self.network, len(self._pilot.agents)
        random, totals = np.random.default_rng([course.seed, self.done]), torch.zeros(2, device=course.device)
        steps, share = (
            max(_PASSES * len(kept[-1].images) // course.batch_size, 1),
            -(-course.batch_size // len(kept)),
        )
        orders = [np.resize(random.permutation(len(part.images)), (steps, share)) for part in kept]
        for step in range(steps):
            rate = 1 - (self.done + step / steps) / course.rounds
            rate *= min((self.done * steps + step + 1) / _WARM_UP_STEPS, 1)
            for group, full in zip(self.optimizer.param_groups, self._rates, strict=True):
                group["lr"] = full * rate
            picks = [
                Lessons(*(x[order[step]] for x in part)) for part, order in zip(kept, orders, strict=True)
            ]
            images, extras, odds, travel = (torch.from_numpy(x).to(course.device) for x in joined(picks))
            with torch.autocast("cpu", enabled=course.device == "cpu" and has_bfloat16(on_gpu=False)):
                scores, tried = network(images, extras).float(), ~travel.isnan()
            errors = (scores[:, :agents] - travel.nan_to_num()) * tried
            # What all agents share is mostly the luck of the pilot's own walk, so it counts for less.
            shared = errors.mean(dim=1, keepdim=True)
            on_agents = ((errors - shared).square() + shared.square() / 2).sum() / tried.sum().clamp(
                min=agents * 8
            )
            on_veers = (
                functional.cross_entropy(scores[:, agents:], odds)
                if course.veers
                else torch.zeros_like(on_agents)
            )
            (on_veers + on_agents).backward()
            network.tie({name: weights.grad for name, weights in network.named_parameters()})
            self.optimizer.step()
            self.optimizer.zero_grad()
            totals += torch.stack([on_veers, on_agents]).detach()
        on_veers, on_agents = (totals / steps).tolist()
        return on_veers, on_agents
