"""A list of patent numbers as people keep one: a number a line, or a table with a number column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.numbers import (
    ABROAD,
    application_number,
    is_number,
    patent_id,
    split_numbers,
    unwrapped,
)
from msabert.patent.record import Skipped
from msabert.pipeline.sources.files import file_name, text_lines
from msabert.pipeline.sources.tables.columns import KEY_FIELDS, Choices, listing
from msabert.pipeline.sources.tables.grids import HEADER_WITHIN
from msabert.pipeline.sources.tables.table_reader import TableFile, open_table

TOO_OLD = "a patent from before 1976"
_FIRST_OF_1976 = 3_930_271
_SEPARATOR = re.compile(r'[;|\t",]')
_BULLET = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
# Grants pass 13 million in about 2027, while series 14 to 19 hold every application since 2013.
_FIRST_APPLICATION = "14000000"


@dataclass(frozen=True)
class NumberList:
    ids: list[str]
    """The US numbers that the USPTO has text for, in order, each once."""
    skipped: list[Skipped]

    @property
    def of_any_year(self) -> set[str]:
        """With the patents from before 1976, which the user's own tables may hold."""
        old = (us_number(item.document) for item in self.skipped if item.reason == TOO_OLD)
        return {*self.ids, *filter(None, old)}


def read_numbers(path: str, columns: Choices | None = None) -> NumberList:
    path = str(path)
    ids: dict[str, None] = {}
    skipped = []
    with open_table(path, columns) as table:
        for place, text in list_entries(table):
            if reason := _reason(text):
                skipped.append(Skipped(document=text[:80] or place, reason=reason, detail=place))
            else:
                ids[patent_id(text) or ""] = None
    if not ids and not skipped:
        raise MsabertError(f"{path} lists no numbers. Write one a line, such as US 7,861,515 B2.")
    return NumberList(list(ids), skipped)


def us_number(text: str) -> str | None:
    """In a list of patents, five or six digits are one too. Fewer are more likely a count."""
    return patent_id(text) or (patent_id("US" + text) if re.match(r"\d[\d,]{3}\d", text) else None)


def looks_like_number(text: str) -> bool:
    return _reason(text) != "not a patent number"


def _reason(text: str) -> str | None:
    """Why the text is nothing to fetch."""
    is_application = text.isdigit() and len(text) == 8 and text >= _FIRST_APPLICATION
    if not is_application and (identity := us_number(text)):
        if identity[2:].isdigit() and int(identity[2:]) < _FIRST_OF_1976:
            return TOO_OLD
        if patent_id(text):
            return None
    if ABROAD.match(unwrapped(text)) or (
        patent_id(text.rpartition(" ")[2]) and text.isupper() and " " in text
    ):
        return "not a US number"
    return "an application number" if application_number(text) else "not a patent number"


def list_entries(table: TableFile) -> Iterator[tuple[str, str]]:
    if table.kind in ("json", "parquet", "dta") or _has_header(table):
        yield from _table_entries(table)
        return
    table.warn_of_choices((), KEY_FIELDS)
    remarks: dict[str, None] = {}
    for number, line in _lines(table):
        if not line.startswith("#") or patent_id(line):
            entries, others = on_line(line)
            remarks |= dict.fromkeys(others)
            yield from ((f"{table.name}, line {number}", text) for text in entries)
    if remarks:
        # What might be a number comes first, where the listing does not cut it off.
        pieces = sorted(remarks, key=_is_remark)
        tell = say if _is_remark(pieces[0]) else warn
        tell(f"{file_name(table.name)}: taken for remarks, and not for numbers: {listing(pieces)}.")
    if table.kind in ("xlsx", "xls") and table.notes:
        say(f"{file_name(table.name)}: {table.notes}")


def _has_header(table: TableFile) -> bool:
    top = list(islice(_lines(table), HEADER_WITHIN))
    rows = ([piece.strip() for piece in _SEPARATOR.split(line)] for _, line in top)
    return any(any(map(table.is_name, row)) and not any(map(patent_id, row)) for row in rows)


def _lines(table: TableFile) -> Iterator[tuple[int, str]]:
    if table.kind in ("xlsx", "xls"):
        for sheet in table.sheets():
            yield from ((number, "\t".join(cells)) for number, cells, _ in chain(sheet.top, sheet.rest))
        return
    with table.text() as text:
        lines = enumerate(map(str.strip, text_lines(text, table.name)), 1)
        yield from (line for line in lines if line[1])


def on_line(line: str) -> tuple[list[str], list[str]]:
    """What a line lists, and the other pieces, which are remarks or a table's further cells."""
    line = _BULLET.sub("", line).partition(" #")[0]
    pieces = split_numbers(line)
    if len(pieces) > 1 and pieces[0].isalpha() and is_number(whole := " ".join(pieces)):
        return [whole], []
    named = [piece for piece in pieces if is_number(piece) and not piece[0].isdigit()]
    if not named and any(len(piece) == 2 and ABROAD.match(piece) for piece in pieces):
        # The office has a cell of its own.
        return [" ".join(pieces)], []
    numbers = [piece for piece in pieces if looks_like_number(piece) and len(piece) > 2]
    if not numbers:
        entries = pieces[:1] if "\t" in line else _SEPARATOR.split(line)
        return [entry.strip() for entry in entries if entry.strip()], []
    words = [piece for piece in pieces if piece not in numbers and _is_remark(piece)]
    if "\t" in line and (words or (named and len(named) < len(pieces))):
        entries = (sorted(named, key=lambda piece: not patent_id(piece)) or pieces)[:1]
    elif words:
        # Among other cells, bare digits may be anything.
        doubtful = [piece for piece in pieces[0 if named else 1 :] if piece.isdigit()]
        entries = [piece for piece in pieces if piece not in (*words, *doubtful)] or pieces[:1]
    else:
        entries = pieces
    return entries, [piece for piece in pieces if piece not in entries]


def _is_remark(piece: str) -> bool:
    """Words, and no misspelt number or id."""
    return not re.search(r"\d[\d,./]{4}" if " " in piece else r"\d", piece)


def _table_entries(table: TableFile) -> Iterator[tuple[str, str]]:
    columns = None
    for row in table.rows():
        if row.fault:
            raise MsabertError(f"{table.name}, {row.place}: {row.fault}.")
        if not columns:
            table.warn_of_choices((columns := row.columns).names, KEY_FIELDS)
        offered = row.numbers()
        if not offered and not row.columns.of("id", "link"):
            raise MsabertError(
                f"{table.name}, {row.place}, has no column of patent numbers (found: "
                f"{listing(row.cells)}).",
                Remedy("Name it with {column}.", column="id=NAME"),
            )
        # A foreign number beside a row counter in the millions must not lose to it.
        telling = (text for text in offered if patent_id(text) or ABROAD.match(text))
        best = sorted(telling, key=str.isdigit) or offered or [row.text("link")]
        yield f"{table.name}, {row.place}", best[0]
    if columns:
        used = columns.describe(KEY_FIELDS) or "id from the first column"
        unused = f" Not used: {names}." if (names := columns.unused(KEY_FIELDS)) else ""
        say(f"{file_name(table.name)}: {used}.{unused} {table.notes}".strip())
