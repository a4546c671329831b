"""`checkpoints/`: the state of a network after its last epoch, kept until its run is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from msabert.notices import DamagedError, warn
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.base.records import Stored, parse_record
from msabert.storage.base.shards import HASH
from msabert.storage.runs.records import Epoch

FILE = rf"((?:fit|refit|fold\d+)(?:-\d)?|checkpoint-{HASH})\.safetensors"
_PROGRESS = "progress.json"


class Progress(Stored):
    history: list[Epoch] = []
    best_epoch: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """One file, so that a kill never leaves weights and progress out of step."""

    folder: Folder
    name: str

    @property
    def file(self) -> str:
        return f"{self.name}.safetensors"

    def read(self) -> tuple[Progress, dict[str, np.ndarray]] | None:
        try:
            return self.load() if self.folder.exists(self.file) else None
        except DamagedError as error:
            warn(f"{error.path} is damaged, so training starts again.")
            return None

    def load(self) -> tuple[Progress, dict[str, np.ndarray]]:
        try:
            tensors = safetensors.numpy.load(self.folder.read_bytes(self.file))
        except SafetensorError:
            raise DamagedError(self.folder.at(self.file)) from None
        record = tensors.pop(_PROGRESS).tobytes() if _PROGRESS in tensors else b"{}"
        return parse_record(Progress, record, self.folder.at(self.file)), tensors

    def write(self, progress: Progress, tensors: dict[str, np.ndarray]) -> None:
        text = np.frombuffer(progress.model_dump_json().encode(), np.uint8)
        self.folder.write_bytes(self.file, safetensors.numpy.save(tensors | {_PROGRESS: text}))


def checkpoint_folder(dataset: Dataset, fingerprint: str) -> Folder:
    """Named for the settings and the data, so that no other training resumes from it."""
    return dataset.root / "checkpoints" / fingerprint


def checkpoints_in(folder: Folder) -> list[Checkpoint]:
    found = (re.fullmatch(FILE, name) for name in folder.names())
    return [Checkpoint(folder, name[1]) for name in found if name]


def remove_checkpoints(folder: Folder) -> None:
    for checkpoint in checkpoints_in(folder):
        folder.remove(checkpoint.file)
    folder.remove()


def units(dataset: Dataset) -> Iterator[Unit]:
    for name in filter(re.compile(HASH).fullmatch, (dataset.root / "checkpoints").names()):
        for checkpoint in checkpoints_in(checkpoint_folder(dataset, name)):
            yield Unit(checkpoint.load, (checkpoint.folder.at(checkpoint.file),))
