"""The kinds of value in the USPTO's tables, read a column at a time."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.patent.numbers import patent_id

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
