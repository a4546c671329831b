"""Controls as features of a linear model: a bending line for a number, and a column per category."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.storage.runs.records import Control

KNOTS = 32
LEAST_PATENTS = 3
"""For a number to get an effect of its own. A category gets one whenever it recurs."""
CROSSED_BINS = 8
MOST_CROSSED = 8
"""Pairs of the first so many controls also get an effect for each pair of coarse values."""
TRUTH = {"true": "1", "false": "0"}


def as_values(column: pd.Series) -> pd.Series:
    """Floats for numbers and dates, and else each category in one spelling."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return (column.dt.year + (column.dt.day_of_year - 1) / 366).astype(float)
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype(object).map(level_of, na_action="ignore").astype(object)


def level_of(value: object) -> str:
    text = " ".join(normalize("NFC", str(value)).casefold().split()).removesuffix(".0")
    return TRUTH.get(text, text)


def describe(name: str, column: pd.Series, built_in: bool = False) -> Control:
    """It reads no label, so `column` may cover all splits."""
    values = as_values(column).dropna()
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    least = 2 if values.dtype == object else LEAST_PATENTS
    levels = [level_of(value) for value in counts.index[counts >= least]]
    shared = {"name": name, "built_in": built_in, "levels": levels, "gaps": len(values) < len(column)}
    if values.dtype == object:
        return Control.model_validate(shared | {"kind": "category", "typical": counts.index[0]})
    knots = np.unique(np.quantile(values, np.linspace(0, 1, KNOTS + 1), method="nearest"))
    kind = "date" if pd.api.types.is_datetime64_any_dtype(column) else "number"
    return Control.model_validate(
        shared | {"kind": kind, "knots": knots.tolist(), "typical": float(values.median())}
    )


def control_features(
    controls: Sequence[Control], values: pd.DataFrame, trendless: Container[str] = ()
) -> sparse.csr_matrix:
    """`values` has a column of `as_values` for each control that is known.

    One that is not takes its typical value. An unseen category has no effect.
    Runs store weights for exactly these columns, so a change here needs a new format version.
    A `trendless` number has zeros for its straight line, so a fit learns nothing beyond its range.
    """
    blocks, coarse = [sparse.csr_matrix((len(values), 0))], []
    for control in controls:
        column = values.get(control.name, pd.Series(control.typical, values.index))
        absent = column.isna().to_numpy() & control.gaps
        column = column.where(column.notna(), control.typical)
        level = pd.Index(control.levels).get_indexer(column.map(level_of))
        bins = np.minimum(level, CROSSED_BINS - 1)
        if control.knots:
            steps = len(control.knots) - 1
            place = np.interp(column.to_numpy(float), control.knots, np.arange(steps + 1))
            # A ramp for each step, so that a penalty on the weights prefers a smooth effect.
            ramps = np.clip(place[:, None] - np.arange(steps), 0, 1)
            line = 4 * place / max(steps, 1) * (control.name not in trendless)
            blocks.append(sparse.csr_matrix(np.column_stack([ramps, line])))
            bins = (place * CROSSED_BINS / (steps + 1)).astype(int)
        blocks.append(
            _one_hot(np.where(absent, -1, level), len(control.levels)) * (0.5 if control.knots else 3)
        )
        blocks.append(sparse.csr_matrix(3.0 * absent[:, None]))
        coarse.append(np.where(absent, -1, bins))
    for first, second in combinations(coarse[:MOST_CROSSED], 2):
        cell = np.where((first < 0) | (second < 0), -1, first * CROSSED_BINS + second)
        blocks.append(_one_hot(cell, CROSSED_BINS**2))
    return sparse.hstack(blocks, format="csr", dtype=np.float32)


@dataclass(frozen=True)
class ControlValues:
    """A run's controls, and their values for some patents."""

    controls: Sequence[Control] = ()
    values: pd.DataFrame = field(default_factory=pd.DataFrame)
    """By position in the catalogue, a column of `as_values` for each control."""
    notes: Sequence[str] = ()
    """What a reader of the figures must know about them."""

    def features(self, positions: np.ndarray, trendless: Container[str] = ()) -> sparse.csr_matrix:
        return control_features(self.controls, self.values.reindex(positions), trendless)


def _one_hot(codes: np.ndarray, size: int) -> sparse.csr_matrix:
    """A code of -1 gives a row of zeros."""
    (rows,) = np.nonzero(codes >= 0)
    return sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows])), (len(codes), size))
