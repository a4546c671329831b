"""The user's own tables: each column that looks like a label becomes a task."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import pandas as pd

from msabert.notices import MsabertError, Remedy, say
from msabert.patent.record import DATES, SECTIONS
from msabert.pipeline.labels.identity import INVENTION
from msabert.pipeline.labels.label_source import Found, Funnel, Joined, agreed
from msabert.pipeline.labels.oecd.quality import INDICATORS
from msabert.pipeline.labels.user.remembered import tables_to_join
from msabert.pipeline.labels.user.user_table import HeldIds, UserTable, read_label_table
from msabert.pipeline.labels.values import (
    PROSE_CHARACTERS,
    as_task,
    class_names,
    inferred_kind,
    parse_control,
    parse_values,
    why_no_task,
)
from msabert.pipeline.sources.read import expand
from msabert.pipeline.sources.remembered import recall_columns, remember_columns
from msabert.pipeline.sources.tables.row_values import family_in
from msabert.pipeline.sources.tables.values import is_missing
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Join, name_key
from msabert.storage.labels.us_outcomes import US_COLUMNS
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import change_order

TAKEN = {"split", "group", "filing_year", "family_id", "acceptance", "quality", "cpc_section"}
TAKEN |= {"id", "cpc_subclass", "own_family", INVENTION, *INDICATORS}
_DOCUMENT = ("title", "abstract", "claims", "description", "kind", "cpc", "ipc")
_KEYS = ("id", "application_number", "family", "split", *DATES)
_KEY_NAME = re.compile(
    r"(.*[ _.-])?(id|key|nbr|date)|date[ _.-].*|permno|permco|gvkey|cik|cusip|unnamed: \d+"
)


def user_labels(catalogue: Catalogue, patents: pd.DataFrame, settings: LabelSettings) -> Found:
    """Columns of one name in several files are one task. Where they differ, the later one counts."""
    ids, dataset = patents.index, catalogue.dataset
    choices = recall_columns(dataset, tables_to_join(dataset, settings), settings.columns)
    if not choices:
        _kinds(dataset, settings, ())
        return Found([])
    held_ids, beside = HeldIds(catalogue, ids), expand(settings.labels_of) if settings.labels else []
    tables = [
        read_label_table(path, held_ids, chosen, path in settings.labels, beside)
        for path, chosen in choices.items()
    ]
    kinds = _kinds(dataset, settings, (column for table in tables for column in table.cells.columns))
    parts: dict[str, list[tuple[str, pd.Series]]] = defaultdict(list)
    names: dict[str, str] = {}
    notes = []
    for table in tables:
        usable, passed = _label_columns(table, kinds)
        for column, values in usable.items():
            names.setdefault(name_key(column), column)
            parts[name_key(column)].append((table.name, values))
        held = _of_held(table.cells, ids)
        notes.append(f"{table.name}: {len(held):,} of {table.rows:,} rows are of held patents.")
        notes.append(f"{table.name}: {table.reading}")
        if passed:
            notes.append(f"{table.name}, no task: {passed}.")

    funnel = Funnel(ids)
    named = pd.concat([table.cells.index.to_series() for table in tables]).index.unique()
    listed = pd.Series(named.get_indexer(ids) >= 0, ids)
    funnel.step("in the tables", {"not listed": ~listed})
    if any(settings.years):
        funnel.within(patents["filing_year"], settings.years)
    labels, tasks, taken = {}, [], TAKEN.union(US_COLUMNS if settings.outcomes else ())
    for key, column in names.items():
        values = _stacked([part for _, part in parts[key]])
        kind = kinds.get(key) or inferred_kind(values)
        settled, disputed, overruled = _latest(values, [len(part) for _, part in parts[key]], ids)
        if disputed:
            notes.append(
                f"{column}: {disputed:,} patents have rows that disagree, which give no label."
            )
        if overruled:
            notes.append(f"{column}: the tables differ on {overruled:,} patents. The later one counts.")
        stored = _free_name(column, names, taken)
        files = ", ".join(name for name, _ in parts[key])
        values = settled.reindex(ids).where(funnel.kept)
        labels[stored], task = as_task(values, stored, kind, f"The column {column} of {files}.")
        tasks.append(task)
    frame = pd.DataFrame(labels, ids)
    funnel.step("labelled", {"empty or disagreeing values": frame.isna().all(axis=1)})
    for table in tables:
        for column, values in _other_columns(table, names):
            stored = f"user_{column}" if name_key(column) in taken else column
            settled = agreed(_of_held(values, ids))[0].reindex(ids)
            frame[stored] = settled.combine_first(frame[stored]) if stored in frame else settled
    remember_columns(dataset, choices)
    change_order(dataset, labelled=held_ids.tied)
    source = "Your labels: " + ", ".join(table.name for table in tables)
    own = _of_held(pd.concat(map(_families_and_splits, tables)), ids)
    return Found([Joined(frame, tasks, Join(source=source, steps=funnel.steps, notes=notes))], own=own)


def _latest(values: pd.Series, sizes: list[int], ids: pd.Index) -> tuple[pd.Series, int, int]:
    """Each patent's value from the last table that has one. The tables' rows follow each other.

    Also how many patents have rows that disagree within a table, and between tables.
    """
    ends = list(accumulate(sizes, initial=0))
    each = [agreed(_of_held(values.iloc[start:end], ids)) for start, end in pairwise(ends)]
    settled = pd.concat([found for found, _ in each])
    latest = settled[~settled.index.duplicated(keep="last")]
    return latest, sum(int(disputed.sum()) for _, disputed in each), int(agreed(settled)[1].sum())


def _families_and_splits(table: UserTable) -> pd.DataFrame:
    def column(field: str) -> pd.Series:
        cells = next((table.cells[name] for name in table.columns.of(field)), [None] * len(table.cells))
        return pd.Series(
            [None if not cell or is_missing(cell) else cell for cell in cells], dtype=object
        )

    return pd.DataFrame(
        {"family": column("family").map(family_in, "ignore").array, "split": column("split").array},
        table.cells.index,
    )


def _of_held(rows: Any, ids: pd.Index) -> Any:
    """`Index.isin` would be slow: it turns each id into an Arrow scalar."""
    return rows[ids.get_indexer(rows.index) >= 0]


def _label_columns(table: UserTable, kinds: dict[str, str]) -> tuple[dict[str, pd.Series], str]:
    """The parsed label columns, and a text that says why the others are none."""
    usable, passed = {}, []
    for column in table.cells.columns:
        kind = kinds.get(name_key(column))
        keyed = column in table.columns.of(*_KEYS) or _KEY_NAME.fullmatch(column.lower())
        textual = column in table.columns.of(*_DOCUMENT)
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
    if not usable and not table.columns.of("family", "split"):
        raise MsabertError(
            f"{table.name} has no column of labels: {', '.join(passed)}.",
            Remedy("Add one, or force one with {label_kind}.", label_kind="COLUMN=KIND"),
        )
    return usable, ", ".join(passed)


def _other_columns(table: UserTable, tasks: Container[str]) -> Iterator[tuple[str, pd.Series]]:
    """The columns that are no task, no id and no prose. They are stored, to serve as controls."""
    unfit = table.columns.of("id", "application_number", *SECTIONS)
    for column in table.cells.columns:
        if column in unfit or name_key(column) in tasks:
            continue
        with suppress(MsabertError):  # Whoever names it as a control is told that it is not there.
            where, past = f"{table.name}, column {column}", column in table.columns.of(*DATES)
            values = parse_control(table.cells[column], where, table.kind, past)
            if values.dtype != "string" or values.str.len().fillna(0).mean() <= PROSE_CHARACTERS:
                yield column, values


def _kinds(dataset: Dataset, settings: LabelSettings, columns: Iterable[str]) -> dict[str, str]:
    """The overrides by column key. A column answers to its stored name too.

    One that the folder remembers may outlast its table.
    """
    names = list(dict.fromkeys(columns))
    keys = {name_key(column) for column in names}
    oecd = {"quality", *INDICATORS} if settings.oecd else set()
    kinds = {}
    remembered = LabelSettings(label_kind=dataset.info().settings.get("label_kind", [])).kinds
    for column, kind in settings.kinds.items():
        key = name_key(column)
        key = key if key in keys else key.removeprefix("user_")
        if key not in keys | oecd and column not in remembered:
            raise MsabertError(
                f"{column} is no column of the labels (found: {', '.join(names) or 'none'}).",
                Remedy("Correct {label_kind}, or give {forget}.", forget="label-kind"),
            )
        kinds[key] = kind
    return kinds


def _stacked(parts: list[pd.Series]) -> pd.Series:
    if len({str(part.dtype) for part in parts}) > 1:
        parts = [class_names(part) if part.dtype == "float64" else part for part in parts]
    return pd.concat(parts)


def _free_name(column: str, others: dict[str, str], taken: Container[str]) -> str:
    if name_key(column) not in taken:
        return column
    stored = f"user_{column}"
    while name_key(stored) in others:
        stored = f"user_{stored}"
    say(f"The name {column} is taken, so your column is stored as {stored}.")
    return stored
