"""From a flow's flags to its data folder and its settings. It loads without Prefect."""

from collections.abc import Mapping
from typing import Any

from msabert.errors import MsabertError
from msabert.settings.base import FlowSettings
from msabert.settings.fetch import FetchSettings
from msabert.settings.flows import FLOWS
from msabert.settings.resolve import locate, resolve
from msabert.settings.training import ExperimentSettings, TrainSettings
from msabert.storage.base.dataset import Dataset


def read_stage(flow: str, flags: Mapping[str, Any]) -> tuple[Dataset, FlowSettings]:
    """The data folder that a flow's flags name, and its settings with the saved ones filled in."""
    entry = FLOWS[flow]
    dataset = Dataset.at(locate(entry.settings, flags))
    settings = resolve(entry.settings, flags, dataset.info().settings)
    return dataset.require() if entry.needs_data else dataset, settings


def open_stage(flow: str, flags: Mapping[str, Any]) -> tuple[Dataset, FlowSettings]:
    """`read_stage`, which also refuses a wrong file or task, so that no server is started for it."""
    dataset, settings = read_stage(flow, flags)
    if isinstance(settings, FetchSettings) and settings.files:
        from msabert.pipeline.documents.read import expand

        expand(settings.files)
    for option, paths in settings.model_dump(
        include={"labels", "oecd", "patents"} & set(flags)
    ).items():
        for path in filter(None, paths if isinstance(paths, list) else [paths]):
            _require_path(option, path)
    if isinstance(settings, TrainSettings | ExperimentSettings):
        _require_tasks(dataset, settings.task)
    return dataset, settings


def _require_path(option: str, path: str) -> None:
    from msabert.pipeline.documents.files import filesystem

    if not filesystem(path).exists(path):
        raise MsabertError(f"{path} does not exist. Correct `--{option}`.")


def _require_tasks(dataset: Dataset, tasks: list[str]) -> None:
    from msabert.storage.labels.labels import has_labels, read_labels

    if has_labels(dataset):
        labels = read_labels(dataset)
        for task in tasks:
            labels.task(task)
