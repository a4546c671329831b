"""Carry a table's other columns, as text, into its score table."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from msabert.pipeline.scoring.table import Document
from msabert.storage.base.scores import Spool
from msabert.storage.patents.patents import Patent

PREFIX = "input_"


def with_input_columns(batches: Iterable[tuple[Sequence[Document], pa.Table]]) -> Iterator[pa.Table]:
    """A later row may bring a new column, so the rows wait in a file until all are known."""
    names: dict[str, str] = {}
    with tempfile.TemporaryFile() as file:
        spool, own = Spool(file), []
        for documents, table in batches:
            rows, own = (
                [d.cells if isinstance(d, Patent) else {} for d in documents],
                table.column_names,
            )
            for column in dict.fromkeys(column for row in rows for column in row):
                if column not in names:
                    names[column] = _free(column, [*own, *names.values()])
                texts = [row.get(column) for row in rows]
                table = table.append_column(names[column], pa.array(texts, pa.string()))
            spool.append(table)
        for table in spool:
            for name in set(names.values()).difference(table.column_names):
                table = table.append_column(name, pa.nulls(len(table), pa.string()))
            yield table.select([*own, *names.values()])


def _free(column: str, taken: Sequence[str]) -> str:
    """Stata and spreadsheets do not tell letter case apart."""
    while column.casefold() in map(str.casefold, taken):
        column = PREFIX + column
    return column
