"""A trained model before calibration: the network and the members that are blended with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse

from msabert.pipeline.models.batch import Batch, MicroBatcher
from msabert.pipeline.models.body import Body
from msabert.pipeline.models.readout import Readout
from msabert.pipeline.training.members.kernel import Landmarks
from msabert.pipeline.training.members.words import Vocabulary
from msabert.storage.runs.runs import CONTROLS, RunConfig

CPC_SECTIONS = np.array(list("ABCDEFGH"))
MEMBERS = (CONTROLS, "network", "kernel", "words")
Tensors = dict[str, np.ndarray]


def one_hot_sections(sections: Iterable[object]) -> np.ndarray:
    """(patents, 8); all zeros where the section is not known."""
    return (np.array([str(section) for section in sections])[:, None] == CPC_SECTIONS).astype(
        np.float32
    )


@dataclass(frozen=True)
class Inputs:
    batch: Batch
    cpc: np.ndarray
    controls: sparse.csr_matrix
    counts: sparse.csr_matrix | None = None


@dataclass(frozen=True)
class RawOutputs:
    """Document vectors, section weights and each member's outputs for a batch of patents."""

    vectors: np.ndarray
    weights: np.ndarray
    features: np.ndarray
    """What the network's output layer reads: the vector, and the CPC section if it is an input."""
    members: dict[str, np.ndarray]
    """Where there is a `controls` member, the others give only what they add to it."""

    @classmethod
    def join(cls, readings: Sequence["RawOutputs"]) -> "RawOutputs":
        arrays = [
            np.concatenate(a)
            for a in zip(*((r.vectors, r.weights, r.features) for r in readings), strict=True)
        ]
        members = {
            name: np.concatenate([r.members[name] for r in readings]) for name in readings[0].members
        }
        return cls(arrays[0], arrays[1], arrays[2], members)


@dataclass(frozen=True)
class Estimator:
    body: Body
    readouts: dict[str, Readout] = field(default_factory=dict)
    landmarks: Landmarks | None = None
    vocabulary: Vocabulary | None = None

    @cached_property
    def _micro_batcher(self) -> MicroBatcher:
        return MicroBatcher(self.body.centre.device, self.body.recipe, self.body.width)

    def read(self, inputs: Inputs) -> RawOutputs:
        vectors, weights = self._micro_batcher.run(inputs.batch, self._encode)
        features = {
            "network": np.hstack([vectors, inputs.cpc]) if self.body.recipe.cpc_input else vectors,
            CONTROLS: inputs.controls,
        }
        if self.landmarks:
            features["kernel"] = self.landmarks(inputs.batch.means())
        if self.vocabulary:
            features["words"] = self.vocabulary(inputs.counts)
        members = {name: readout(features[name]) for name, readout in self.readouts.items()}
        return RawOutputs(vectors, weights, features["network"], members)

    @torch.no_grad()
    def _encode(self, pieces: Iterator[tuple[slice, Batch]]) -> tuple[np.ndarray, np.ndarray]:
        self.body.eval()
        # cuDNN's default TF32 would make a GPU's scores differ from a CPU's in the third digit.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            vectors, weights = zip(*(self.body(piece) for _, piece in pieces), strict=True)
        return torch.cat(vectors).cpu().numpy(), torch.cat(weights).cpu().numpy()

    def tensors(self) -> Tensors:
        tensors = {f"body.{key}": value.cpu().numpy() for key, value in self.body.state_dict().items()}
        parts: dict[str, Any] = {
            **self.readouts,
            "landmarks": self.landmarks,
            "vocabulary": self.vocabulary,
        }
        for name, part in parts.items():
            tensors |= {f"{name}.{key}": value for key, value in vars(part).items()} if part else {}
        return {key: np.ascontiguousarray(value) for key, value in tensors.items()}

    @classmethod
    def from_tensors(cls, config: RunConfig, tensors: Tensors) -> "Estimator":
        def part(name: str, kind: Any) -> Any:
            keys = {entry.name: f"{name}.{entry.name}" for entry in fields(kind)}
            return kind(**{field: tensors[key] for field, key in keys.items() if key in tensors})

        with torch.random.fork_rng(devices=[]):
            body = Body(config.model, config.recipe, config.embedding.width)
        body.load_state_dict({key: torch.tensor(tensors[f"body.{key}"]) for key in body.state_dict()})
        readouts = {name: part(name, Readout) for name in MEMBERS if f"{name}.weight" in tensors}
        return cls(
            body,
            readouts,
            part("landmarks", Landmarks) if "kernel" in readouts else None,
            part("vocabulary", Vocabulary) if "words" in readouts else None,
        )
