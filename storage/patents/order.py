"""`parsed/order.json`: which sources count, where their files lay, and what was said of them."""

from collections.abc import Mapping

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import MARK, Stored
from msabert.storage.patents.sources import SourceRecord, read_source

ORDER = "order.json"


class SourceOrder(Stored):
    """Paths are as seen from the data folder, so that a project may be moved as a whole."""

    VERSION = 2

    keys: list[str] = []
    text: str = "granted"
    merged: str = ""
    """The key of the rows that were made of several copies of a patent."""
    paths: dict[str, list[str]] = {}
    """By key, the tables or drafts that a source was read from."""
    origins: dict[str, str] = {}
    """Version 1 has only this: by file stem, the path of a table without ids."""
    columns: dict[str, dict[str, str]] = {}
    """By a table's path, what `--column` has said of it."""
    labelled: dict[str, list[str]] = {}
    """By the path of a table of labels, the keys of the sources whose own ids it names."""


def source_order(dataset: Dataset) -> SourceOrder:
    found = dataset.parsed.exists(ORDER)
    return dataset.parsed.read_record(ORDER, SourceOrder) if found else SourceOrder()


def counted_sources(dataset: Dataset) -> list[SourceRecord]:
    return [record for key in source_order(dataset).keys if (record := read_source(dataset, key))]


def change_order(dataset: Dataset, **changes: object) -> None:
    """Call it under the folder's lock."""
    old = source_order(dataset)
    if (new := old.model_copy(update=changes)) != old:
        dataset.save()
        dataset.parsed.write_record(ORDER, new.model_copy(update={MARK: SourceOrder.VERSION}))


def save_columns(dataset: Dataset, columns: Mapping[str, Mapping[str, str]]) -> None:
    given = {path: dict(choices) for path, choices in columns.items() if choices}
    change_order(dataset, columns=source_order(dataset).columns | given)
