"""The OECD's patent quality indicators, as tasks."""

from collections.abc import Mapping

import pandas as pd

from msabert.notices import MsabertError
from msabert.pipeline.labels.label_source import Funnel, Joined, agreed, no_match
from msabert.pipeline.labels.numbers import is_pre_grant, patent_ids
from msabert.pipeline.labels.oecd.reader import NUMBER, YEAR, Layout, OecdTable, read_rows
from msabert.pipeline.labels.values import as_task
from msabert.settings.labels import Years
from msabert.storage.labels.labels import Join

MAIN = "quality_index_4"
INDICATORS = {
    MAIN: (
        "regression",
        "quality index 4, from 0 to 1: five-year forward citations, family size, claims and "
        "generality, relative to the filing year and field",
    ),
    "quality_index_6": (
        "regression",
        "quality index 6: index 4's parts, backward citations, grant lag",
    ),
    "patent_scope": ("log", "count of IPC subclasses"),
    "family_size": ("log", "count of offices at which the invention is filed"),
    "grant_lag": ("regression", "days from filing to grant"),
    "bwd_cits": ("log", "count of patents cited"),
    "npl_cits": ("log", "count of non-patent literature cited"),
    "claims": ("log", "count of claims"),
    "claims_bwd": ("log", "count of claims relative to patents cited"),
    "fwd_cits5": ("log", "count of citations received within five years of publication"),
    "fwd_cits7": ("log", "count of citations received within seven years of publication"),
    "breakthrough": ("binary", "mark of the most cited 1% of a filing year and field"),
    "generality": ("regression", "spread of the citing patents over fields"),
    "originality": ("regression", "spread of the cited patents over fields"),
    "radicalness": ("regression", "measure of citations to fields other than the patent's own"),
    "renewal": ("regression", "years for which the patent was kept in force"),
}
"""The kind of task and the meaning of each column."""

LAYOUT = Layout(
    "USPTO quality",
    "pub_nbr",
    {MAIN: NUMBER},
    {"filing": YEAR, **{name: NUMBER for name in INDICATORS if name != MAIN}},
    patent_ids,
)


def quality_labels(
    table: OecdTable, filed: pd.Series, years: Years, kinds: Mapping[str, str]
) -> Joined:
    """Where a patent's rows are repeated, it keeps the indicators on which they agree."""
    ids = filed.index
    rows = read_rows(table, LAYOUT, ids)
    if not len(rows.table):
        raise no_match(table.name, rows.first_keys, ids, "Is the edition older than the patents?")
    listed = rows.table.to_pandas().set_index("pub_nbr").astype("float64")
    if not (index := listed[MAIN].dropna()).between(0, 1).all():
        raise MsabertError(
            f"{table.name} has {MAIN} values from {index.min():g} to {index.max():g}, where 0 to 1 "
            "is expected. Use the file as the OECD serves it."
        )
    settled = {column: agreed(listed[column]) for column in listed.columns}
    year = filed
    if "filing" in listed.columns:
        year = listed["filing"].groupby(level=0).max().reindex(ids).fillna(filed.astype(float))

    funnel = Funnel(ids)
    funnel.step("grants", {"pre-grant publication": is_pre_grant(ids)})
    funnel.step("in the quality table", {"not in the table": ~ids.to_series().isin(listed.index)})
    funnel.within(year, years, table.cut_off)
    columns, tasks = {}, []
    for column, (kind, meaning) in INDICATORS.items():
        name = "quality" if column == MAIN else column.replace("_", "-")
        kind = kinds.get(column, kinds.get(name, kind))
        if column in settled and kind != "skip":
            values = settled[column][0].reindex(ids).where(funnel.kept)
            columns[column], task = as_task(values, column, kind, f"The OECD's {meaning}.")
            tasks.append(task.model_copy(update={"name": name}))
    value, disputed = (part.reindex(ids) for part in settled[MAIN])
    funnel.step(f"with {MAIN}", {"repeated rows that disagree": disputed, "no index": value.isna()})
    notes = list(rows.notes)
    if repeated := listed.index[listed.index.duplicated()].nunique():
        notes.append(f"{repeated:,} patents have repeated rows; values that disagree are left empty.")
    join = Join(source=f"Quality indicators, edition {table.edition}", steps=funnel.steps, notes=notes)
    return Joined(pd.DataFrame(columns), tasks, join)
