"""`checkpoints/`: the state of a network after its last epoch, kept until its run is written."""

from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from msabert.errors import DamagedError
from msabert.notices import warn
from msabert.storage.dataset import Dataset
from msabert.storage.folder import Folder, Stored, parse_record
from msabert.storage.runs import Epoch

_PROGRESS = "progress.json"


class Progress(Stored):
    history: list[Epoch] = []
    best_epoch: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """One file, so that a kill never leaves weights and progress out of step."""

    folder: Folder
    name: str

    def read(self) -> tuple[Progress, dict[str, np.ndarray]] | None:
        file = f"{self.name}.safetensors"
        if not self.folder.exists(file):
            return None
        try:
            tensors = safetensors.numpy.load(self.folder.read_bytes(file))
            return parse_record(Progress, tensors.pop(_PROGRESS).tobytes(), file), tensors
        except (SafetensorError, DamagedError, KeyError):
            warn(f"{self.folder.at(file)} is damaged, so training starts again.")
            return None

    def write(self, progress: Progress, tensors: dict[str, np.ndarray]) -> None:
        text = np.frombuffer(progress.model_dump_json().encode(), np.uint8)
        content = safetensors.numpy.save(tensors | {_PROGRESS: text})
        self.folder.write_bytes(f"{self.name}.safetensors", content)


def checkpoint_folder(dataset: Dataset, fingerprint: str) -> Folder:
    """Named for the settings and the data, so that no other training resumes from it."""
    return dataset.root / "checkpoints" / fingerprint
