"""A score table that starts with the input's own columns, as they were written."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import zip_longest

import pyarrow as pa

from msabert.patent.record import Document, WrittenRow
from msabert.storage.base.scores import HEADING, Spool, as_text, pack, unpack

PREFIX = "msabert_"
NAMING = ("id", "title")
TYPED_COLUMNS = (".parquet", ".dta")
"""In these formats, all cells of a column have one type."""
_PLAIN: dict[str, Callable[[str], object]] = {
    r"0|-?[1-9]\d{0,14}": int,
    r"(?!-0$|.{17})-?(0|[1-9]\d*)(\.\d*[1-9])?": lambda text: float(text) if "." in text else int(text),
    r"(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])": date.fromisoformat,
}
"""The texts whose number or date is written out just as they are."""
_UNFIT = (pa.ArrowException, OverflowError, UnicodeError, TypeError, ValueError)
Key = tuple[str, int]
"""A heading, and how many columns before it have the same."""


@dataclass
class _Column:
    patterns: list[str] = field(default_factory=lambda: list(_PLAIN))
    """Those that fit all of its cells so far, which must come from CSV or its kin."""
    kind: pa.DataType | None = field(default_factory=pa.null)
    """The type that fits all of its cells so far."""

    def survey(self, values: list[object], typed: bool) -> None:
        if not (filled := [value for value in values if value is not None]):
            return
        self.patterns = [] if typed else [p for p in self.patterns if all(_fits(p, v) for v in filled)]
        try:
            kinds = [pa.schema({"": kind}) for kind in (self.kind, pa.array(filled).type)]
            self.kind = pa.unify_schemas(kinds, promote_options="permissive")[0].type
        except _UNFIT:
            self.kind = None
        self.kind = self.kind if len({type(v) for v in filled} - {int}) < 2 else None

    def finished(self, packed: list[str | None], ending: str) -> pa.Array:
        if self.patterns and self.kind == pa.string() and ending != ".csv":
            parse = _PLAIN[self.patterns[0]]
            values = [cell and parse(str(unpack(cell).value)) for cell in packed]
            kind = [pa.int64(), pa.float64(), pa.date32()][list(_PLAIN).index(self.patterns[0])]
            typed = ending in TYPED_COLUMNS
            return pa.array(values, kind) if typed else pa.array(map(pack, values), pa.string())
        if ending not in TYPED_COLUMNS:
            return pa.array(packed, pa.string())
        values = [unpack(cell).value for cell in packed]
        if self.kind and (ending == ".parquet" or _suits_stata(self.kind)):
            return pa.array(values, self.kind, from_pandas=True)
        return pa.array(map(as_text, values), pa.string())


def with_input_columns(
    batches: Iterable[tuple[Sequence[Document], pa.Table]], ending: str
) -> Iterator[pa.Table]:
    """For a file with this ending. A later row may bring a new column, so the rows wait in a file.

    One of our columns gives way to the input's of that name: it is renamed, or left out if it is
    the same id or title.
    """
    columns: dict[Key, _Column] = {}
    differing: set[str] = set()
    with tempfile.TemporaryFile() as file:
        spool, ours = Spool(file), []
        for documents, table in batches:
            rows, ours = [_packed(document.written) for document in documents], table.column_names
            for key in dict.fromkeys(key for row in rows for key in row):
                columns.setdefault(key, _Column())
            differing |= {
                name for name in ours if name not in NAMING or _differs(table[name], rows, name)
            }
            for number, (key, column) in enumerate(columns.items()):
                cells = [row.get(key) for row in rows]
                typed = any(d.written.typed for d, cell in zip(documents, cells, strict=True) if cell)
                column.survey([unpack(cell).value for cell in cells], typed)
                table = table.append_column(f"\0{number}", pa.array(cells, pa.string()))
            spool.append(table)
        names = _unique((h or "unnamed") + (f" ({n + 1})" if n else "") for h, n in columns)
        ours = [name for name in ours if name in differing or name not in names]
        renamed = _unique([*names, *ours])[len(names) :]
        for table in spool:
            arrays = [
                column.finished(_cells(table, f"\0{number}"), ending)
                for number, column in enumerate(columns.values())
            ]
            fields = [
                pa.field(
                    name, array.type, metadata=None if ending in TYPED_COLUMNS else {HEADING: key[0]}
                )
                for name, key, array in zip(names, columns, arrays, strict=True)
            ]
            fields += [table.field(old).with_name(new) for old, new in zip(ours, renamed, strict=True)]
            yield pa.table([*arrays, *table.select(ours).columns], schema=pa.schema(fields))


def _packed(row: WrittenRow) -> dict[Key, str | None]:
    """A column without a heading counts only where it has a value."""
    seen, cells = Counter[str](), {}
    for heading, value in zip_longest(row.headings, row.values):
        key = heading or "", seen[heading or ""]
        seen[key[0]] += 1
        if (cell := pack(value)) or heading:
            cells[key] = cell
    return cells


def _cells(table: pa.Table, name: str) -> list[str | None]:
    return table[name].to_pylist() if name in table.column_names else [None] * len(table)


def _differs(ours: pa.ChunkedArray, rows: list[dict[Key, str | None]], name: str) -> bool:
    theirs = (as_text(unpack(row.get((name, 0))).value) for row in rows)
    return any(value not in (None, text) for value, text in zip(ours.to_pylist(), theirs, strict=True))


def _fits(pattern: str, text: object) -> bool:
    with suppress(ValueError):
        return (
            isinstance(text, str)
            and bool(re.fullmatch(pattern, text, re.ASCII))
            and _PLAIN[pattern](text) is not None
        )
    return False


def _suits_stata(kind: pa.DataType) -> bool:
    plain = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return plain or pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz)


def _unique(names: Iterable[str]) -> list[str]:
    """A name that is taken gets `PREFIX` before it."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name = PREFIX + name
        taken[name] = None
    return list(taken)
