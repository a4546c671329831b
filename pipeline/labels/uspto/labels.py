"""What the USPTO's tables say about the held patents, and the cohort that is chosen from them."""

import heapq
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.identity import shared_only
from msabert.pipeline.labels.label_source import Found, Funnel, Joined
from msabert.pipeline.labels.numbers import is_pre_grant
from msabert.pipeline.labels.splits import draw
from msabert.pipeline.labels.uspto.citations import keep_citations
from msabert.pipeline.labels.uspto.join import DECISION_YEARS, RENEWAL_YEARS, joined_edition, lacking
from msabert.pipeline.sources.patentsview.reader import with_codes
from msabert.pipeline.sources.patentsview.table_files import (
    CITED_APPLICATIONS,
    find_table_files,
    served_name,
)
from msabert.settings.labels import FIRST_YEAR, CohortSettings, LabelSettings, Years
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.memory import release_memory
from msabert.storage.labels.labels import CohortInfo, Join, JoinReport, Step, Task, TaskKind
from msabert.storage.labels.us_outcomes import Edition, read_outcomes
from msabert.storage.patents.catalogue import Catalogue


def _task(column: str, kind: TaskKind, meaning: str, log: bool = False) -> Task:
    return Task(name=column.replace("_", "-"), column=column, kind=kind, meaning=meaning, log=log)


CITATIONS = _task(
    "us_citations_5y",
    "regression",
    "The number of US patents, granted within five years of this patent's grant, that cite it or its "
    "published application. Counts differ much between years and fields.",
    log=True,
)
PERCENTILE = _task(
    "us_citation_percentile",
    "regression",
    "The patent's rank, from 0 to 1, among all US utility patents of its grant year and technology "
    "field, by the citations from US patents granted within five years. 0.5 is average, and 0.9 is "
    "cited more than nine in ten.",
)
TOP_CITED = _task(
    "us_top_cited",
    "binary",
    "1 is the most cited tenth of all US utility patents of the same grant year and technology field, "
    "by the citations from US patents granted within five years, and 0 is the rest.",
)
RENEWED = _task(
    "us_renewed_8y",
    "binary",
    "1 means that the owner paid the second US maintenance fee, which keeps a patent in force beyond "
    "eight years from its grant, and 0 that the patent lapsed without it.",
)
GRANTED = _task(
    "us_granted",
    "binary",
    "1 means that a US patent issued on this published application, and 0 that none had, eight years "
    "or more after its filing. Not granted may mean abandoned, pending, or continued in another "
    "application.",
)
TASKS = (CITATIONS, PERCENTILE, TOP_CITED, RENEWED, GRANTED)
CONTROLS = {
    "us_claims": "claims",
    "us_references": "citations that it makes to US patents and published applications",
    "us_subclasses": "CPC subclasses",
}
OF_GRANTS_ONLY = (
    f" Citations of published applications are not counted, as {served_name(CITED_APPLICATIONS)} "
    "was missing."
)
_UTILITY, _ANY_GRANT = r"US\d{1,8}", r"US[A-Z]*\d{1,8}"


def us_labels(catalogue: Catalogue, patents: pd.DataFrame, settings: LabelSettings) -> Found:
    files = find_table_files(str(settings.outcomes))
    edition = joined_edition(catalogue.dataset, files)
    keep_citations(catalogue, files, edition.last_grant)
    rows, applications = _held_outcomes(catalogue, edition)
    if rows.isna().all(axis=None):
        warn(
            f"No held patent is in the tables of {settings.outcomes}. They know US numbers only, and "
            f"end on {edition.last_grant or edition.fees_until}."
        )
    for note in edition.notes:
        warn(note)
    rows = rows.set_axis(patents.index)
    rows["filing_year"] = rows["filing_date"].dt.year.astype("Int64").fillna(patents["filing_year"])
    sources = [source(edition, rows, settings.years) for source in (_citations, _renewals, _grants)]
    return Found([*sources, _controls(edition, rows)], applications)


def _held_outcomes(catalogue: Catalogue, edition: Edition) -> tuple[pd.DataFrame, pd.Series]:
    """The stored outcomes by position, and by id the applications that several patents share."""
    places = []

    def held(rows: pa.Table) -> pa.Table:
        found = catalogue.find(rows["id"].to_pandas())
        places.append(found[found >= 0])
        return rows.filter(found >= 0)

    known = pd.concat(read_outcomes(catalogue.dataset, edition, held))
    release_memory()
    applications = shared_only(known.pop("application")).dropna().astype("string")
    rows = known.set_axis(np.concatenate(places)).reindex(pd.RangeIndex(len(catalogue)))
    del known
    release_memory()
    return rows, "application " + applications


