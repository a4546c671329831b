"""Find the usual controls or those that `--control` names, but none that gives the label away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, Remedy, warn
from msabert.patent.claims import CLAIM_MEASURES, measures_of
from msabert.pipeline.labels.identity import INVENTION
from msabert.pipeline.measures.table import FORWARD
from msabert.pipeline.models.parts.controls import ControlValues, as_values, describe
from msabert.settings.training import NO_CONTROLS
from msabert.storage.labels.labels import Labels, Task, name_key
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.records import Control

BUILT_IN = ("year", "field", *CLAIM_MEASURES)
USUAL = ("year", "field")
CPC_COLUMNS = ("cpc_section", "cpc_subclass")
_KEYS = ("id", "split", "group", "family_id", "own_family", INVENTION)
LEAST_REPEATS = 10
_INDICES = {"quality_index_4", "quality_index_6"}
_INDEX_PARTS = {"family_size", "claims", "generality", "bwd_cits", "grant_lag"}
_IN_BOTH = {"family_size", "generality", "claims", "us_claims", "claim_count", "claims_bwd"}
PARTS = {
    "quality_index_4": _IN_BOTH,
    "quality_index_6": {*_IN_BOTH, "bwd_cits", "us_references", "grant_lag"},
    "claims": {"claim_count"},
    "importance": {"backward_similarity"},
    "new_word_reuse": {"new_words"},
    "new_phrase_reuse": {"new_phrases"},
}
"""What each label is computed from, and our measures of the same."""
SAME_ORIGIN = (
    {"cpc_section", "cpc_subclass"},
    {
        "us_citations_5y",
        "us_citation_percentile",
        "us_top_cited",
        "fwd_cits5",
        "fwd_cits7",
        "breakthrough",
        *_INDICES,
    },
    {"us_renewed_8y", "renewal"},
    {"us_claims", "claims", "claims_bwd"},
    {"us_references", "bwd_cits", "claims_bwd"},
    {"us_subclasses", "patent_scope"},
)
"""Columns that are computed from each other, or from the same counts."""


def load_controls(
    catalogue: Catalogue, labels: Labels, names: Sequence[str], tasks: Sequence[Task]
) -> ControlValues:
    """Values for every held patent. Their encoding is made on the labelled ones."""
    if NO_CONTROLS in (keys := {name_key(name.strip()) for name in names}) and len(keys) > 1:
        raise MsabertError(
            f"The control {NO_CONTROLS} excludes other controls.",
            Remedy("Give {control} one or the other."),
        )
    if NO_CONTROLS in keys or not (names or {task.column for task in tasks} - {*CPC_COLUMNS}):
        return ControlValues()
    frame = labels.held(catalogue)
    labelled = frame[[task.column for task in tasks]].notna().any(axis=1)
    usual, names = not names, names or [n for n in USUAL if _serves(catalogue, frame, n, tasks)]
    controls, values, notes = [], {}, []
    for name in sorted({name_key(name.strip()): name.strip() for name in names}.values(), key=name_key):
        if name_key(name).replace(" ", "_").removeprefix("user_").removeprefix("msabert_") in FORWARD:
            raise MsabertError(
                f"The measure {name} is drawn from later patents, so it cannot be a control. "
                "If your column of that name is something else, rename it.",
                Remedy("To predict it, give it to {task}."),
            )
        stored = stored_name(frame, name)
        column = frame[stored] if stored else _built_in(catalogue, frame, name)
        if column[labelled].nunique(dropna=False) < 2 and column[labelled].notna().any():
            warn(
                f"The control {name} has one value among the labelled patents, so it explains nothing."
            )
        if column[labelled].isna().all():
            raise MsabertError(f"No labelled patent has a value of the control {name}. Leave it out.")
        for task in tasks:
            if cause := _leak(column, task, frame[task.column]):
                raise MsabertError(
                    f"The control {name} {cause}, so it would give away {task.name}. Leave it out."
                )
            if name_key(name).removeprefix("user_") in PARTS.get(task.column, ()):
                notes.append(
                    f"The control {name} is a part of the label {task.name}, so the controls explain "
                    "some of the label by definition."
                )
        # The name as the table has it, so that its spelling on the command line changes nothing.
        name = stored[-len(name) :] if stored else name_key(name)
        controls.append(
            describe(name, column[labelled], not stored).model_copy(update={"usual": usual})
        )
        values[name] = as_values(column)
        if controls[-1].kind == "category" and not controls[-1].levels:
            raise MsabertError(
                f"The control {name} is text in which no value is common. Group its values."
            )
    return ControlValues(controls, pd.DataFrame(values), notes)


def _serves(catalogue: Catalogue, frame: pd.DataFrame, name: str, tasks: Sequence[Task]) -> bool:
    """Whether a usual control varies among the labelled patents, and gives no label away."""
    stored = stored_name(frame, name)
    column = frame[stored] if stored else _built_in(catalogue, frame, name)
    values = column[frame[[task.column for task in tasks]].notna().any(axis=1)]
    if values.nunique() < 2 or not values.dropna().duplicated().any():
        return False
    return not any(_leak(column, task, frame[task.column]) for task in tasks)


def values_in(catalogue: Catalogue, labels: Labels, controls: Sequence[Control]) -> ControlValues:
    """A finished run's controls, with the values of this data folder. Absent columns are left out."""
    frame, values = labels.held(catalogue), {}
    for control in controls:
        if stored := stored_name(frame, control.name):
            column = frame[stored]
        elif control.built_in:
            column = _built_in(catalogue, frame, control.name)
        else:
            warn(f"{catalogue.dataset} has no {control.name}, so every patent gets its typical value.")
            continue
        values[control.name] = as_values(
            column.astype(object) if control.kind == "category" else column
        )
        if control.kind != "category" and values[control.name].dtype == object:
            raise MsabertError(
                f"{control.name} is text in {catalogue.dataset}, and the run needs a {control.kind}."
            )
    return ControlValues(controls, pd.DataFrame(values, frame.index))


