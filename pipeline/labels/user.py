"""The user's own tables: each column that looks like a label becomes a task."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from msabert.errors import MsabertError
from msabert.notices import say
from msabert.pipeline.documents.columns import cell, named, row_id
from msabert.pipeline.documents.files import file_name, filesystem, open_file, stem
from msabert.pipeline.documents.table_reader import table_kind, table_rows
from msabert.pipeline.documents.values import is_missing
from msabert.pipeline.labels.label_source import Funnel, Joined, agreed, no_match
from msabert.pipeline.labels.quality import INDICATORS
from msabert.pipeline.labels.values import (
    PROSE_CHARACTERS,
    as_task,
    class_names,
    inferred_kind,
    parse_control,
    parse_values,
    why_no_task,
)
from msabert.settings.labels import LabelSettings
from msabert.storage.catalogue import Catalogue
from msabert.storage.labels import Join
from msabert.storage.patents import SECTIONS

TAKEN = {"split", "group", "filing_year", "family_id", "acceptance", "quality", "cpc_section"}
TAKEN |= {"id", "cpc_subclass", *INDICATORS}
EXTRA_ROWS = 5000
"""Rows of patents that are not held also show what a column is; this many are kept for that."""

_DOCUMENT = ("title", "abstract", "claims", "description", "kind", "cpc", "ipc")
_KEYS = ("id", "application_number", "priority_date", "filing_date", "publication_date")
_KEY_NAME = re.compile(r"(.*[ _.-])?(id|key|nbr|date)|permno|permco|gvkey|cik|cusip|unnamed: \d+")


@dataclass(frozen=True)
class UserTable:
    name: str
    kind: str
    rows: int
    cells: pd.DataFrame
    """Text by patent id: every row of a held patent, and the first `EXTRA_ROWS` others."""


def user_labels(catalogue: Catalogue, patents: pd.DataFrame, settings: LabelSettings) -> list[Joined]:
    """Columns of one name in several files are one task."""
    ids = patents.index
    tables = [_read(path, ids) for path in dict.fromkeys(settings.labels)]
    _check_numbered_rows(catalogue, tables)
    kinds = _kinds(settings, (column for table in tables for column in table.cells.columns))
    if not tables:
        return []
    parts: dict[str, list[tuple[str, pd.Series]]] = defaultdict(list)
    names: dict[str, str] = {}
    notes = []
    for table in tables:
        usable, passed = _label_columns(table, kinds)
        for column, values in usable.items():
            names.setdefault(_key(column), column)
            parts[_key(column)].append((table.name, values))
        held = table.cells.index[table.cells.index.isin(ids)]
        notes.append(f"{table.name}: {len(held):,} of {table.rows:,} rows are of held patents.")
        if passed:
            notes.append(f"{table.name}, no task: {passed}.")

    funnel = Funnel(ids)
    listed = ids.to_series().isin(pd.concat([table.cells.index.to_series() for table in tables]))
    funnel.step("in the tables", {"not listed": ~listed})
    if any(settings.years):
        funnel.within(patents["filing_year"], settings.years)
    columns, tasks = {}, []
    for key, column in names.items():
        values = _stacked([part for _, part in parts[key]])
        kind = kinds.get(key) or inferred_kind(values)
        settled, disputed = agreed(values[values.index.isin(ids)])
        if count := int(disputed.sum()):
            notes.append(f"{column}: {count:,} patents have rows that disagree, and get no label.")
        stored = _free_name(column, names)
        files = ", ".join(name for name, _ in parts[key])
        values = settled.reindex(ids).where(funnel.kept)
        columns[stored], task = as_task(values, stored, kind, f"The column {column} of {files}.")
        tasks.append(task)
    frame = pd.DataFrame(columns)
    funnel.step("labelled", {"empty or disagreeing values": frame.isna().all(axis=1)})
    for table in tables:
        for column, values in _other_columns(table, names):
            stored = f"user_{column}" if _key(column) in TAKEN else column
            settled = agreed(values[values.index.isin(ids)])[0].reindex(ids)
            frame[stored] = frame[stored].combine_first(settled) if stored in frame else settled
    source = "Your labels: " + ", ".join(table.name for table in tables)
    return [Joined(frame, tasks, Join(source=source, steps=funnel.steps, notes=notes))]


def _read(path: str, ids: pd.Index) -> UserTable:
    if not filesystem(path).exists(path):
        raise MsabertError(f"{path} does not exist. Correct `--labels`, or give `--forget labels`.")
    held = set(ids)
    keys, kept = [], []
    count = matched = 0
    with open_file(path) as file:
        kind = table_kind(file, path)
        for count, row in enumerate(table_rows(file, path), 1):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            patent = row_id(row.cells, path, count)
            matched += patent in held
            if patent in held or count - matched <= EXTRA_ROWS:
                keys.append(patent)
                kept.append(row.cells)
    if not count:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each patent.")
    cells = pd.DataFrame(kept, keys, dtype=object)
    if not matched:
        advice = "Check that both name the same documents: a grant and its application differ."
        if not named(tuple(cells.columns), "id"):
            found = ", ".join(cells.columns)[:200]
            advice = f"Name the column of numbers `patent_number` (found: {found})."
        raise no_match(path, keys, ids, advice)
    return UserTable(file_name(path), kind, count, cells.where(cells.notna(), None))


def _check_numbered_rows(catalogue: Catalogue, tables: list[UserTable]) -> None:
    """Rows without an id are matched by their place, so they must come from the table that was read."""
    stems: set[str] = set()
    for table in tables:
        numbered = re.compile(rf"{re.escape(name := stem(table.name))}-\d+")
        ids = [patent for patent in table.cells.index if numbered.fullmatch(patent)]
        if not ids or (name not in stems and _same_text(catalogue, table, ids)):
            stems |= {name} if ids else set()
            continue
        raise MsabertError(
            f"{table.name} has no id column, and its rows are not those of the table from which "
            f"{ids[0]} was read. Give this file to --files too (under a name of its own, if it is "
            "another table), or add an id column."
        )


def _same_text(catalogue: Catalogue, table: UserTable, ids: list[str]) -> bool:
    def letters(text: str | None) -> str:
        return "" if is_missing(text) else re.sub(r"\W", "", text or "")

    held = catalogue.frame(["id", "title", "abstract"], set(ids) & catalogue.entries.keys())
    rows = table.cells[~table.cells.index.duplicated()].loc[held["id"]].to_dict("records")
    return all(
        letters(cell(row, section)) == letters(text)
        for section in ("title", "abstract")
        if named(tuple(table.cells.columns), section)
        for row, text in zip(rows, held[section], strict=True)
    )


def _label_columns(table: UserTable, kinds: dict[str, str]) -> tuple[dict[str, pd.Series], str]:
    """The parsed label columns, and a text that says why the others are none."""
    columns = tuple(table.cells.columns)
    usable, passed = {}, []
    for column in columns:
        kind = kinds.get(_key(column))
        keyed = any(column in named(columns, key) for key in _KEYS) or _KEY_NAME.fullmatch(
            column.lower()
        )
        textual = any(column in named(columns, meaning) for meaning in _DOCUMENT)
        # `claims` may be the claims' text or their count.
        textual = textual and not all(re.fullmatch(r"[\d.]+", c) for c in table.cells[column].dropna())
        if kind == "skip":
            reason: str | None = "skipped"
        elif not kind and (keyed or textual):
            reason = "part of the document" if textual else "a key or date"
        else:
            where = f"{table.name}, column {column}"
            values = parse_values(table.cells[column], where, table.kind, kind)
            if not (reason := None if kind else why_no_task(values)):
                usable[column] = values
        if reason:
            passed.append(f"{column} ({reason})")
    if not usable:
        raise MsabertError(
            f"{table.name} has no column of labels: {', '.join(passed)}. "
            "Add one, or force one with `--label-kind COLUMN=KIND`."
        )
    return usable, ", ".join(passed)


def _other_columns(table: UserTable, tasks: Container[str]) -> Iterator[tuple[str, pd.Series]]:
    """The columns that are no task, no id and no prose. They are stored, to serve as controls."""
    columns = tuple(table.cells.columns)
    unfit = {c for meaning in ("id", "application_number", *SECTIONS) for c in named(columns, meaning)}
    for column in columns:
        if column in unfit or _key(column) in tasks:
            continue
        with suppress(MsabertError):  # Whoever names it as a control is told that it is not there.
            values = parse_control(table.cells[column], f"{table.name}, column {column}", table.kind)
            if values.dtype != "string" or values.str.len().fillna(0).mean() <= PROSE_CHARACTERS:
                yield column, values


def _kinds(settings: LabelSettings, columns: Iterable[str]) -> dict[str, str]:
    """The overrides by column key. A column answers to its stored name too."""
    names = list(columns)
    keys = {_key(column) for column in names}
    oecd = {"quality", *INDICATORS} if settings.oecd else set()
    kinds = {}
    for column, kind in settings.kinds.items():
        key = _key(column)
        key = key if key in keys else key.removeprefix("user_")
        if key not in keys | oecd:
            raise MsabertError(
                f"--label-kind names {column}, which is no column of the labels (found: "
                f"{', '.join(names) or 'none'}). Correct it, or give `--forget label-kind`."
            )
        kinds[key] = kind
    return kinds


def _stacked(parts: list[pd.Series]) -> pd.Series:
    if len({str(part.dtype) for part in parts}) > 1:
        parts = [class_names(part) if part.dtype == "float64" else part for part in parts]
    return pd.concat(parts)


def _free_name(column: str, others: dict[str, str]) -> str:
    if _key(column) not in TAKEN:
        return column
    stored = f"user_{column}"
    while _key(stored) in others:
        stored = f"user_{stored}"
    say(f"The name {column} is taken, so your column is stored as {stored}.")
    return stored


def _key(column: str) -> str:
    return column.casefold().replace("-", "_")
