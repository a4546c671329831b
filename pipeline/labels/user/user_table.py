"""The rows of a user's label table that belong to held patents."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from msabert.errors import MsabertError
from msabert.patent.numbers import is_own_id, spelling_key
from msabert.pipeline.documents.columns.columns import KEY_FIELDS, Choices, Columns, listing
from msabert.pipeline.documents.columns.rows import TableRow
from msabert.pipeline.documents.files import file_name, filesystem, stem
from msabert.pipeline.documents.tables.sieve import Sieve
from msabert.pipeline.documents.tables.table_reader import open_table
from msabert.pipeline.labels.label_source import no_match
from msabert.pipeline.labels.user.belonging import HeldIds, LabelRows

EXTRA_ROWS = 5000
"""Rows of patents that are not held also show what a column is; this many are kept for that."""
ELSEWHERE = ""
"""Stands for an own id that the table's source lacks."""


@dataclass(frozen=True)
class UserTable:
    name: str
    kind: str
    rows: int
    cells: pd.DataFrame
    """Text by patent id: every row of a held patent, and the first `EXTRA_ROWS` others."""
    columns: Columns
    reading: str
    """Where the ids come from, and what was guessed."""


def read_label_table(
    path: str, held: HeldIds, columns: Choices, given: bool = False, labels_of: Sequence[str] = ()
) -> UserTable:
    """A table that is `given` now must name a held patent. One that is only remembered need not."""
    if not filesystem(path).exists(path):
        raise MsabertError(
            f"{path} does not exist. Correct `--labels`, or give `--forget {file_name(path)}`."
        )
    known = held.spellings
    # A row without an id is known by its place, so then no row may be passed over.
    numbered = any(id.startswith(f"{stem(path)}-") for ids in held.own.values() for id in ids)
    sieve = None if numbered else Sieve(known, EXTRA_ROWS)
    written, kept = [], []
    count = matched = 0
    with open_table(path, columns) as table:
        for count, row in enumerate(table.rows(sieve), 1):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            patent = _known_id(row, held)
            matched += patent in known
            if patent in known or count - matched <= EXTRA_ROWS:
                written.append(patent)
                kept.append(row.cells)
    if not count:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each patent.")
    cells = pd.DataFrame(kept, written, dtype=object)
    cells, found = cells.where(cells.notna(), None), table.match(tuple(cells.columns))
    table.warn_of_choices(found.names, KEY_FIELDS)
    if held.own:
        own = LabelRows(held, path, cells, found).stored_ids(given, labels_of)
        cells = cells.set_axis([own.get(id, ELSEWHERE) if is_own_id(id) else id for id in written])
    if given and (held.ids.get_indexer(cells.index) < 0).all():
        advice = "Check that both name the same documents: a grant and its application differ."
        if not found.of("id"):
            advice = (
                f"Name the column of numbers with --column id=NAME (found: {listing(found.names)})."
            )
        raise no_match(path, written, held.ids, f"{advice} {table.notes}".strip())
    keys_read = found.describe([*KEY_FIELDS, "family", "split"])
    reading = f"{keys_read or 'no column is named as the id'}. {table.notes}".strip()
    rows = count + (sieve.dropped if sieve else 0)
    return UserTable(file_name(path), table.kind, rows, cells, found, reading)


def _known_id(row: TableRow, held: HeldIds) -> str:
    """The row's id, unless its patent is held in another spelling, or as an earlier reading had it."""
    patent = row.id
    if held.numbers and (number := held.numbers.get(spelling_key(patent))):
        return patent if patent in held.ids else number
    if patent in held.spellings:
        return patent
    return next((older for older in row.older_ids() if older in held.spellings), patent)
