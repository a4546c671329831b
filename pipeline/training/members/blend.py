"""A trained model before calibration: its members, whose outputs are added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from msabert.pipeline.models.body import Reading
from msabert.pipeline.training.data.corpus import Corpus, Inputs, in_place
from msabert.pipeline.training.members.controls import Controls, GivenText
from msabert.pipeline.training.members.kernel import Kernel
from msabert.pipeline.training.members.member import Member, Tensors, Training
from msabert.pipeline.training.members.network import Network
from msabert.pipeline.training.members.words import Words
from msabert.storage.runs.checkpoints import Checkpoint
from msabert.storage.runs.records import RunConfig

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
