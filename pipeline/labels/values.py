"""Turn a column of values into a task: which kind it is, and how it is stored."""

import re
from collections import Counter
from unicodedata import normalize

import pandas as pd

from msabert.notices import MsabertError, Remedy
from msabert.patent.numbers import patent_id
from msabert.pipeline.sources.tables.values import is_missing, parse_dates, parse_numbers
from msabert.storage.labels.labels import Task, TaskKind

MAX_CLASSES = 1000
FEW = 10
LOG_SKEW = 1.5
PROSE_CHARACTERS = 60
_NUMERIC = re.compile(r"[-+−$€£]{0,2}[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+|[%€])?")
_TRUTH = {"true": 1.0, "false": 0.0}


def parse_values(cells: pd.Series, where: str, table_kind: str, kind: str | None) -> pd.Series:
    """Numbers if all cells are; else text, each class in the letter case that it most often has."""
    tidy = {
        cell: None if is_missing(cell) else normalize("NFC", " ".join(cell.split()))
        for cell in set(cells)
    }
    texts = [tidy[cell] for cell in cells.tolist()]
    spellings = Counter(filter(None, texts))
    if all(text.casefold() in _TRUTH for text in spellings):
        return pd.Series([text and _TRUTH[text.casefold()] for text in texts], cells.index, "float64")
    if (numbers := parse_numbers(texts, where, table_kind)) is not None:
        return pd.Series(numbers, cells.index, "float64")
    if kind in ("regression", "log") or not (kind or _are_dates(list(spellings)[:100])):
        odd = [text for text in spellings if not _NUMERIC.fullmatch(text)]
        if kind or 2 * sum(map(spellings.__getitem__, odd)) < spellings.total():
            problem = (
                f"{odd[0][:40]!r} is not a number"
                if odd
                else "its numbers are spelled in different ways"
            )
            raise MsabertError(
                f"{where}: {problem}.",
                Remedy(
                    "Correct or empty the cell, or give {label_kind} with COLUMN=multiclass or "
                    "COLUMN=skip."
                ),
            )
    usual = {text.casefold(): text for text, _ in reversed(spellings.most_common())}
    return pd.Series([text and usual[text.casefold()] for text in texts], cells.index, "string")


def parse_control(cells: pd.Series, where: str, table_kind: str, past: bool = False) -> pd.Series:
    """Numbers, dates, or else text. `past` is for dates that cannot lie in the future."""
    texts = cells.tolist()
    if parse_numbers(dict.fromkeys(texts), where, table_kind) is None and (
        days := parse_dates(texts, where, past)
    ):
        return pd.Series(days, cells.index, "datetime64[s]")
    return parse_values(cells, where, table_kind, "multiclass")


def why_no_task(values: pd.Series) -> str | None:
    counts = values.value_counts()
    if len(counts) < 2:
        return "one value" if len(counts) else "empty"
    if values.dtype == "float64":
        return None
    common = list(counts.index[:100])
    if all(map(patent_id, common)):
        return "patent numbers"
    if _are_dates(common):
        return "dates"
    varied = len(counts) > min(MAX_CLASSES, max(FEW, counts.sum() / 2))
    return "free text" if varied or values.str.len().mean() > PROSE_CHARACTERS else None


def inferred_kind(values: pd.Series) -> str:
    known = values.dropna()
    distinct = known.nunique()
    if values.dtype != "float64":
        return "binary" if distinct == 2 else "multiclass"
    whole = bool((known % 1 == 0).all())
    if whole and distinct == 2:
        return "binary"
    if whole and distinct <= min(FEW, len(known) / 3) and known.max() - known.min() <= FEW:
        return "multiclass"
    return "log" if known.min() >= 0 and known.max() > FEW and known.skew() > LOG_SKEW else "regression"


def as_task(values: pd.Series, column: str, kind: str, meaning: str) -> tuple[pd.Series, Task]:
    known = values.dropna()
    advice = Remedy("Give {label_kind} another kind for {0}.", column)
    if kind in ("regression", "log"):
        if kind == "log" and (known < 0).any():
            raise MsabertError(f"{column} has negative values, such as {known.min():g}.", advice)
        task = Task(name=column, column=column, kind="regression", meaning=meaning, log=kind == "log")
        return values, task
    if known.nunique() > (most := 2 if kind == "binary" else MAX_CLASSES):
        raise MsabertError(
            f"{column} has {known.nunique():,} values, and a {kind} task takes {most:,}.", advice
        )
    if values.dtype == "float64":
        codes = known.isin((0, 1)) if kind == "binary" else (known % 1 == 0) & (known.abs() < 2**53)
        values = values.astype("Int64") if codes.all() else class_names(values)
    classes: TaskKind = "binary" if kind == "binary" else "multiclass"
    return values, Task(name=column, column=column, kind=classes, meaning=meaning)


def class_names(numbers: pd.Series) -> pd.Series:
    return numbers.map(lambda n: re.sub(r"\.0$", "", str(n)), na_action="ignore").astype("string")


def _are_dates(texts: list[str]) -> bool:
    try:
        return parse_dates(texts, "") is not None
    except MsabertError:
        # Dates still, whichever of day and month comes first.
        return True
