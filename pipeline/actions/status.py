"""`status`, and the counts that every command which changes a folder leaves for it."""

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.memory import release_memory
from msabert.storage.upkeep.counts import keep_counts
from msabert.storage.upkeep.status import Status, read_status


def folder_status(dataset: Dataset) -> Status:
    return read_status(dataset, _current_data)


def recount(dataset: Dataset) -> None:
    release_memory()
    keep_counts(dataset, _current_data)


def _current_data(dataset: Dataset, tasks: list[str]) -> dict[str, str]:
    if not tasks:
        return {}
    from msabert.pipeline.models.data.problem import current_data

    return current_data(dataset, tasks)
