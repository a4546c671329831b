"""What the OECD's folder says about the held patents, and a cohort drawn from it."""

import heapq

import pandas as pd

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.label_source import Found, Joined
from msabert.pipeline.labels.oecd.quality import quality_labels
from msabert.pipeline.labels.oecd.reader import WAITING_YEARS, OecdTable, find_tables
from msabert.pipeline.labels.oecd.triadic import acceptance_labels, family_classes, read_triadic
from msabert.pipeline.labels.splits import draw
from msabert.settings.labels import FIRST_YEAR, CohortSettings, LabelSettings, Rule, Years
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import CohortInfo, JoinReport, Step, read_cohort_info
from msabert.storage.patents.catalogue import Catalogue

RULES: tuple[Rule, ...] = ("thesis", "arts")


def oecd_labels(catalogue: Catalogue, patents: pd.DataFrame, settings: LabelSettings) -> Found:
    tables = find_tables(str(settings.oecd))
    filed, years = patents["filing_year"], settings.years
    last = last_year(tables.get("core") or tables["quality"], years)
    found = Found([])
    if "core" in tables:
        triadic = read_triadic(tables, patents.index)
        joined = acceptance_labels(triadic, filed, settings.rule, years)
        cohort = read_cohort_info(catalogue.dataset)
        rate = cohort.population_rates.get(settings.rule) if cohort and cohort.balanced else None
        tasks = [task.model_copy(update={"population_rate": rate}) for task in joined.tasks]
        source = Joined(joined.frame.drop(columns="filing_year"), tasks, joined.join)
        uncoded = joined.frame["family_id"][patents["subclass"].isna()].dropna()
        subclasses, notes = family_classes(tables, uncoded)
        report = {"grant_rates": triadic.grant_rates, "last_year": last}
        found = Found([source], triadic.families(), subclasses, notes, report=report)
    if "quality" in tables:
        quality = quality_labels(tables["quality"], filed, years, settings.kinds)
        found.joins.append(quality)
    return found


def last_year(table: OecdTable, years: Years) -> int:
    if years.last and years.last > table.cut_off:
        warn(
            f"Filings after {table.cut_off} are under {WAITING_YEARS} years older than edition "
            f"{table.edition}: pending ones count as not granted, and their citations are incomplete."
        )
    return years.last or table.cut_off


def triadic_cohort(
    dataset: Dataset, settings: CohortSettings, size: int
) -> tuple[pd.DataFrame, CohortInfo]:
    tables = find_tables(str(settings.oecd))
    if "core" not in tables:
        raise MsabertError(
            f"{settings.oecd} has no YYYYMM_TPF_Core.txt or YYYYMM_TPF_USPTO.txt, from which a "
            "cohort is drawn. Add the Triadic Patent Families."
        )
    years = settings.years
    first, last = years.first or FIRST_YEAR, last_year(tables["core"], years)
    if first > last and years.first is None:
        raise MsabertError(
            f"A cohort starts in {first}.",
            Remedy("Name an earlier year: {filing_years}.", filing_years="FROM..TO"),
        )
    years = years._replace(first=first)
    triadic = read_triadic(tables)
    undated = pd.Series(index=pd.Index(triadic.members["id"].unique(), name="id"), dtype="Int16")
    rates: dict[str, float] = {}
    for rule in sorted(RULES, key=lambda rule: rule == settings.rule):
        joined = acceptance_labels(triadic, undated, rule, years, "US numbers in the tables")
        eligible = joined.frame[joined.frame["acceptance"].notna()]
        if len(eligible):
            rates[rule] = float(eligible["acceptance"].mean())
    if eligible.empty:
        left = "; ".join(f"{n:,} {why}" for step in joined.join.steps for why, n in step.left.items())
        raise MsabertError(
            f"No patent filed {first}..{last} has an acceptance label ({left}).",
            Remedy("Widen {filing_years}."),
        )

    cohort = eligible[eligible.index.isin(_drawn(eligible["acceptance"], size, settings))]
    drawn = Step(name="drawn", kept=len(cohort), left={"not drawn": len(eligible) - len(cohort)})
    note = (
        f"Class 1 is {cohort['acceptance'].mean():.1%} of the cohort and "
        f"{rates[settings.rule]:.1%} of the patents that it is drawn from."
    )
    join = joined.join.model_copy(
        update={"steps": [*joined.join.steps, drawn], "notes": [*joined.join.notes, note]}
    )
    info = CohortInfo(
        edition=tables["core"].edition,
        rule=settings.rule,
        first_year=first,
        last_year=last,
        seed=settings.seed,
        balanced=settings.balanced,
        population_rates=rates,
        report=JoinReport(joins=[join], grant_rates=triadic.grant_rates, last_year=last),
    )
    return cohort, info


def _drawn(labels: pd.Series, size: int, settings: CohortSettings) -> list[str]:
    pools = [(labels.index, size)]
    if settings.balanced:
        zeros, ones = (labels.index[labels == value] for value in (0, 1))
        if not (fewest := min(len(zeros), len(ones))):
            raise MsabertError(
                "These filing years hold only one class.", Remedy("Widen them, or drop {balanced}.")
            )
        each = min(size, 2 * fewest)
        pools = [(zeros, each // 2), (ones, each - each // 2)]
    return [
        patent
        for pool, count in pools
        for patent in heapq.nsmallest(
            count, pool.tolist(), key=lambda p: draw(settings.seed, f"cohort:{p}")
        )
    ]