def years(catalogue: Catalogue) -> tuple[pd.Series, pd.Series]:
    """By position, the years of filing and of publication."""
    dates = catalogue.table(["filing_date", "publication_date"], catalogue.positions())
    filed, published = (
        pd.Series(pc.year(dates[name]).to_numpy(), dtype=float, name=name)
        for name in dates.schema.names
    )
    return filed, published


def stored_name(frame: pd.DataFrame, name: str) -> str | None:
    """A user's column whose name was taken is stored as `user_<name>`, and wins."""
    columns = {name_key(column): column for column in frame.columns if column not in _KEYS}
    return columns.get(name_key(f"user_{name}"), columns.get(name_key(name)))


def _built_in(catalogue: Catalogue, frame: pd.DataFrame, name: str) -> pd.Series:
    if name_key(name) == "field":
        return frame["cpc_section"]
    if name_key(name) in CLAIM_MEASURES:
        return claim_measures(catalogue)[name_key(name)].reindex(frame.index)
    if name_key(name) == "year":
        filed, published = years(catalogue)
        return filed.fillna(published).reindex(frame.index).rename("year")
    known = [c.removeprefix("user_") for c in frame if c not in _KEYS and frame[c].notna().any()]
    raise MsabertError(
        f"There is no control {name}. Controls here: {', '.join(dict.fromkeys([*BUILT_IN, *known]))}.",
        Remedy("To add a column, give its table to {command}.", command="build-labels", labels=True),
    )


def _leak(column: pd.Series, task: Task, label: pd.Series) -> str | None:
    if column.name == task.column:
        return "is the label itself"
    if any({column.name, task.column} <= related for related in SAME_ORIGIN):
        return "comes from the same facts as the label"
    if column.name in _INDICES and task.column in _INDEX_PARTS:
        return "is computed from the label"
    return "is the label in another coding" if _recodes(as_values(column), as_values(label)) else None


def _recodes(control: pd.Series, label: pd.Series) -> bool:
    """Whether the two match one to one, rank alike, or one is the other cut into classes."""
    pairs = pd.DataFrame({"control": control, "label": label}).dropna()
    kinds = pairs.nunique()
    if kinds.min() < 2 or len(pairs) < 2 * LEAST_REPEATS:
        return False
    distinct = pairs.drop_duplicates()
    if len(distinct) == kinds.min() and len(pairs) >= LEAST_REPEATS * len(distinct):
        return True
    if (
        (pairs.dtypes == "object").any()
        or len(distinct) > kinds.max()
        or pairs["label"].value_counts().iloc[1:].sum() < LEAST_REPEATS
    ):
        return False
    coarser = distinct.sort_values(kinds.idxmax())[kinds.index.drop(kinds.idxmax())[0]]
    return bool(coarser.is_monotonic_increasing or coarser.is_monotonic_decreasing)


def claim_measures(catalogue: Catalogue) -> pd.DataFrame:
    """By position. Null for a patent without claims."""

    def measured(table: pa.Table) -> pa.Table:
        rows = np.array([measures_of(text or "") for text in table["claims"].to_pylist()], float)
        return pa.table(list(rows.reshape(-1, len(CLAIM_MEASURES)).T), list(CLAIM_MEASURES))

    return catalogue.table(["claims"], catalogue.positions(), measured).to_pandas().astype("Int64")
