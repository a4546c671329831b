"""Carry a table's other columns into its score table."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns.values import parse_dates, parse_numbers
from msabert.pipeline.scoring.table import Document
from msabert.storage.base.scores import Spool

PREFIX = "input_"
LONGEST_VALUE = 30


def with_input_columns(
    batches: Iterable[tuple[Sequence[Document], pa.Table]], typed: bool = True
) -> Iterator[pa.Table]:
    """A later row may bring a new column, so the rows wait in a file until all are known.

    With `typed`, a column of nothing but numbers or dates becomes one.
    """
    names: dict[str, str] = {}
    short: dict[str, set[str] | None] = defaultdict(set)
    with tempfile.TemporaryFile() as file:
        spool, own = Spool(file), []
        for documents, table in batches:
            rows, own = (
                [d.cells for d in documents],
                table.column_names,
            )
            for column in dict.fromkeys(column for row in rows for column in row):
                if column not in names:
                    names[column] = _free(column, [*own, *names.values()])
                texts = [row.get(column) for row in rows]
                table = table.append_column(names[column], pa.array(texts, pa.string()))
                if (seen := short[names[column]]) is not None:
                    seen.update(filter(None, texts))
                    if not typed or any(len(text) > LONGEST_VALUE for text in texts if text):
                        short[names[column]] = None
            spool.append(table)
        values = {
            name: found for name, texts in short.items() if texts and (found := typed_values(texts))
        }
        for table in spool:
            for name in set(names.values()).difference(table.column_names):
                table = table.append_column(name, pa.nulls(len(table), pa.string()))
            for name, (spelt, parsed) in values.items():
                place = table.column_names.index(name)
                table = table.set_column(place, name, parsed.take(pc.index_in(table[name], spelt)))
            yield table.select([*own, *names.values()])


def typed_values(cells: Collection[str]) -> tuple[pa.Array, pa.Array] | None:
    """The texts and their numbers or dates. Codes such as 00123 stay text, and so do long numbers."""
    texts = list(cells)
    if any(re.match(r"0\d+$|\d{16}", text) for text in texts):
        return None
    for parse in (parse_numbers, parse_dates):
        with suppress(MsabertError):
            if (found := parse(texts, "")) is not None and (
                values := pa.array(found, from_pandas=True)
            ).null_count < len(texts):
                with suppress(pa.ArrowInvalid):
                    values = values.cast(pa.int64() if parse is parse_numbers else pa.date32())
                return pa.array(texts, pa.string()), values
    return None


def _free(column: str, taken: Sequence[str]) -> str:
    """Stata and spreadsheets do not tell letter case apart."""
    while column.casefold() in map(str.casefold, taken):
        column = PREFIX + column
    return column
