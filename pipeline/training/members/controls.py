"""The model of the controls alone, from which the other members start."""

from typing import Self

from scipy import sparse

from msabert.pipeline.training.data.corpus import Inputs
from msabert.pipeline.training.members.member import Member, Training
from msabert.pipeline.training.solvers.ridge import Tuning
from msabert.storage.runs.runs import CONTROLS


class Controls(Member):
    name, needs = CONTROLS, frozenset({"controls"})

    @classmethod
    def wanted(cls, training: Training) -> bool:
        return training.problem.starts_from_controls

    @classmethod
    def fit(cls, training: Training) -> Self:
        model = training.targets.controls
        assert model
        return cls(model.readout, Tuning(model.penalty))

    def features(self, inputs: Inputs) -> sparse.csr_matrix:
        return inputs.controls
