"""From a flow's flags to its data folder and its settings. It loads without Prefect."""

from collections.abc import Mapping
from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.encoders.own_table import own_table
from msabert.pipeline.sources.files import filesystem
from msabert.settings.base import FlowSettings
from msabert.settings.embedding import BERT, TokenizeSettings
from msabert.settings.fetch import FetchSettings
from msabert.settings.flows import FLOWS
from msabert.settings.resolve import locate, remembered, resolve
from msabert.settings.training import ExperimentSettings, TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.runs.adapted_encoders import token_tables


def read_stage(flow: str, flags: Mapping[str, Any]) -> tuple[Dataset, FlowSettings]:
    """The data folder that a flow's flags name, and its settings with the saved ones filled in."""
    entry = FLOWS[flow]
    dataset = Dataset.at(locate(entry.settings, flags))
    settings = resolve(entry.settings, flags, _saved(dataset))
    return dataset.require() if entry.needs_data else dataset, settings


def to_remember(dataset: Dataset, settings: FlowSettings) -> dict[str, Any]:
    """What the data folder keeps of a stage's settings. Of a token table, that is its folder."""
    kept = remembered(settings)
    if isinstance(settings, TokenizeSettings) and settings.wants_table:
        table = own_table(dataset, kept.pop("encoder"))
        return kept | ({"encoder": table} if table else {})
    return kept


def _saved(dataset: Dataset) -> dict[str, Any]:
    """A remembered table of the folder's own counts as no choice, so that it can be made again."""
    saved = dataset.info().settings
    if "encoder" in saved:
        return saved | {"encoder": None} if saved["encoder"] in token_tables(dataset) else saved
    if any(spec.encoder.name == BERT for spec in EmbeddingStore.specs(dataset)):
        return {"encoder": BERT} | saved  # `train` embeds without remembering with what.
    # A token table cannot lie in an object store.
    return saved if dataset.root.is_local else TokenizeSettings.preset_values("small") | saved


def open_stage(flow: str, flags: Mapping[str, Any]) -> tuple[Dataset, FlowSettings]:
    """`read_stage`, which also refuses a wrong file or task, so that no server is started for it."""
    dataset, settings = read_stage(flow, flags)
    if isinstance(settings, FetchSettings) and settings.files:
        from msabert.pipeline.sources.read import expand

        expand(settings.files)
    for option, paths in settings.model_dump(
        include={"labels", "oecd", "patents"} & set(flags)
    ).items():
        for path in filter(None, paths if isinstance(paths, list) else [paths]):
            if not filesystem(path).exists(path):
                raise MsabertError(f"{path} does not exist.", Remedy(f"Correct {{{option}}}."))
    if isinstance(settings, TrainSettings | ExperimentSettings):
        _require_tasks(dataset, settings.task)
    return dataset, settings


def _require_tasks(dataset: Dataset, tasks: list[str]) -> None:
    from msabert.pipeline.labels.user.remembered import changed_tables

    if has_labels(dataset) and not changed_tables(dataset):
        labels = read_labels(dataset, [])
        for task in tasks:
            labels.task(task)