def _citations(edition: Edition, rows: pd.DataFrame, years: Years) -> Joined:
    """`rows` are stored outcomes, with a `filing_year`."""
    funnel, columns = Funnel(rows.index), {}
    if not lacking(edition, CITATIONS.column):
        funnel.step("grants", {"pre-grant publication": is_pre_grant(rows.index)})
        reasons = {"not in g_patent": rows["withdrawn"].isna(), "withdrawn": rows["withdrawn"]}
        funnel.step("in the tables", reasons)
        _within(funnel, rows, years)
        young = {"granted under five years before the tables end": rows[CITATIONS.column].isna()}
        funnel.step(f"with {CITATIONS.name}", young)
        columns[CITATIONS.column] = rows[CITATIONS.column].where(funnel.kept)
    if not lacking(edition, PERCENTILE.column):
        reasons = {
            "no utility patent": ~_matches(rows, _UTILITY),
            "no WIPO field": rows["wipo_field"].isna(),
            "part of the grant year is too recent": rows[PERCENTILE.column].isna(),
        }
        funnel.step(f"with {PERCENTILE.name} and {TOP_CITED.name}", reasons)
        columns |= {t.column: rows[t.column].where(funnel.kept) for t in (PERCENTILE, TOP_CITED)}
    title = _titled("US citations", "grants", edition.last_grant)
    tasks = [
        task.model_copy(update={"meaning": _as_counted(edition, task.meaning)})
        for task in (CITATIONS, PERCENTILE, TOP_CITED)
    ]
    return _joined(title, edition, rows, funnel, columns, tasks)


def _as_counted(edition: Edition, meaning: str) -> str:
    """For a count of citations."""
    if CITED_APPLICATIONS in edition.files:
        return meaning
    return re.sub(" (or its|and) published applications?", "", meaning) + OF_GRANTS_ONLY


def _renewals(edition: Edition, rows: pd.DataFrame, years: Years) -> Joined:
    funnel, columns = Funnel(rows.index), {}
    if not lacking(edition, RENEWED.column):
        funnel.step("grants", {"pre-grant publication": is_pre_grant(rows.index)})
        reasons = {
            "reissue, whose fees follow the original's dates": _matches(rows, r"USRE\d+"),
            "a kind that pays no fees": _matches(rows, _ANY_GRANT) & ~_matches(rows, _UTILITY),
            "not in the tables": rows["grant_date"].isna(),
            "withdrawn": rows["withdrawn"],
        }
        funnel.step("utility patents", reasons)
        _within(funnel, rows, years)
        due = rows["grant_date"] + pd.DateOffset(years=RENEWAL_YEARS)
        reasons = {
            "granted under eight years before the file ends": due > pd.Timestamp(edition.fees_until),
            "neither the payment nor a lapse in the fee file": ~rows["has_fee_events"],
        }
        funnel.step(f"with {RENEWED.name}", reasons)
        columns[RENEWED.column] = rows[RENEWED.column].where(funnel.kept)
    title = _titled("US renewals", "fee events", edition.fees_until)
    return _joined(title, edition, rows, funnel, columns, [RENEWED])


def _grants(edition: Edition, rows: pd.DataFrame, years: Years) -> Joined:
    funnel, columns = Funnel(rows.index), {}
    if not lacking(edition, GRANTED.column):
        funnel.step(
            "published applications", {"not a published application": ~is_pre_grant(rows.index)}
        )
        funnel.step("in the tables", {"not in pg_published_application": rows["filing_date"].isna()})
        _within(funnel, rows, years)
        due = rows["filing_date"] + pd.DateOffset(years=DECISION_YEARS)
        reasons = {
            "filed under eight years before the tables end": due > pd.Timestamp(edition.last_grant),
            "not in the crosswalk": rows[GRANTED.column].isna(),
        }
        funnel.step(f"with {GRANTED.name}", reasons)
        columns[GRANTED.column] = rows[GRANTED.column].where(funnel.kept)
    title = _titled("US applications", "grants", edition.last_grant)
    return _joined(title, edition, rows, funnel, columns, [GRANTED])


def _controls(edition: Edition, rows: pd.DataFrame) -> Joined:
    funnel, frame = Funnel(rows.index), rows[list(CONTROLS)]
    funnel.step("with a control", {"no grant in the tables, or withdrawn": frame.isna().all(axis=1)})
    meanings = {column: f"{column}: the number of {what}." for column, what in CONTROLS.items()}
    meanings["us_references"] = _as_counted(edition, meanings["us_references"])
    notes = [needs(edition, column, column) or meanings[column] for column in CONTROLS]
    join = Join(source="US controls", steps=funnel.steps, notes=[*notes, *edition.notes])
    return Joined(frame, [], join)


def needs(edition: Edition, column: str, name: str) -> str | None:
    files = ", ".join(map(served_name, lacking(edition, column)))
    return f"{name} needs {files}." if files else None


