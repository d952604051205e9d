"""Epochs of walking and then learning, so that the network is taught on the states that its own choices lead to."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader

from selector.common.errors import InputError
from selector.imaging.surroundings import Surroundings
from selector.scenario.problem_set import Mirror
from selector.search.grid.problems import GridProblems
from selector.search.jit import THREADS
from selector.search.realtime.agent import Agent
from selector.search.walking.legs import VEER_COUNT, VEER_STEPS
from selector.search.walking.veering import HEADINGS
from selector.training.compact import CompactForward
from selector.training.model_file import Tensors
from selector.training.module import Hyperparameters, NetworkModule
from selector.training.networks import CompactAlexNet
from selector.training.trainer import DIVERGED
from selector.training.walking.policy import Policy
from selector.training.walking.rollouts import Samples, drawn_group, joined_samples, samples_on

_EPOCHS_KEPT = 3
_PASSES = 2
_WARM_UP_STEPS = 40
_TAUGHT_AGENTS_WEIGHT = 3.0  # a teacher's labels have no luck in them


@dataclass(frozen=True)
class Sampling:
    states: int  # new in each epoch
    veers: bool
    whole_walks: int  # on one map in so many, walks go on to their ends


def mirror_of(agents: Sequence[Agent], renderer: Surroundings, veers: bool) -> Mirror | None:
    lengths = len(VEER_STEPS)
    if any(agent.mirrored() not in agents for agent in agents):
        return None
    turned = [-heading % HEADINGS * lengths + n for heading in range(HEADINGS) for n in range(lengths)]
    twins = [agents.index(agent.mirrored()) for agent in agents] + [len(agents) + x for x in turned] * veers
    return Mirror(twins=twins, signs=list(renderer.mirror_signs))


class WalkingModule(NetworkModule):
    """`policy_of` gives the policy of some weights. The history has each epoch's mean losses on veers and on agents."""

    new_data_each_epoch = True

    def __init__(
        self,
        policy_of: Callable[[Tensors], Policy],
        agents: Sequence[Agent],
        renderer: Surroundings,
        groups: Sequence[GridProblems],
        sampling: Sampling,
        width: int,
        hyper: Hyperparameters,
        seed: int,
        weights: Tensors | None,
        teacher: CompactForward | None,
    ) -> None:
        torch.manual_seed(seed)
        outputs, mirror = (
            len(agents) + VEER_COUNT * sampling.veers,
            mirror_of(agents, renderer, sampling.veers),
        )
        network = CompactAlexNet(renderer.image_shape, renderer.extra_count, outputs, width, mirror)
        if weights is not None:
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        super().__init__(network.to(memory_format=torch.channels_last), hyper, seed)
        self._policy_of, self._groups, self._sampling, self._teacher = policy_of, groups, sampling, teacher
        self._trained = weights is not None
        self._kept: deque[Samples] = deque(maxlen=_EPOCHS_KEPT)
        self._losses: list[torch.Tensor] = []

    def rate(self, epoch: int, batch: int, batches: int) -> float:
        decay = 1 - (epoch + batch / batches) / self.hyper.epochs
        return decay * min((epoch * batches + batch + 1) / _WARM_UP_STEPS, 1)

    def train_dataloader(self) -> DataLoader:
        kept, size = self._kept, self.hyper.batch_size
        kept.append(self._walk(epoch := len(self.history)))
        random = np.random.default_rng([self.seed, epoch])
        steps, share = max(_PASSES * len(kept[-1].images) // size, 1), -(-size // len(kept))
        orders = [np.resize(random.permutation(len(part.images)), (steps, share)) for part in kept]

        def batch(step: Any) -> list[torch.Tensor]:
            picks = [
                Samples(*(x[order[step]] for x in part)) for part, order in zip(kept, orders, strict=True)
            ]
            return list(map(torch.from_numpy, joined_samples(picks)))

        return DataLoader(range(steps), batch_size=None, collate_fn=batch)  # type: ignore[arg-type]

    def _walk(self, epoch: int) -> Samples:
        sampling, groups, parts = self._sampling, self._groups, list[Samples]()
        tensors = {name: tensor.cpu().numpy() for name, tensor in self.weights().items()}
        policy, guided = self._policy_of(tensors), epoch == 0 and not (self._trained and sampling.veers)

        def samples(number: int) -> Samples:
            random = np.random.default_rng([self.seed, epoch, number])
            group, teacher = drawn_group(groups, random), self._teacher
            # A guided walk says nothing of what the policy would travel.
            long = not sampling.veers or (number % sampling.whole_walks == 0 and not guided)
            how = {"guided": guided, "long": long, "tries": long and not teacher, "veers": sampling.veers}
            return samples_on(group, policy, random, teacher=teacher, **how)

        with ThreadPoolExecutor(THREADS) as pool:
            pending = deque(pool.submit(samples, number) for number in range(THREADS))
            while sum(len(part.images) for part in parts) < sampling.states:
                parts.append(pending.popleft().result())
                pending.append(pool.submit(samples, len(parts) + THREADS - 1))
            pool.shutdown(cancel_futures=True)
        made = joined_samples(parts)
        return made if sampling.veers else Samples(*(array[~np.isnan(made.agents[:, 0])] for array in made))

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        (images, extras, odds, travel), agents = batch, batch[3].shape[1]
        scores, tried = self.network(images, extras).float(), ~travel.isnan()
        errors = (scores[:, :agents] - travel.nan_to_num()) * tried
        # What all agents share is mostly the luck of the policy's own walk, so it counts for less.
        shared = errors.mean(dim=1, keepdim=True)
        on_agents = ((errors - shared).square() + shared.square() / 2).sum() / tried.sum().clamp(
            min=agents * 8
        )
        on_veers = torch.zeros_like(on_agents)
        if self._sampling.veers:
            on_veers = functional.cross_entropy(scores[:, agents:], odds)
        self._losses.append(torch.stack([on_veers, on_agents]).detach())
        return on_veers + on_agents * (_TAUGHT_AGENTS_WEIGHT if self._teacher else 1.0)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        if self.trainer.is_last_batch:  # before the epoch is saved
            self.history.append((sum(self._losses) / torch.tensor(len(self._losses))).tolist())
            self._losses.clear()
            if not np.isfinite(self.history[-1]).all():
                raise InputError(DIVERGED)
