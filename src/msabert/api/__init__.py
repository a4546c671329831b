"""The public Python API. Each name is a thin call of what the command line uses."""

from msabert.api.data_folder import DataFolder, open_dataset
from msabert.api.encoder import Encoder
from msabert.api.predictor import Predictor
from msabert.api.stages import build_dataset, train

__all__ = ["DataFolder", "Encoder", "Predictor", "build_dataset", "open_dataset", "train"]
