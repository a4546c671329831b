"""The flows on offer. Kept apart from their code, so that `--help` need not import Prefect."""

from dataclasses import dataclass

from msabert.settings.base import FlowSettings
from msabert.settings.embedding import EmbedSettings, TokenizeStageSettings
from msabert.settings.fetch import (
    BuildOutcomesSettings,
    FetchOutcomesSettings,
    FetchSettings,
    WeeklySettings,
)
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.settings.search import IndexSettings
from msabert.settings.training import (
    EvaluateSettings,
    ExperimentSettings,
    TrainSettings,
    TransferSettings,
)


class BuildSettings(EmbedSettings, LabelSettings, FetchSettings, CohortSettings, BuildOutcomesSettings):
    pass


@dataclass(frozen=True)
class FlowEntry:
    module: str
    """The module of `msabert.flows` that holds a function named like the flow."""
    settings: type[FlowSettings]
    summary: str
    needs_data: bool = True
    """False if it can start a data folder, or find one without `--data`."""
    loads: tuple[str, ...] = ()
    """Slow imports that its task needs. They are made while Prefect's server starts."""


_TRAINING = ("msabert.pipeline.models.training.train", "torch._dynamo")
FLOWS = {
    "build-dataset": FlowEntry(
        "build", BuildSettings, "Fetch, label, tokenize and embed patents.", needs_data=False
    ),
    "select-cohort": FlowEntry(
        "labels",
        CohortSettings,
        "Choose patents from the OECD's or the USPTO's tables.",
        needs_data=False,
    ),
    "fetch-patents": FlowEntry(
        "fetch", FetchSettings, "Take in patents from files or the USPTO.", needs_data=False
    ),
    "fetch-outcomes": FlowEntry(
        "outcomes",
        FetchOutcomesSettings,
        "Download the tables of US patents, citations and fees.",
        needs_data=False,
    ),
    "build-labels": FlowEntry("labels", LabelSettings, "Join labels and place patents in splits."),
    "tokenize": FlowEntry("embedding", TokenizeStageSettings, "Turn the four sections into tokens."),
    "embed": FlowEntry("embedding", EmbedSettings, "Run the encoder and store its rows in Zarr."),
    "build-index": FlowEntry(
        "index", IndexSettings, "Index the patents' words and vectors for search.", loads=("lancedb",)
    ),
    "train": FlowEntry(
        "training", TrainSettings, "Train a model and report its test figures.", loads=_TRAINING
    ),
    "transfer": FlowEntry(
        "training", TransferSettings, "Fit a new task on a run's frozen body.", needs_data=False
    ),
    "evaluate": FlowEntry(
        "training", EvaluateSettings, "Test a run, here or on other data.", needs_data=False
    ),
    "run-experiments": FlowEntry(
        "experiments", ExperimentSettings, "Compare models and baselines, and write the report."
    ),
    "update-weekly": FlowEntry(
        "weekly", WeeklySettings, "Fetch, embed and score the new grants.", needs_data=False
    ),
    "adapt-encoder": FlowEntry("adapt", AdaptSettings, "Tune an encoder on your patents."),
}