def _joined(
    title: str,
    edition: Edition,
    rows: pd.DataFrame,
    funnel: Funnel,
    columns: Mapping[str, pd.Series],
    tasks: list[Task],
) -> Joined:
    """A task whose tables are missing has a null column, and a note that names them."""
    frame = pd.DataFrame({task.column: columns.get(task.column, rows[task.column]) for task in tasks})
    notes = [note for task in tasks if (note := needs(edition, task.column, task.name))]
    return Joined(frame, tasks, Join(source=title, steps=funnel.steps, notes=notes))


def _titled(title: str, what: str, end: object) -> str:
    return f"{title}, from {what} up to {end}" if end else title


def _within(funnel: Funnel, rows: pd.DataFrame, years: Years) -> None:
    if any(years):
        funnel.within(rows["filing_year"], years)


def _matches(rows: pd.DataFrame, pattern: str) -> pd.Series:
    return pd.Series(rows.index.str.fullmatch(pattern), index=rows.index, dtype=bool)


def us_cohort(dataset: Dataset, settings: CohortSettings, size: int) -> tuple[pd.DataFrame, CohortInfo]:
    """A seeded sample of the utility grants that have a label. Memory goes by the sample's size."""
    if settings.balanced:
        raise MsabertError(
            "Only the OECD's acceptance label can be balanced.", Remedy("Leave {balanced} out.")
        )
    files = find_table_files(str(settings.outcomes))
    for table, flag in (("g_application", settings.filing_years), ("g_cpc_current", settings.cpc)):
        if flag and table not in files:
            remedy = Remedy(
                "{cpc} needs it." if table == "g_cpc_current" else "{filing_years} needs it."
            )
            raise MsabertError(f"{settings.outcomes} lacks {served_name(table)}.", remedy)
    edition = joined_edition(dataset, files)
    task = _label(edition)
    years = Years(settings.years.first or FIRST_YEAR, settings.years.last)
    coded = with_codes(files["g_cpc_current"], settings.cpc) if settings.cpc else None

    def key(patent: str) -> bytes:
        return draw(settings.seed, f"cohort:{patent}")

    counts: list[list[Step]] = []
    cohort = None
    for rows in read_outcomes(dataset, edition, _utility_grants):
        rows["filing_year"] = rows["filing_date"].dt.year.astype("Int64")
        funnel = Funnel(rows.index, "utility grants in the tables")
        if "g_application" in files:
            funnel.within(rows["filing_year"], years)
        if coded is not None:
            has_code = pd.Series(np.isin(rows.index.str[2:].astype(np.int64), coded), rows.index)
            funnel.step(f"with a code in {', '.join(settings.cpc)}", {"other codes": ~has_code})
        reasons = {"withdrawn": rows["withdrawn"]}
        reasons |= {"too recent, or unknown": rows[task.column].isna()} if task else {}
        funnel.step(f"with {task.name}" if task else "not withdrawn", reasons)
        counts.append(funnel.steps)
        kept = ["filing_year", *([task.column] if task else [])]
        pool = pd.concat([cohort, rows.loc[funnel.kept, kept]])
        cohort = pool.loc[heapq.nsmallest(size, pool.index.tolist(), key=key)]

    steps = [_added(parts) for parts in zip(*counts, strict=True)]
    if cohort is None or cohort.empty:
        left = "; ".join(step.reasons for step in steps if step.left)
        raise MsabertError(
            f"No patent can be drawn ({left}).", Remedy("Change {filing_years} or {cpc}.")
        )
    steps.append(Step(name="drawn", kept=len(cohort), left={"not drawn": steps[-1].kept - len(cohort)}))
    end = edition.last_grant or edition.fees_until
    join = Join(source=f"The USPTO's tables, up to {end}", steps=steps, notes=edition.notes)
    filed = cohort["filing_year"].dropna().tolist() or [0]
    info = CohortInfo(
        edition=str(end),
        rule="",
        first_year=min(filed),
        last_year=max(filed),
        seed=settings.seed,
        balanced=False,
        population_rates={},
        report=JoinReport(joins=[join]),
    )
    return cohort, info


def _label(edition: Edition) -> Task | None:
    """The first of these that the tables give."""
    for task in (PERCENTILE, CITATIONS, RENEWED):
        if not lacking(edition, task.column):
            return task
    missing = " ".join(str(needs(edition, task.column, task.name)) for task in (PERCENTILE, RENEWED))
    if "g_patent" not in edition.files:
        raise MsabertError(
            f"A cohort is drawn from patents with a label, and there are none. {missing}"
        )
    warn(f"The tables give no label, so the cohort is drawn from all utility grants. {missing}")
    return None


def _utility_grants(rows: pa.Table) -> pa.Table:
    utility = pc.match_substring_regex(rows["id"], r"^US\d{1,8}$")
    return rows.filter(pc.and_(utility, pc.is_valid(rows["grant_date"])))


def _added(parts: Sequence[Step]) -> Step:
    left = sum((Counter(part.left) for part in parts), Counter[str]())
    return Step(name=parts[0].name, kept=sum(part.kept for part in parts), left=left)
