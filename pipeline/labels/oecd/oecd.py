"""Everything that the OECD's folder says about the held patents."""

from dataclasses import dataclass, field, replace

import pandas as pd

from msabert.notices import warn
from msabert.pipeline.labels.label_source import Joined
from msabert.pipeline.labels.oecd.editions import WAITING_YEARS, OecdTable, find_tables
from msabert.pipeline.labels.oecd.quality import quality_labels
from msabert.pipeline.labels.oecd.triadic import acceptance_labels, family_classes, read_triadic
from msabert.settings.labels import LabelSettings, Years
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.cohort import read_cohort_info
from msabert.storage.labels.labels import GrantRate


@dataclass(frozen=True)
class OecdLabels:
    sources: list[Joined] = field(default_factory=list)
    families: pd.Series = field(default_factory=lambda: pd.Series(dtype="string"))
    """By id, with a row for each family of a patent."""
    subclasses: pd.Series = field(default_factory=lambda: pd.Series(dtype="string"))
    """For the patents whose documents have no code."""
    class_notes: list[str] = field(default_factory=list)
    grant_rates: list[GrantRate] = field(default_factory=list)
    last_year: int | None = None


def oecd_labels(dataset: Dataset, patents: pd.DataFrame, settings: LabelSettings) -> OecdLabels:
    if settings.oecd is None:
        return OecdLabels()
    tables = find_tables(settings.oecd)
    filed, years = patents["filing_year"], settings.years
    last = last_year(tables.get("core") or tables["quality"], years)
    found = OecdLabels()
    if "core" in tables:
        triadic = read_triadic(tables, patents.index)
        joined = acceptance_labels(triadic, filed, settings.rule, years)
        cohort = read_cohort_info(dataset)
        rate = cohort.population_rates.get(settings.rule) if cohort and cohort.balanced else None
        tasks = [task.model_copy(update={"population_rate": rate}) for task in joined.tasks]
        source = Joined(joined.frame.drop(columns="filing_year"), tasks, joined.join)
        uncoded = joined.frame["family_id"][patents["subclass"].isna()].dropna()
        subclasses, notes = family_classes(tables, uncoded)
        found = OecdLabels([source], triadic.families(), subclasses, notes, triadic.grant_rates, last)
    if "quality" in tables:
        quality = quality_labels(tables["quality"], filed, years, settings.kinds)
        found = replace(found, sources=[*found.sources, quality])
    return found


def last_year(table: OecdTable, years: Years) -> int:
    if years.last and years.last > table.cut_off:
        warn(
            f"Filings after {table.cut_off} are under {WAITING_YEARS} years older than edition "
            f"{table.edition}: pending ones count as not granted, and their citations are incomplete."
        )
    return years.last or table.cut_off
