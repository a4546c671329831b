"""Choose which patents to fetch, from the OECD's triadic tables."""

import heapq

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.labels.oecd.editions import find_tables
from msabert.pipeline.labels.oecd.oecd import last_year
from msabert.pipeline.labels.oecd.triadic import acceptance_labels, read_triadic
from msabert.pipeline.labels.splits import draw
from msabert.settings.labels import FIRST_YEAR, CohortSettings, Rule
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.cohort import CohortInfo
from msabert.storage.labels.labels import JoinReport, Step

RULES: tuple[Rule, ...] = ("thesis", "arts")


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
            f"A cohort starts in {first}. Name an earlier year: `--filing-years FROM..TO`."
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
            f"No patent filed {first}..{last} has an acceptance label ({left}). Widen `--filing-years`."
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
                "These filing years hold only one class. Widen them, or drop `--balanced`."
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
