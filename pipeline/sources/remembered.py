"""What `--column` has said of a table. The data folder keeps it by the table's path."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice

from msabert.notices import MsabertError
from msabert.pipeline.sources.tables.columns import Choices, find
from msabert.pipeline.sources.tables.table_reader import TOP_ROWS, open_table
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.sources import save_columns, source_order


def origin_of(dataset: Dataset, path: str) -> str:
    """Seen from the data folder, so that a project may be moved as a whole."""
    local = dataset.root.is_local and "://" not in path
    return os.path.relpath(path, dataset.root.url) if local else path


def path_of(dataset: Dataset, origin: str) -> str:
    local = dataset.root.is_local and "://" not in origin
    return os.path.abspath(os.path.join(dataset.root.url, origin)) if local else origin


def recall_columns(dataset: Dataset, paths: Iterable[str], given: Choices) -> dict[str, Choices]:
    """By path, the earlier choices and the `given` ones. One for another table overrules nothing."""
    saved = source_order(dataset).columns
    choices: dict[str, Choices] = {}
    for path in paths:
        earlier = saved.get(origin_of(dataset, path), {})
        choices[path] = {**given, **earlier, **fitting_columns(path, given)} if earlier else given
    return choices


def remember_columns(dataset: Dataset, choices: Mapping[str, Choices]) -> None:
    save_columns(
        dataset, {origin_of(dataset, p): fitting_columns(p, chosen) for p, chosen in choices.items()}
    )


def fitting_columns(path: str, choices: Choices) -> Choices:
    """The choices whose columns the table has."""
    if choices:
        with suppress(MsabertError), open_table(path, choices) as table:
            names = {name for row in islice(table.rows(), TOP_ROWS) for name in row.cells}
            return {field: name for field, name in choices.items() if not name or find(name, names)}
    return {}
