"""Settings of `train`, `transfer`, `evaluate` and `run-experiments`."""

from msabert.settings.base import FlowSettings
from msabert.settings.embedding import EmbeddingChoice


class TrainSettings(EmbeddingChoice):
    pass


class TransferSettings(FlowSettings):
    pass


class EvaluateSettings(FlowSettings):
    pass


class ExperimentSettings(EmbeddingChoice):
    pass
