"""A list of patent numbers as people keep one: a number a line, or a table with a number column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import is_known, named, numbers_in
from msabert.pipeline.documents.files import as_text, open_file, text_lines
from msabert.pipeline.documents.table_reader import sheet_lines, table_kind, table_rows
from msabert.pipeline.formats.numbers import application_number, patent_id
from msabert.storage.patents import Skipped

# A comma before exactly three digits is part of a number.
_SEPARATOR = re.compile(r'[;|\t"]|,(?!\d{3}(?!\d))')
_BULLET = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_ABROAD = re.compile(r"(?!US|PP|RE|NO\.)(?:[A-Z]{2}(?:$|[\s-]*[A-Z]?\d)|PCT/)", re.IGNORECASE)
# Grants pass 13 million in about 2027, while series 14 to 19 hold every application since 2013.
_FIRST_APPLICATION = "14000000"


@dataclass(frozen=True)
class NumberList:
    ids: list[str]
    """The US numbers, in order, each once."""
    skipped: list[Skipped]


def read_numbers(path: str) -> NumberList:
    path = str(path)
    ids: dict[str, None] = {}
    skipped = []
    with open_file(path) as file:
        for place, text in _entries(file, path):
            if identity := _identity(text):
                ids[identity] = None
            else:
                skipped.append(Skipped(document=text[:80] or place, reason=_reason(text), detail=place))
    if not ids and not skipped:
        raise MsabertError(f"{path} lists no numbers. Write one a line, such as US 7,861,515 B2.")
    return NumberList(list(ids), skipped)


def _identity(text: str) -> str | None:
    is_application = text.isdigit() and len(text) == 8 and text >= _FIRST_APPLICATION
    return None if is_application else patent_id(text)


def _reason(text: str) -> str:
    if _ABROAD.match(text) or (patent_id(text.rpartition(" ")[2]) and text.isupper()):
        return "not a US number"
    return "an application number" if application_number(text) else "not a patent number"


def _entries(file: IO[bytes], path: str) -> Iterator[tuple[str, str]]:
    kind = table_kind(file, path)
    lines = [] if kind in ("json", "parquet") else _lines(file, path, kind)
    top = (piece.strip() for _, line in lines[:30] for piece in _SEPARATOR.split(line))
    if kind in ("json", "parquet") or any(is_known(piece) and piece[-1] != ":" for piece in top):
        yield from _table_entries(file, path)
        return
    for number, line in lines:
        if not line.startswith("#") or patent_id(line):
            yield from ((f"{path}, line {number}", text) for text in _on_line(line))


def _lines(file: IO[bytes], path: str, kind: str) -> list[tuple[int, str]]:
    if kind == "xlsx":
        return [(number, "\t".join(cells)) for number, cells in sheet_lines(file, path)]
    with as_text(file, path) as text:
        return [(n, line.strip()) for n, line in enumerate(text_lines(text, path), 1) if line.strip()]


def _on_line(line: str) -> list[str]:
    """Several numbers, or one number with remarks beside it."""
    line = _BULLET.sub("", line).partition(" #")[0]
    if patent_id(line):
        return [line]
    pieces = [piece.strip() for piece in _SEPARATOR.split(line) if piece.strip()]
    if any(len(piece) == 2 and _ABROAD.match(piece) for piece in pieces):
        return [" ".join(pieces)]
    pieces = list(
        chain.from_iterable(p.split() if all(map(patent_id, p.split())) else [p] for p in pieces)
    )
    if all(patent_id(piece) or _reason(piece) != "not a patent number" for piece in pieces):
        return pieces
    # Among other cells, bare digits may be anything.
    return [p for p in pieces if patent_id(p) and not p[0].isdigit()][:1] or pieces[:1]


def _table_entries(file: IO[bytes], path: str) -> Iterator[tuple[str, str]]:
    for row in table_rows(file, path):
        if row.fault:
            raise MsabertError(f"{path}, {row.place}: {row.fault}.")
        offered = numbers_in(row.cells)
        if not offered and not named(tuple(row.cells), "id"):
            raise MsabertError(
                f"{path}, {row.place}, has no column of patent numbers (found: "
                f"{', '.join(row.cells)[:200]}). Name it `id` or `publication number`."
            )
        # A foreign number beside a row counter in the millions must not lose to it.
        telling = (text for text in offered if patent_id(text) or _ABROAD.match(text))
        best = sorted(telling, key=str.isdigit) or offered or [""]
        yield f"{path}, {row.place}", best[0]
