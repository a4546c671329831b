"""MSABERT, or one of the networks that it is compared with."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from msabert.notices import advance
from msabert.pipeline.models.data.corpus import Inputs
from msabert.pipeline.models.members.kernel import Landmarks
from msabert.pipeline.models.members.member import Member, Tensors, Training, under
from msabert.pipeline.models.parts.body import Body, Reading
from msabert.pipeline.models.solvers.network import Trainer, run_epochs
from msabert.settings.training import TRAITS
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import RunConfig

CENTRE_PATENTS = 1024
DROPOUT_DRAWS = 24
LEAST_DROPOUT = 0.1


@dataclass(frozen=True)
class Network(Member):
    name, needs = "network", frozenset({"rows"})

    body: Body
    others: tuple[Body, ...] = ()
    """With `--networks`: the bodies of further seeds. The output layer reads them all, and averages."""

    @classmethod
    def wanted(cls, training: Training) -> bool:
        return TRAITS[training.corpus.model].embeds

    @classmethod
    def fit_all(cls, trainings: Sequence[Training], checkpoint: Checkpoint | None) -> list[Self]:
        """The tasks share one body."""
        assert checkpoint
        count = trainings[0].recipe.networks
        places = [
            replace(checkpoint, name=checkpoint.name + (f"-{n}" if n else "")) for n in range(count)
        ]
        seeds = [cls._fit_one(trainings, place, n) for n, place in enumerate(places)]
        return [cls._averaged(networks) for networks in zip(*seeds, strict=True)]

    @classmethod
    def _averaged(cls, networks: Sequence[Self]) -> Self:
        first, readouts = networks[0], [network.readout for network in networks]
        readout = replace(
            first.readout,
            weight=np.vstack([each.weight for each in readouts]) / len(networks),
            bias=np.mean([each.bias for each in readouts], 0),
        )
        return cls(readout, first.tuning, first.body, tuple(other.body for other in networks[1:]))

    @classmethod
    def _fit_one(cls, trainings: Sequence[Training], checkpoint: Checkpoint, number: int) -> list[Self]:
        first, recipe = trainings[0], trainings[0].recipe
        if earlier := first.tunings.get(cls.name):
            recipe = recipe.model_copy(update={"epochs": earlier.best_epoch, "patience": 0})
        seed = first.seed + number * 2**32  # No other run's.
        trainer = Trainer(first.corpus, recipe, [each.targets for each in trainings], seed)
        progress = run_epochs(trainer, [each.problem for each in trainings], checkpoint)
        advance(first.recipe.epochs - recipe.epochs)
        return [cls(readout, progress, trainer.result.body) for readout in trainer.result.readouts()]

    @classmethod
    def linear_features(cls, training: Training) -> Callable[[np.ndarray], np.ndarray]:
        landmarks = Landmarks.at(training.corpus.means(training.problem.sample(CENTRE_PATENTS)))
        return partial(training.corpus.means, reduce=landmarks.directions)

    def features(self, inputs: Inputs) -> np.ndarray:
        return np.hstack([inputs.read_by(body).features for body in self.bodies])

    @property
    def bodies(self) -> tuple[Body, ...]:
        return self.body, *self.others

    def draws(self, reading: Reading) -> Iterator[np.ndarray]:
        """The first body's outputs under dropout. All patents get the same masks."""
        rate, size = max(self.body.recipe.dropout, LEAST_DROPOUT), reading.vectors.shape[1]
        masks = np.ones((DROPOUT_DRAWS, reading.features.shape[1]), np.float32)
        masks[:, :size] = (np.random.RandomState(0).rand(DROPOUT_DRAWS, size) >= rate) / (1 - rate)
        own = replace(self.readout, weight=self.readout.weight[: masks.shape[1]] * len(self.bodies))
        return (own(reading.features * mask) for mask in masks)

    def tensors(self) -> Tensors:
        return {
            f"{_body_name(number)}.{key}": value.cpu().numpy()
            for number, body in enumerate(self.bodies)
            for key, value in body.state_dict().items()
        } | super().tensors()

    @classmethod
    def load(cls, config: RunConfig, tensors: Tensors, **more: Any) -> Self:
        bodies, width = [], config.embedding.width if config.embedding else 0
        for name in map(_body_name, range(config.recipe.networks)):
            with torch.random.fork_rng(devices=[]):
                bodies.append(Body(config.model, config.recipe, width))
            state = {key: torch.tensor(array) for key, array in under(name, tensors).items()}
            bodies[-1].load_state_dict(state)
        return super().load(config, tensors, body=bodies[0], others=tuple(bodies[1:]))


def _body_name(number: int) -> str:
    return f"body{number or ''}"
