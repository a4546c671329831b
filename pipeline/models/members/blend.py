"""A trained model before calibration: its members, whose outputs are added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from msabert.pipeline.models.data.corpus import Corpus, Inputs, in_place
from msabert.pipeline.models.members.kernel import Kernel
from msabert.pipeline.models.members.member import Member, Tensors, Training
from msabert.pipeline.models.members.network import Network
from msabert.pipeline.models.members.words import Words
from msabert.pipeline.models.parts.body import Reading
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.solvers.ridge import Tuning
from msabert.storage.base.memory import release_memory
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, RunConfig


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


MEMBERS: tuple[type[Member], ...] = (Controls, GivenText, Network, Kernel, Words)


@dataclass(frozen=True)
class RawOutputs:
    network: Reading
    """Without columns, if the blend has no network."""
    members: dict[str, np.ndarray]
    """Where there is a `controls` member, the others give only what they add to it."""


@dataclass(frozen=True)
class Blend:
    members: dict[str, Member]

    @classmethod
    def fit(cls, trainings: Sequence[Training], checkpoint: Checkpoint | None) -> list["Blend"]:
        blends = [cls({}) for _ in trainings]
        for kind in MEMBERS:
            if wanting := [n for n, training in enumerate(trainings) if kind.wanted(training)]:
                release_memory()
                fitted = kind.fit_all([trainings[n] for n in wanting], checkpoint)
                for n, member in zip(wanting, fitted, strict=True):
                    blends[n].members[kind.name] = member
        return blends

    @classmethod
    def load(cls, config: RunConfig, tensors: Tensors) -> "Blend":
        return cls({m.name: m.load(config, tensors) for m in MEMBERS if f"{m.name}.weight" in tensors})

    def tensors(self) -> Tensors:
        stored = (member.tensors().items() for member in self.members.values())
        return {key: np.ascontiguousarray(array) for items in stored for key, array in items}

    @property
    def needs(self) -> set[str]:
        return {need for member in self.members.values() for need in member.needs}

    @property
    def network(self) -> Network | None:
        return member if isinstance(member := self.members.get(Network.name), Network) else None

    def read(self, batches: Iterator[Inputs]) -> RawOutputs:
        readings, outputs = [], []
        for inputs in batches:
            outputs.append({n: m.readout(m.features(inputs)) for n, m in self.members.items()})
            nothing = Reading(*[inputs.cpc[:, :0]] * 3)
            readings.append(inputs.read_by(self.network.body) if self.network else nothing)
        members = {name: np.concatenate([some[name] for some in outputs]) for name in self.members}
        return RawOutputs(Reading.join(readings), members)

    def outputs(self, corpus: Corpus, patents: np.ndarray) -> dict[str, np.ndarray]:
        """Each member's, for any number of stored patents."""
        places = corpus.blocks(patents)
        blocks = [self.read(corpus.inputs(patents[some])).members for some in places]
        return {name: in_place(places, [block[name] for block in blocks]) for name in self.members}
