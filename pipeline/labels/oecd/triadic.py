"""The acceptance label, from the OECD's Triadic Patent Families."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, warn
from msabert.pipeline.labels.cpc import SECTIONS
from msabert.pipeline.labels.label_source import Funnel, Joined, agreed, no_match
from msabert.pipeline.labels.numbers import is_pre_grant, patent_ids
from msabert.pipeline.labels.oecd.reader import ANY, DATE, Layout, OecdTable, Rows, read_rows
from msabert.settings.labels import Rule, Years
from msabert.storage.labels.labels import GrantRate, Join, Task

OFFICES = ("uspto", "epo", "jpo")
FILING_DATES = ("uspto_app_first", "first_prio")
"""A family's filing year comes from the first of these that it has."""

CORE = Layout(
    "Core",
    "family_id",
    {f"{office}_grant": DATE for office in OFFICES},
    dict.fromkeys(FILING_DATES, DATE),
)
MEMBERS = Layout("USPTO", "uspto_nbr", {"family_id": ANY}, spelling=patent_ids)

_NEGATIVES = {"thesis": "not granted in at least one of them", "arts": "granted in neither"}


@dataclass(frozen=True)
class Triadic:
    core: OecdTable
    members: pd.DataFrame
    """A row per patent and family: `id`, `family_id`, then `year` and a grant flag per office."""
    grant_rates: list[GrantRate]
    notes: list[str]

    def families(self) -> pd.Series:
        return self.members.set_index("id")["family_id"].astype("string")


def read_triadic(tables: Mapping[str, OecdTable], ids: pd.Index | None = None) -> Triadic:
    """The families of `ids`, or of every US patent."""
    listed = read_rows(tables["uspto"], MEMBERS, ids)
    if ids is not None and not len(listed.table):
        advice = (
            "Only patents filed in the US, Europe and Japan are in it; `select-cohort` picks those."
        )
        raise no_match(tables["uspto"].name, listed.first_keys, ids, advice)
    core = read_rows(tables["core"], CORE)
    families = _families(core)
    if silent := [office for office in OFFICES if not pc.any(families[office]).as_py()]:
        warn(f"No family in {tables['core'].name} has a date in {silent[0]}_grant. Is it complete?")
    members = listed.table.rename_columns(["id", "family_id"]).drop_null()
    joined = members.join(families, "family_id", use_threads=False)
    if joined["uspto"].null_count == len(joined):
        raise MsabertError(
            f"No family of {tables['uspto'].name} ({', '.join(members['family_id'][:3].to_pylist())}) "
            f"is in {tables['core'].name} ({', '.join(core.first_keys[:3])}). "
            "Are both tables of one edition?"
        )
    types = {pa.bool_(): pd.BooleanDtype(), pa.int16(): pd.Int16Dtype()}
    frame = joined.to_pandas(types_mapper=types.get)
    return Triadic(tables["core"], frame, _grant_rates(families), [*listed.notes, *core.notes])


