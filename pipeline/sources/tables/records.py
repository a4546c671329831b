"""Tables whose cells come with their names and types: JSON, Parquet and Stata."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from msabert.notices import MsabertError
from msabert.patent.record import SECTIONS, WrittenRow
from msabert.pipeline.sources.files import text_lines
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.tables.columns import Cells, meaning

_BATCH_BYTES = 2**22
_LIST = re.compile(r"""\[\s*(?:['"{]|\]$)|\{['"]""")
_TEXT_KEYS = ("text", "code", "name", "value")
_ROWS_WITHIN = 3
"""How many objects may enclose the rows."""


class NamedCells(NamedTuple):
    place: str
    cells: Cells
    fault: str | None = None
    written: WrittenRow = WrittenRow()
    sheet: str = ""


def cell_text(value: object) -> str | None:
    """A list gives a line for each item. Of texts in several languages, the English one counts."""
    if isinstance(value, list | tuple):
        value = "\n".join(filter(None, map(cell_text, _preferred(list(value)))))
    elif isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    elif isinstance(value, datetime):
        value = value.isoformat().removesuffix("T00:00:00")
    elif isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, dict):
        value = cell_text(next(filter(None, map(value.get, _TEXT_KEYS)), None))
    return None if value is None else str(value).strip() or None


def unlisted(text: str | None) -> str | None:
    """A list that Python or JSON wrote into a cell gives a line for each item. Other text stays."""
    if not (text and text[0] in "[{" and text[-1] in "]}" and _LIST.match(text)):
        return text
    # NumPy puts no commas between items, and Python would join those into one.
    literal = (
        text if re.search(r"""['"}],""", text) else re.sub(r"""(?<=['"}])\s+(?=['"{])""", ",", text)
    )
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            items = cell_text(value := parse(literal))
            return _whole(items) if items else text if any(value) else None
    return text


def _preferred(items: list[Any]) -> list[Any]:
    if not items or not all(isinstance(item, dict) for item in items):
        return items
    languages = [str(item.get("language", item.get("lang"))).lower() for item in items]
    wanted = "en" if "en" in languages else languages[0]
    kept = (item for item, language in zip(items, languages, strict=True) if language == wanted)
    return sorted(kept, key=lambda item: item.get("first") is not True)


def json_records(text: IO[str], name: str) -> Iterator[NamedCells]:
    lines = (line for line in enumerate(text_lines(text, name), 1) if line[1].strip())
    top = list(islice(lines, 1))
    if top and (top[0][1].lstrip().startswith("[") or top[0][1].strip() == "{"):
        yield from _json_whole(top[0][1] + text.read(MAX_DOCUMENT_BYTES), name)
        return
    for number, line in chain(top, lines):
        try:
            rows = _enclosed_rows(value := json.loads(line))
            for item, row in enumerate(rows or [value], 1):
                yield _json_record(f"line {number}, item {item}" if rows else f"line {number}", row)
        except (ValueError, RecursionError):
            yield NamedCells(
                f"line {number}", {}, "it is not valid JSON", WrittenRow([], [line.strip()])
            )


def _json_whole(content: str, name: str) -> list[NamedCells]:
    try:
        value = json.loads(content)
        items = value if isinstance(value, list) else _enclosed_rows(value) or [value]
        return [_json_record(f"item {number}", item) for number, item in enumerate(items, 1)]
    except (ValueError, RecursionError) as error:
        raise MsabertError(
            f"{name} is not valid JSON of at most {MAX_DOCUMENT_BYTES // 2**20} MB ({error}). "
            "Write one object a line."
        ) from None


def _enclosed_rows(value: object, depth: int = 1) -> list[Any]:
    """The rows inside an API's answer. Empty for an object that is a row itself."""

    def fields(row: dict[str, Any]) -> int:
        known = (meaning(key) for key, item in row.items() if key in SECTIONS or _is_cell(item))
        return sum(found[0] in ("id", "link", *SECTIONS) for found in known if found)

    if not isinstance(value, dict) or depth > _ROWS_WITHIN or fields(value):
        return []
    inner = (
        item if isinstance(item, list) else _enclosed_rows(item, depth + 1) for item in value.values()
    )
    tables = [rows for rows in inner if rows and isinstance(rows[0], dict) and fields(rows[0])]
    return max(tables, key=lambda rows: (fields(rows[0]), len(rows)), default=[])


def _is_cell(item: object) -> bool:
    return bool(cell_text(item[:1] if isinstance(item, list) else item))


def _whole(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file or tokenizer takes."""
    return text.encode(errors="replace").decode()


def _json_record(place: str, value: object) -> NamedCells:
    if not isinstance(value, dict):
        return NamedCells(place, {}, "it is not a JSON object", WrittenRow([], [value]))
    texts = ((key, cell_text(item)) for key, item in value.items())
    cells = {_whole(key.strip()): text and _whole(text) for key, text in texts}
    return NamedCells(place, cells, None, WrittenRow(list(map(_whole, value)), list(value.values())))


def parquet_batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    names = [name for name in table.schema_arrow.names if not name.startswith("__index_")]
    for group in range(table.num_row_groups):
        stated = table.metadata.row_group(group)
        rows = _BATCH_BYTES * stated.num_rows // max(1, stated.total_byte_size)
        yield from table.iter_batches(max(1, min(rows, 8192)), [group], names, use_threads=False)


def stata_batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    """A labelled value is read as its number."""
    import pandas as pd

    file.seek(0)
    with pd.read_stata(file, convert_categoricals=False, chunksize=8192) as reader:
        while True:
            with warnings.catch_warnings(action="ignore"):
                if (frame := next(reader, None)) is None:
                    return
            # Through text, a float keeps its short form: 0.1, and not 0.10000000149.
            short = {name: str for name, kind in frame.dtypes.items() if kind == "float32"}
            frame = frame.astype(short).astype(dict.fromkeys(short, float))
            yield pa.RecordBatch.from_pandas(frame, preserve_index=False)
