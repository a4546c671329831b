"""A run's controls, read from the documents to score."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd

from msabert.notices import MsabertError
from msabert.patent.claims import CLAIM_MEASURES, measures_of
from msabert.patent.record import Patent
from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.models.data.controls import USUAL
from msabert.pipeline.models.parts.controls import TRUTH, as_values
from msabert.pipeline.sources.tables.values import is_missing, parse_dates, parse_numbers
from msabert.storage.labels.labels import name_key
from msabert.storage.runs.records import Control


def cpc_section(patent: Patent) -> str | None:
    subclass = main_subclass((*patent.cpc, *patent.ipc))
    return subclass[0] if subclass else None


def read_control(control: Control, patents: Sequence[Patent]) -> tuple[pd.Series, pd.Series]:
    """The values, and which of them are typical ones that stand in.

    An empty cell stays empty if the run has learned what that means.
    """
    key = name_key(control.name)
    found = [[cell for name, cell in p.cells.items() if name_key(name) == key] for p in patents]
    cells = [
        own[0] if own else _from_document(control, p) for own, p in zip(found, patents, strict=True)
    ]
    values = as_values(_parsed(control, cells))
    typical = values.isna() & ~(pd.Series(map(bool, found), dtype=bool) & control.gaps)
    return values.astype(object).mask(typical, _stand_in(control)), typical


def is_usual(control: Control) -> bool:
    """The year and the field need no column, as any document has them or a stand-in."""
    return control.usual or (control.built_in and control.name in USUAL)


def _stand_in(control: Control) -> float | str:
    """An undated document counts as filed today, and one without a code as of an average field."""
    if not is_usual(control):
        return control.typical
    if control.kind == "category":
        return "unknown"  # A category that training never met has no effect.
    return date.today().year if name_key(control.name) == "year" else control.typical


def _from_document(control: Control, patent: Patent) -> str | None:
    if not control.built_in:
        return None
    if control.name in CLAIM_MEASURES:
        value = dict(zip(CLAIM_MEASURES, measures_of(patent.claims), strict=True))[control.name]
        return None if value is None else str(value)
    day = patent.filing_date or patent.publication_date
    return cpc_section(patent) if control.name == "field" else str(day.year) if day else None


def _parsed(control: Control, cells: list[Any]) -> pd.Series:
    """A data folder's labels give numbers and dates as they are, and files give text."""
    if control.kind == "category":
        return pd.Series([None if c is None or is_missing(str(c)) else c for c in cells], dtype=object)
    texts = [TRUTH.get(c.strip().casefold(), c) if isinstance(c, str) else None for c in cells]
    parse = parse_dates if control.kind == "date" else parse_numbers
    if (values := parse(texts, where := f"The control {control.name}")) is None:
        odd = next((text for text in texts if parse([text], where) is None), None)
        problem = (
            f"{odd[:40]!r} is no {control.kind}" if odd else "its values are spelled in different ways"
        )
        raise MsabertError(f"{where}: {problem}. Correct the cell, or empty it.")
    merged = [
        value if isinstance(cell, str) else cell for value, cell in zip(values, cells, strict=True)
    ]
    return pd.Series(merged, dtype="datetime64[s]" if control.kind == "date" else float)
