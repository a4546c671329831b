"""A user's own cells in an Arrow column, each with its own type and format."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from msabert.patent.written import Formatted

HEADING = b"heading"
"""In a column's metadata, it marks a column of packed cells, and holds its name as it was written."""
_PARSERS: dict[str, Any] = {kind.__name__: kind.fromisoformat for kind in (datetime, date, time)}
_PARSERS |= {"Decimal": Decimal, "timedelta": lambda text: timedelta(seconds=float(text))}
_PARSERS |= {"bytes": bytes.fromhex}
_TYPE = "\0type"


def pack(cell: object) -> str | None:
    if cell is None or cell == "":
        return None
    return json.dumps(cell if isinstance(cell, Formatted) else (cell, ""), default=_typed)


def unpack(packed: str | None) -> Formatted:
    return Formatted(*json.loads(packed, object_hook=_parsed)) if packed else Formatted(None, "")


def is_packed(field: pa.Field) -> bool:
    return HEADING in (field.metadata or {})


def as_text(value: object) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, datetime) and not value.tzinfo and value.time() == time():
        return str(value.date())
    text = (
        json.dumps(value, default=str, ensure_ascii=False)
        if isinstance(value, list | dict)
        else str(value)
    )
    return text.encode(errors="replace").decode()


def _typed(value: object) -> dict[str, str] | str:
    if isinstance(value, timedelta):
        return {_TYPE: "timedelta", "text": str(value.total_seconds())}
    if isinstance(value, bytes):
        return {_TYPE: "bytes", "text": value.hex()}
    kinds = (kind.__name__ for kind in (datetime, date, time, Decimal) if isinstance(value, kind))
    return {_TYPE: kind, "text": str(value)} if (kind := next(kinds, "")) else str(value)


def _parsed(record: dict[str, Any]) -> object:
    return _PARSERS[record[_TYPE]](record["text"]) if _TYPE in record else record