def acceptance_labels(
    triadic: Triadic, filed: pd.Series, rule: Rule, years: Years, start: str = "patents held"
) -> Joined:
    """Label the patents in the index of `filed`, whose years stand in where a family has no date.

    A patent in several families is labelled only if their grants give the same class.
    """
    # By position: pandas would make millions of Python strings to look ids up.
    ids = pa.array(filed.index, pa.large_string())
    members = triadic.members.set_index(np.array(pc.index_in(pa.array(triadic.members["id"]), ids)))
    both, neither = members["epo"] & members["jpo"], ~members["epo"] & ~members["jpo"]
    # 0 and 1 are the classes; 2 is no class under the rule, and 3 no US grant.
    verdicts = (~neither).astype("Int8") * (2 if rule == "arts" else 0)
    verdicts = verdicts.mask(both.fillna(False), 1).mask(~members["uspto"].fillna(True), 3)

    def by_patent(values: pd.Series) -> pd.Series:
        return values.reindex(pd.RangeIndex(len(filed))).set_axis(filed.index)

    verdict, disputed = map(by_patent, agreed(verdicts))
    family = members["family_id"]
    repeated = family.index.duplicated(keep=False)
    shared = family[repeated].sort_values().groupby(level=0)
    family = by_patent(pd.concat([family[~repeated], shared.first()])).astype("string")
    latest = members["year"].groupby(level=0).max().reindex(pd.RangeIndex(len(filed)))
    year = by_patent(latest.fillna(filed.reset_index(drop=True)))

    funnel = Funnel(filed.index, start)
    funnel.step("grants", {"pre-grant publication": is_pre_grant(filed.index)})
    funnel.step("in a triadic family", {"in no triadic family": family.isna()})
    funnel.step(
        "with one outcome and a US grant",
        {
            "in families that disagree": disputed,
            "family missing from the Core table": verdict.isna(),
            "family without a US grant": verdict == 3,
        },
    )
    funnel.within(year, years, triadic.core.cut_off)
    funnel.step(f"labelled by the {rule} rule", {"granted by only one of EPO and JPO": verdict == 2})
    notes = list(triadic.notes)
    if several := int((shared.nunique() > 1).sum()):
        notes.append(f"{several:,} patents are in more than one family.")
    label = verdict.where(funnel.kept).astype("Int64")
    return Joined(
        pd.DataFrame({"family_id": family, "acceptance": label, "filing_year": year}),
        [_task(rule)],
        Join(
            source=f"Triadic families, edition {triadic.core.edition}", steps=funnel.steps, notes=notes
        ),
    )


def family_classes(tables: Mapping[str, OecdTable], families: pd.Series) -> tuple[pd.Series, list[str]]:
    """By patent, its family's commonest subclass of its commonest section: in CPC, else in IPC."""
    subclass = pd.Series(index=families.index, dtype="string")
    notes = []
    for scheme in ("cpc", "ipc"):
        open_families = families[subclass.isna()]
        if scheme not in tables or open_families.empty:
            continue
        layout = Layout(scheme.upper(), "family_id", {scheme: ANY})
        rows = read_rows(tables[scheme], layout, pd.Index(open_families))
        notes += rows.notes
        codes = rows.table.drop_null().to_pandas().astype("string")
        codes["subclass"] = codes[scheme].str.replace(" ", "").str[:4].str.upper()
        codes = codes[codes["subclass"].str[0].isin(SECTIONS)].assign(
            section=lambda c: c["subclass"].str[0]
        )
        for level in ("section", "subclass"):
            codes[f"in_{level}"] = -codes.groupby(["family_id", level])[level].transform("size")
        best = codes.sort_values(["in_section", "in_subclass", "subclass"]).drop_duplicates("family_id")
        subclass = subclass.fillna(open_families.map(best.set_index("family_id")["subclass"]))
    return subclass.dropna(), notes


def _families(core: Rows) -> pa.Table:
    rows = core.table
    years = [pa.nulls(len(rows), pa.string())]
    for column in FILING_DATES:
        if column in rows.column_names:
            found = pc.extract_regex(rows[column], r"(?P<year>\d{4})")
            years.append(pc.struct_field(found, "year"))
    grants = {office: pc.is_valid(rows[f"{office}_grant"]) for office in OFFICES}
    year = pc.coalesce(*years).cast(pa.int16())
    return pa.table({"family_id": rows["family_id"], "year": year, **grants})


def _grant_rates(families: pa.Table) -> list[GrantRate]:
    by_year = families.drop_columns("family_id").drop_null().to_pandas().groupby("year")
    rates = by_year.mean().assign(families=by_year.size())
    return [GrantRate(**row) for row in rates.reset_index().to_dict("records")]


def _task(rule: Rule) -> Task:
    meaning = (
        f"1 is granted in both Europe and Japan and 0 is {_NEGATIVES[rule]}, given a US grant and "
        "filings at all three offices. It is not the chance of a US grant, and not granted may mean "
        "refused, withdrawn or pending."
    )
    return Task(name="acceptance", column="acceptance", kind="binary", meaning=meaning)
