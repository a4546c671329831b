"""What a blend asks of each of its members."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from msabert.pipeline.models.data.corpus import Corpus, Inputs
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.solvers.logistic import ControlsModel
from msabert.pipeline.models.solvers.ridge import Solver, Tuning, tune
from msabert.pipeline.models.solvers.soft_targets import SoftTargets
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import Recipe, RunConfig

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class Training:
    """All that a member may learn from, for one task."""

    corpus: Corpus
    recipe: Recipe
    seed: int
    problem: Problem
    targets: SoftTargets
    controls: ControlsModel | None = None
    """The controls fitted alone. `targets` has them as they are given the text."""
    tunings: dict[str, Any] = field(default_factory=dict)
    """In a refit: what each member chose on validation the first time."""

    def ridge(
        self, name: str, solve: Solver, features: Callable[[np.ndarray], Any]
    ) -> tuple[Readout, Tuning]:
        if tuning := self.tunings.get(name):
            return tuning.readout(solve(tuning.penalty), self.targets), tuning
        tuned = self.problem.for_tuning
        return tune(solve, self.targets, features(tuned.patents("validation")), tuned)


@dataclass(frozen=True)
class Member:
    """A fitted model that ends in a linear layer. The blend adds its outputs to the others'."""

    name: ClassVar[str]
    needs: ClassVar[frozenset[str]]
    """Of `rows`, `text` and `controls`."""
    PARTS: ClassVar[dict[str, type]] = {}
    """Its own fields, each a dataclass of arrays, which a run stores under these names."""

    readout: Readout
    tuning: Any

    @classmethod
    def wanted(cls, training: Training) -> bool:
        raise NotImplementedError

    @classmethod
    def fit(cls, training: Training) -> Self:
        raise NotImplementedError

    @classmethod
    def linear_features(cls, training: Training) -> Callable[[np.ndarray], Any] | None:
        """A cheap stand-in for what it reads of the text, beside which the controls are fitted."""
        return None

    def features(self, inputs: Inputs) -> Any:
        raise NotImplementedError

    @classmethod
    def fit_all(cls, trainings: Sequence[Training], checkpoint: Checkpoint | None) -> list[Self]:
        return list(map(cls.fit, trainings))

    @property
    def characters(self) -> int:
        """How much of each section's text it reads."""
        return 0

    def tensors(self) -> Tensors:
        parts = {self.name: self.readout} | {name: getattr(self, name) for name in self.PARTS}
        return {f"{n}.{key}": array for n, part in parts.items() for key, array in vars(part).items()}

    @classmethod
    def load(cls, config: RunConfig, tensors: Tensors, **more: Any) -> Self:
        parts = {name: kind(**under(name, tensors)) for name, kind in cls.PARTS.items()}
        return cls(Readout(**under(cls.name, tensors)), None, **parts, **more)


def under(name: str, tensors: Tensors) -> Tensors:
    return {k.partition(".")[2]: array for k, array in tensors.items() if k.startswith(f"{name}.")}
