"""The model of the controls alone, and how it changes once the text is read too."""

from typing import Self

from scipy import sparse

from msabert.pipeline.models.readout import Readout
from msabert.pipeline.training.data.corpus import Inputs
from msabert.pipeline.training.members.member import Member, Training
from msabert.pipeline.training.solvers.ridge import Tuning
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT


class Controls(Member):
    name, needs = CONTROLS, frozenset({"controls"})

    @classmethod
    def wanted(cls, training: Training) -> bool:
        return training.controls is not None

    @classmethod
    def fit(cls, training: Training) -> Self:
        model = training.controls
        assert model
        return cls(model.readout, Tuning(model.penalty))

    def features(self, inputs: Inputs) -> sparse.csr_matrix:
        return inputs.controls


class GivenText(Controls):
    """Takes back from the controls what the text explains as well."""

    name = GIVEN_TEXT

    @classmethod
    def wanted(cls, training: Training) -> bool:
        return bool(training.problem.controls.controls) and training.corpus.model != "controls"

    @classmethod
    def fit(cls, training: Training) -> Self:
        assert training.controls
        alone, given = training.controls.readout, training.targets.controls
        weight, bias = (given.readout.weight, given.readout.bias) if given else (0, 0)
        change = Readout(weight - alone.weight, bias - alone.bias, alone.parents)
        return cls(change, Tuning(given.penalty if given else 0))
