"""Choose which patents to fetch, from the USPTO's tables alone."""

import heapq
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.label_source import Funnel
from msabert.pipeline.labels.splits import draw
from msabert.pipeline.labels.uspto.join import joined_edition, lacking
from msabert.pipeline.labels.uspto.labels import CITATIONS, PERCENTILE, RENEWED, needs
from msabert.pipeline.sources.patentsview.selection import with_codes
from msabert.pipeline.sources.patentsview.table_files import find_table_files, served_name
from msabert.settings.labels import FIRST_YEAR, CohortSettings, Years
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import CohortInfo, Join, JoinReport, Step, Task
from msabert.storage.labels.us_outcomes import Edition, read_outcomes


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
