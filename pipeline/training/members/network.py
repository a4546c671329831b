"""MSABERT, or one of the networks that it is compared with."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from msabert.notices import advance
from msabert.pipeline.models.body import Body, Reading
from msabert.pipeline.training.data.corpus import Inputs
from msabert.pipeline.training.members.kernel import Landmarks
from msabert.pipeline.training.members.member import Member, Tensors, Training, under
from msabert.pipeline.training.solvers.epochs import run_epochs
from msabert.pipeline.training.solvers.network import Trainer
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

    @classmethod
    def wanted(cls, training: Training) -> bool:
        return TRAITS[training.corpus.model].embeds

    @classmethod
    def fit_all(cls, trainings: Sequence[Training], checkpoint: Checkpoint | None) -> list[Self]:
        """The tasks share one body."""
        assert checkpoint
        first, recipe = trainings[0], trainings[0].recipe
        if earlier := first.tunings.get(cls.name):
            recipe = recipe.model_copy(update={"epochs": earlier.best_epoch, "patience": 0})
        trainer = Trainer(first.corpus, recipe, [each.targets for each in trainings], first.seed)
        progress = run_epochs(trainer, [each.problem for each in trainings], checkpoint)
        advance(first.recipe.epochs - recipe.epochs)
        return [cls(readout, progress, trainer.result.body) for readout in trainer.result.readouts()]

    @classmethod
    def linear_features(cls, training: Training) -> Callable[[np.ndarray], np.ndarray]:
        marks = Landmarks.at(training.corpus.means(training.problem.sample(CENTRE_PATENTS)))
        return partial(training.corpus.means, reduce=marks.directions)

    def features(self, inputs: Inputs) -> np.ndarray:
        return inputs.read_by(self.body).features

    def draws(self, reading: Reading) -> Iterator[np.ndarray]:
        """Its outputs under dropout. All patents get the same masks, so that no batch matters."""
        rate, size = max(self.body.recipe.dropout, LEAST_DROPOUT), reading.vectors.shape[1]
        masks = np.ones((DROPOUT_DRAWS, reading.features.shape[1]), np.float32)
        masks[:, :size] = (np.random.RandomState(0).rand(DROPOUT_DRAWS, size) >= rate) / (1 - rate)
        return (self.readout(reading.features * mask) for mask in masks)

    def tensors(self) -> Tensors:
        state = self.body.state_dict()
        return {f"body.{key}": value.cpu().numpy() for key, value in state.items()} | super().tensors()

    @classmethod
    def load(cls, config: RunConfig, tensors: Tensors, **more: Any) -> Self:
        with torch.random.fork_rng(devices=[]):
            body = Body(config.model, config.recipe, config.embedding.width if config.embedding else 0)
        body.load_state_dict({key: torch.tensor(v) for key, v in under("body", tensors).items()})
        return super().load(config, tensors, body=body)
