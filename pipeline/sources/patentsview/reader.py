"""Stream the PatentsView tables, and check each value on the way."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial, reduce
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from msabert.notices import MsabertError
from msabert.patent.numbers import patent_id
from msabert.pipeline.sources.blocks import MAX_LINE_BYTES, blocks, parse_block
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.patentsview.table_files import TableFile
from msabert.terminal import one_line

# Documents are joined by whole numbers, which take less time and memory than text. A utility patent
# and a publication are their own number. Other series are set apart by a multiple of `SERIES_STEP`.
SERIES, SERIES_STEP = ["", "D", "RE", "PP", "H", "T"], 10**12
LAST_UTILITY = 19_999_999
_PUBLICATION_YEAR = 10**7
_USUAL = r"^(?:US)?(?P<series>D|RE|PP|)0*(?P<serial>1\d{7}|[1-9]\d{0,6})(?:[AB]\d)?$"
_NULLS = pa.array(["NULL", "\\N"])
_FLAGS = dict.fromkeys(("0", "0.0", "false"), False) | dict.fromkeys(("1", "1.0", "true"), True)

Reader = Callable[[pa.Array], pa.Array]


def each_distinct(parse: Callable[[str], object], kind: pa.DataType) -> Reader:
    """Read a column with few distinct values in Python. A `ValueError` gives null."""

    @lru_cache(2**16)
    def value(text: str) -> object:
        try:
            return parse(text.strip())
        except ValueError:
            return None

    def read(texts: pa.Array) -> pa.Array:
        coded = texts.dictionary_encode()
        return pa.array(map(value, coded.dictionary.to_pylist()), kind).take(coded.indices)

    return read


def document_numbers(texts: pa.Array) -> pa.Array:
    """Digits alone are cast, the other usual spellings matched, and only the rest read in Python."""
    digits = pc.and_(pc.ascii_is_decimal(texts), pc.less(pc.binary_length(texts), 18))
    numbers = pc.if_else(digits, texts, None).cast(pa.int64())
    cast = numbers.fill_null(0).to_numpy()
    utility = (cast > 0) & (cast <= LAST_UTILITY)
    publication = (cast > 2001 * _PUBLICATION_YEAR) & (cast < 2100 * _PUBLICATION_YEAR)
    others = pa.array(np.logical_not(utility | publication))
    return pc.replace_with_mask(numbers, others, _spelt_numbers(texts.filter(others)))


def _spelt_numbers(texts: pa.Array) -> pa.Array:
    series, serial = pc.extract_regex(texts, _USUAL).flatten()
    start = pc.multiply(pc.index_in(series, pa.array(SERIES)).cast(pa.int64()), SERIES_STEP)
    numbers = pc.add(start, serial.cast(pa.int64()))
    others = numbers.is_null()
    rest = each_distinct(_number, pa.int64())(texts.filter(others))
    return pc.replace_with_mask(numbers, others, rest)


def _number(text: str) -> int | None:
    found = re.fullmatch(r"US([A-Z]*)(\d+)", patent_id(text) or patent_id(f"US{text}") or "")
    return SERIES.index(found[1]) * SERIES_STEP + int(found[2]) if found else None


def id_of(number: int) -> str:
    return f"US{SERIES[number // SERIES_STEP]}{number % SERIES_STEP}"


def _day(text: str) -> date | None:
    day = date.fromisoformat(text[:10].replace("/", "-"))
    return day if 1900 <= day.year <= 2100 else None


def _count(text: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"(\d{1,4})(\.0+)?", text)) else None


def _subclass(text: str) -> int | None:
    """Subclasses are only counted, and numbers are quicker to tell apart."""
    return int(text, 36) if re.fullmatch(r"[A-HY]\d\d[A-Z]", text.upper()) else None


def _symbols(texts: pa.Array) -> pa.Array:
    bare = pc.ascii_upper(pc.replace_substring(texts, " ", ""))
    return pc.if_else(pc.match_substring_regex(bare, r"^[A-HY]\d\d[A-Z]\d+/\d"), bare, None)


@dataclass(frozen=True)
class Kind:
    read: Reader
    """Gives null for a text that is no such value."""
    expected: str
    may_be_empty: bool = False
    tolerance: float = 0.01
    """The share of rows in which it may be wrong. Those values are counted and left out."""
    optional: bool = False
    """Whether a table may lack the column."""


NUMBER = Kind(document_numbers, "a patent number like 7861515")
LINKED = Kind(document_numbers, "a number like 7861515 or 20110113777", may_be_empty=True)
CITED = replace(LINKED, may_be_empty=False, tolerance=0.25)
DAY = Kind(each_distinct(_day, pa.date32()), "a date like 2015-01-31")
FILED = replace(DAY, tolerance=0.25)
COUNT = Kind(each_distinct(_count, pa.int32()), "a whole number")
CLAIMS = replace(COUNT, may_be_empty=True)
FIELD = replace(COUNT, tolerance=0.25)
FLAG = Kind(each_distinct(lambda t: _FLAGS.get(t.lower()), pa.bool_()), "0 or 1", may_be_empty=True)
TEXT = Kind(pc.utf8_trim_whitespace, "text", may_be_empty=True)
REMARK = replace(TEXT, optional=True)
PROSE = Kind(lambda texts: pc.if_else(pc.is_in(texts, _NULLS), "", texts), "text", may_be_empty=True)
SUBCLASS = Kind(each_distinct(_subclass, pa.int32()), "a subclass like H01M")
SYMBOL = Kind(_symbols, "a CPC symbol like H01M4/13")

MAX_BROKEN_LINES = 1e-4
MAX_BROKEN_COUNT = 100_000
AS_SERVED = "Use the file as the USPTO serves it."
_UNQUOTED = r"g_detail_desc_text_200[1-4]"
_ROW_START, _ROW_END = re.compile(rb'"?[A-Z]{0,2}\d{3,9}"?\t'), re.compile(rb'\t"?\d*"?\r?\n?\Z')

LAYOUTS: dict[str, dict[str, Kind]] = {
    "g_patent": {"patent_id": NUMBER, "patent_date": DAY, "num_claims": CLAIMS, "withdrawn": FLAG},
    "g_application": {"patent_id": NUMBER, "filing_date": FILED},
    "g_us_patent_citation": {"patent_id": NUMBER, "citation_patent_id": CITED},
    "g_us_application_citation": {"patent_id": NUMBER, "citation_document_number": CITED},
    "g_wipo_technology": {"patent_id": NUMBER, "wipo_field_sequence": COUNT, "wipo_field_id": FIELD},
    "g_cpc_current": {"patent_id": NUMBER, "cpc_subclass": SUBCLASS},
    "pg_granted_pgpubs_crosswalk": {"pgpub_id": LINKED, "patent_id": LINKED, "application_id": TEXT},
    "pg_published_application": {"pgpub_id": NUMBER, "filing_date": FILED},
}
"""The columns that are read from each PatentsView table."""


def read_table(
    file: TableFile | None, layout: Mapping[str, Kind], notes: list[str]
) -> Generator[pa.Table, None, None]:
    """Its rows in blocks, after an empty first one. Adds to `notes` what could not be read."""
    broken: list[str] = []
    unread: Counter[str] = Counter()
    examples: dict[str, str] = {}

    def typed(part: pa.Table) -> pa.Table:
        columns = {}
        for name, kind in layout.items():
            texts = part[name].combine_chunks()
            columns[name] = values = kind.read(texts)
            bad = texts.filter(values.is_null())
            if len(bad := bad.drop_null() if kind.may_be_empty else bad):
                unread[name] += len(bad)
                examples.setdefault(name, (bad[0].as_py() or "")[:40])
        return pa.table(columns)

    rows = 0
    with closing(_parts(file, layout, broken)) as parts:
        for part in parts:
            rows += len(part)
            yield typed(part)
    if file is None:
        return
    if len(broken) > MAX_BROKEN_LINES * rows:
        raise MsabertError(f"{file.path} has {broken[0]}. It is cut short or altered. {AS_SERVED}")
    if not rows:
        raise MsabertError(f"{file.path} has a header and no rows. Download it again.")
    notes += [f"{file.path.name}: {len(broken):,} unreadable lines, as {broken[0]}."] if broken else []
    for column, count in unread.items():
        found = f"{examples[column]!r} in {column}"
        if count > layout[column].tolerance * rows:
            raise MsabertError(
                f"{file.path} has {found}, where {layout[column].expected} is expected "
                f"({count:,} of {rows:,} rows). {AS_SERVED}"
            )
        notes.append(f"{file.path.name}: {count:,} unreadable values, as {found}.")


def _parts(
    file: TableFile | None, layout: Mapping[str, Kind], broken: list[str]
) -> Generator[pa.Table, None, None]:
    """The text of the columns, after an empty first part. Adds to `broken` for each skipped line."""

    def skip(row: csv.InvalidRow) -> str:
        if row.text.strip():
            text = f"a line of {row.actual_columns} fields, not {len(header)}: {row.text[:60]!r}"
            broken.append(broken[0] if broken else text)
        return "skip" if len(broken) < MAX_BROKEN_COUNT else "error"

    yield pa.schema(dict.fromkeys(layout, pa.string())).empty_table()
    if file is None:
        return
    longest = MAX_DOCUMENT_BYTES if PROSE in layout.values() else MAX_LINE_BYTES
    with file.open() as stream, closing(blocks(stream, file.path, longest=longest)) as source:
        header, block = _header(stream, file, [n for n in layout if not layout[n].optional]), b"\n"
        columns = [name for name in layout if name in header]
        if re.search(_UNQUOTED, file.path.name) and header[:2] == ["patent_id", "description_text"]:
            yield from _unquoted_descriptions(stream)
            return
        places = list(map(header.index, columns))
        dialect = {"delimiter": "\t", "newlines_in_values": True, "invalid_row_handler": skip}
        for block in source:
            try:
                part = parse_block(block, len(header), places, True, **dialect).rename_columns(columns)
            except pa.ArrowInvalid as error:
                raise MsabertError(
                    f"Cannot read {file.path}: {one_line(str(error))}. {AS_SERVED}"
                ) from None
            if all(column.null_count for column in part.columns):
                part = part.filter(reduce(pc.or_, map(pc.is_valid, part.columns)))
            for name in layout.keys() - columns:
                part = part.append_column(name, pa.nulls(len(part), pa.string()))
            yield part
    if broken and not block.endswith(b"\n"):
        raise MsabertError(f"{file.path} is cut short: it ends within a line. Download it again.")


def _unquoted_descriptions(stream: IO[bytes]) -> Iterator[pa.Table]:
    """Quotes are text here and line breaks are bare, so a row is known by its first and last cell."""
    rows: list[list[bytes]] = []
    lines = [b"\t0\n"]
    for line in chain(iter(partial(stream.readline, MAX_DOCUMENT_BYTES), b""), [b""]):
        if not line or (_ROW_START.match(line) and _ROW_END.search(lines[-1][-20:])):
            patent, _, text = _ROW_END.sub(b"", b"".join(lines)).partition(b"\t")
            quoted = (
                len(text) > 1
                and text[0] == text[-1] == 34
                and b'"' not in text[1:-1].replace(b'""', b"")
            )
            rows += (
                [[patent.strip(b'"'), text[1:-1].replace(b'""', b'"') if quoted else text]]
                if patent
                else []
            )
            lines = []
        lines.append(line)
        if rows and (len(rows) == 200 or not line):
            cells = [
                [cell.decode(errors="replace") for cell in column] for column in zip(*rows, strict=True)
            ]
            yield pa.table(cells, ["patent_id", "description_text"])
            rows = []


def _header(stream: IO[bytes], file: TableFile, columns: list[str]) -> list[str]:
    line = stream.readline(MAX_LINE_BYTES).decode("utf-8-sig", "replace")
    header = [cell.strip().strip('"').strip().lower() for cell in line.split("\t")]
    if missing := [column for column in columns if column not in header]:
        found = one_line(", ".join(header)[:300]) or "nothing"
        raise MsabertError(
            f"{file.path} has no {' or '.join(missing)} column (found: {found}). Its first line must "
            "be the header, with tabs between the names, in UTF-8."
        )
    if twice := [column for column in columns if header.count(column) > 1]:
        raise MsabertError(f"{file.path} has two {twice[0]} columns. Remove one of them.")
    return header


def with_codes(cpc: TableFile, codes: Sequence[str]) -> np.ndarray:
    """The patents with a symbol that is one of `codes`, or lies in its section, class or main group."""
    # With a slash after both, H01M4 takes H01M4/13 and not H01M40/00, and H01M4/13 not H01M4/131.
    pattern = (
        "^(" + "|".join(code + ("(/|$)" if len(code) > len("H01M") else "") for code in codes) + ")"
    )
    found = []
    for part in read_table(cpc, {"patent_id": NUMBER, "cpc_group": SYMBOL}, []):
        coded = part["patent_id"].filter(pc.match_substring_regex(part["cpc_group"], pattern))
        found.append(np.unique(coded.drop_null()))
    return np.unique(np.concatenate(found))


def grants(patents: TableFile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every number in ascending order, with its day of grant and whether it was withdrawn."""
    layout = {k: v for k, v in LAYOUTS["g_patent"].items() if k != "num_claims"}
    table = pa.concat_tables(read_table(patents, layout, []))
    table = table.filter(pc.and_(table["patent_id"].is_valid(), table["patent_date"].is_valid()))
    numbers, firsts = np.unique(table["patent_id"], return_index=True)
    days, withdrawn = np.asarray(table["patent_date"]), np.asarray(table["withdrawn"].fill_null(False))
    return numbers, days[firsts], withdrawn[firsts]


def within(days: np.ndarray, span: tuple[date, date]) -> np.ndarray:
    return (days >= np.datetime64(span[0])) & (days <= np.datetime64(span[1]))
