"""The rows of a user's label table that belong to held patents."""

import re
from collections.abc import Set
from dataclasses import dataclass

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns.columns import KEY_FIELDS, Choices, Columns, listing
from msabert.pipeline.documents.columns.rows import TableRow
from msabert.pipeline.documents.files import file_name, filesystem, stem
from msabert.pipeline.documents.tables.row_values import section_text
from msabert.pipeline.documents.tables.sieve import Sieve
from msabert.pipeline.documents.tables.table_reader import open_table
from msabert.pipeline.labels.label_source import no_match
from msabert.storage.patents.catalogue import Catalogue

EXTRA_ROWS = 5000
"""Rows of patents that are not held also show what a column is; this many are kept for that."""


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


def read_label_table(path: str, ids: pd.Index, columns: Choices | None = None) -> UserTable:
    if not filesystem(path).exists(path):
        raise MsabertError(f"{path} does not exist. Correct `--labels`, or give `--forget labels`.")
    held = set(ids.tolist())
    # A row without an id is known by its place, so then no row may be passed over.
    sieve = None if ids.str.startswith(f"{stem(path)}-").any() else Sieve(held, EXTRA_ROWS)
    keys, kept = [], []
    count = matched = 0
    with open_table(path, columns) as table:
        for count, row in enumerate(table.rows(sieve), 1):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            patent = _held_id(row, held)
            matched += patent in held
            if patent in held or count - matched <= EXTRA_ROWS:
                keys.append(patent)
                kept.append(row.cells)
    if not count:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each patent.")
    cells = pd.DataFrame(kept, keys, dtype=object)
    found = table.match(tuple(cells.columns))
    table.warn_of_choices(found.names, KEY_FIELDS)
    if not matched:
        advice = "Check that both name the same documents: a grant and its application differ."
        if not found.of("id"):
            advice = (
                f"Name the column of numbers with --column id=NAME (found: {listing(found.names)})."
            )
        raise no_match(path, keys, ids, f"{advice} {table.notes}".strip())
    keys_read = found.describe([*KEY_FIELDS, "family", "split"])
    reading = f"{keys_read or 'no column is named as the id'}. {table.notes}".strip()
    rows = count + (sieve.dropped if sieve else 0)
    return UserTable(
        file_name(path), table.kind, rows, cells.where(cells.notna(), None), found, reading
    )


def check_numbered_rows(catalogue: Catalogue, tables: list[UserTable]) -> None:
    """Rows without an id are matched by their place, so they must come from the table that was read."""
    stems: set[str] = set()
    for table in tables:
        numbered = re.compile(rf"{re.escape(name := stem(table.name))}-\d+")
        ids = [patent for patent in table.cells.index.tolist() if numbered.fullmatch(patent)]
        if not ids or (name not in stems and _same_text(catalogue, table, ids)):
            stems |= {name} if ids else set()
            continue
        raise MsabertError(
            f"{table.name} has no id column, and its rows are not those of the table from which "
            f"{ids[0]} was read. Give this file to --files too (under a name of its own, if it is "
            "another table), or add an id column."
        )


def _held_id(row: TableRow, held: Set[str]) -> str:
    """The row's id, unless its patent is held under the id that an earlier reading gave it."""
    if (patent := row.id) in held:
        return patent
    return next((older for older in row.older_ids() if older in held), patent)


def _same_text(catalogue: Catalogue, table: UserTable, ids: list[str]) -> bool:
    """An earlier reading may have left a section empty, or kept an export's marks in it."""

    def same(row: TableRow, section: str, held: str) -> bool:
        texts = (section_text(row, section, ""), row.text(section))
        return not held or re.sub(r"\W", "", held) in (re.sub(r"\W", "", text) for text in texts)

    found = catalogue.find(ids)
    held = catalogue.frame(["id", "title", "abstract"], found[found >= 0])
    rows = table.cells[~table.cells.index.duplicated()].loc[held["id"]].to_dict("records")
    return all(
        same(TableRow("", cells, table.columns, ""), section, text)
        for section in ("title", "abstract")
        if table.columns.of(section)
        for cells, text in zip(rows, held[section], strict=True)
    )
