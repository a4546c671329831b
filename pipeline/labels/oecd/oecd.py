"""Everything that the OECD's folder says about the held patents."""

import pandas as pd

from msabert.notices import warn
from msabert.pipeline.labels.label_source import Found, Joined
from msabert.pipeline.labels.oecd.editions import WAITING_YEARS, OecdTable, find_tables
from msabert.pipeline.labels.oecd.quality import quality_labels
from msabert.pipeline.labels.oecd.triadic import acceptance_labels, family_classes, read_triadic
from msabert.settings.labels import LabelSettings, Years
from msabert.storage.labels.cohort import read_cohort_info
from msabert.storage.patents.catalogue import Catalogue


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
