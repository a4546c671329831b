"""Join every source of labels to the held patents, split them, and store the result."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.pipeline.labels.cpc import cpc_labels, main_subclass
from msabert.pipeline.labels.identity import (
    FAMILY,
    INVENTION,
    held_links,
    leaders,
    shared_only,
    title_only,
)
from msabert.pipeline.labels.placing import split, split_candidates, split_join
from msabert.pipeline.labels.sources import SOURCES
from msabert.pipeline.labels.user.remembered import changed_tables, remembered_tables, tables_to_join
from msabert.pipeline.sources.files import file_name, filesystem
from msabert.pipeline.sources.ingest import file_key
from msabert.settings.labels import LabelSettings
from msabert.settings.resolve import resolve
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.memory import release_memory
from msabert.storage.labels.labels import (
    SPLITS,
    Balance,
    JoinReport,
    LabelInfo,
    Labels,
    Task,
    has_labels,
    read_label_info,
    read_labels,
    write_labels,
)
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.upkeep.locks import building

SYNTHETIC_PREFIX = "synthetic-"
"""Starts the name of every generated file of patents."""

_READ = ("id", "cpc", "ipc", "cpc_source", "filing_date", "publication_date", "family", "own_split")

ALWAYS_STORED = {
    "family_id": "string",
    "acceptance": "Int64",
    "quality_index_4": "float64",
    "quality_index_6": "float64",
}


def build_labels(dataset: Dataset, settings: LabelSettings) -> Labels:
    """Nothing is written until every source has been read, so a failure leaves the earlier labels."""
    catalogue = read_catalogue(dataset).require()
    patents, tables = held_patents(catalogue), tables_to_join(dataset, settings)
    # Taken first, so that a table that is saved meanwhile counts as changed.
    checksums = [file_key(path) for path in tables if filesystem(path).exists(path)]
    # The user's own come first, so that their faults need not wait for a long join.
    given = [name for name in sorted(SOURCES) if name == "labels" or getattr(settings, name)]
    read = {name: SOURCES[name].read(catalogue, patents, settings) for name in given}
    found = [read[name] for name in SOURCES if name in read]
    release_memory()
    outcomes, notes = [j for f in found for j in f.joins], [n for f in found for n in f.class_notes]
    sources = [cpc_labels(patents, pd.concat([f.subclasses for f in found]), notes), *outcomes]
    frame = pd.concat([source.frame.reindex(patents.index) for source in sources], axis=1)
    frame = frame.assign(
        **{c: pd.Series(dtype=t) for c, t in ALWAYS_STORED.items() if c not in frame.columns}
    )
    columns = [task.column for source in outcomes for task in source.tasks]
    old = read_labels(dataset, ["id", "split"]) if has_labels(dataset) else None
    families = FAMILY + pd.concat([each.families for each in found])
    families = families.set_axis(catalogue.find(families.index))
    own = pd.concat([patents[["family", "split"]], *(each.own for each in found)]).dropna(how="all")
    own = own.set_axis(catalogue.find(own.index)).astype("string")
    candidates = split_candidates(patents, frame, columns, families[families.index >= 0], own)
    release_memory()
    placement = split(catalogue, old, candidates, own, settings)
    placed = placement.splits >= 0
    release_memory()
    keys = {
        "split": pa.array(SPLITS).take(placement.splits[placed]),
        "group": catalogue.ids.take(placement.leaders[placed]),
    }
    if len(named := own["family"].dropna()):
        keys["own_family"] = pa.array(named.groupby(level=0).first().reindex(np.flatnonzero(placed)))
    ties = candidates.ties
    titles = ties["patent"].isin(title_only(catalogue, ties["patent"][ties["same_text"]].to_numpy()))
    if titles.any():
        keys[INVENTION] = catalogue.ids.take(
            leaders(ties[~(titles & ties["same_text"])], placed)[placed]
        )
    first = pa.table(keys).to_pandas().set_axis(patents.index[placed])
    frame = frame if placed.all() else frame[placed]
    frame = pd.concat([first, patents["filing_year"][placed], frame], axis=1)
    split_report = split_join(patents["day"], placement)
    del patents, candidates, keys, first
    release_memory()

    synthetic = is_synthetic(catalogue)
    tasks = [
        task.model_copy(update={"synthetic": synthetic})
        for source in sources
        for task in source.tasks
        if frame[task.column].notna().any()
    ]
    report = JoinReport(
        joins=[split_report, *(source.join for source in sources)],
        balance=[_balance(frame, task) for task in tasks],
        **{name: value for each in found for name, value in each.report.items()},
    )
    _warn_of_gaps(report, old)
    info = LabelInfo(tasks=tasks, split=placement.info, report=report, tables=checksums)
    labels = Labels(frame.rename_axis("id").reset_index(), info)
    release_memory()
    write_labels(dataset, labels)
    if tables != remembered_tables(dataset):
        dataset.save({"labels": tables})
    return labels


def join_again(dataset: Dataset) -> Labels:
    """With the settings that the folder remembers."""
    return build_labels(
        dataset, resolve(LabelSettings, {"data": str(dataset)}, dataset.info().settings)
    )


def refresh_labels(dataset: Dataset) -> None:
    """Join the labels again if one of their tables has changed. Call it before using them."""
    if not changed_tables(dataset):
        return
    with building(dataset):
        if not (changed := ", ".join(map(file_name, changed_tables(dataset)))):
            return
        if read_label_info(dataset).tables is not None:
            say(f"{changed} has changed, so the labels are joined again.")
            join_again(dataset)
            return
        try:
            join_again(dataset)
        except MsabertError as error:
            warn(f"Cannot tell whether {changed} has changed, so the stored labels are used. {error}")


def _balance(frame: pd.DataFrame, task: Task) -> Balance:
    values, known = frame[task.column].dropna(), frame[task.column].notna()
    labelled = {name: int((known & (frame["split"] == name)).sum()) for name in SPLITS}
    if task.kind == "regression":
        mean, deviation = float(values.mean()), float(values.std(ddof=0))
        return Balance(task=task.name, labelled=labelled, mean=mean, deviation=deviation)
    classes = dict(Counter(values.value_counts(sort=False).rename(str).to_dict()).most_common())
    return Balance(task=task.name, labelled=labelled, classes=classes)


def _warn_of_gaps(report: JoinReport, old: Labels | None) -> None:
    names = {balance.task for balance in report.balance}
    if old and (gone := [task.name for task in old.info.tasks if task.name not in names]):
        warn(f"These tasks have no labels any more: {', '.join(gone)}.")
    if not report.balance:
        say(
            "No patent has a label.",
            Remedy(
                "Give {outcomes}, {oecd} or {labels} to train.",
                outcomes="DIR",
                oecd="DIR",
                labels="FILE",
            ),
        )
    if gaps := [balance.task for balance in report.balance if not all(balance.labelled.values())]:
        warn(f"Too few labelled patents to fill all three splits for: {', '.join(gaps)}.")


def held_patents(catalogue: Catalogue) -> pd.DataFrame:
    """By id: `text_link`, `application_link`, `subclass`, `by_ipc`, `day`, `filing_year`,
    and the `family` and `split` that the user's table gave.

    `day` is that of the filing, or else of the publication. A link that can tie nothing is null.
    """
    links = _telling_links(catalogue)
    release_memory()
    frame = catalogue.table(_READ, catalogue.positions(), _facts).to_pandas().assign(**links)
    return frame.set_index("id").astype({"filing_year": "Int64"})


def _telling_links(catalogue: Catalogue) -> dict[str, pd.Series]:
    links = held_links(catalogue, catalogue.positions())
    release_memory()
    abroad = links["application"].mask(links["id"].str.startswith("US"))
    return {
        "text_link": shared_only(links["abstract"]),
        "application_link": shared_only(links["application"]).fillna(abroad),
    }


def _facts(table: pa.Table) -> pa.Table:
    cpc, ipc = (pa.array(map(main_subclass, table[n].to_pylist()), pa.string()) for n in ("cpc", "ipc"))
    borrowed = pc.equal(table["cpc_source"], "ipc").fill_null(False)
    return pa.table(
        {
            "id": table["id"],
            "family": table["family"],
            "split": table["own_split"],
            "subclass": pc.coalesce(cpc, ipc),
            "by_ipc": pc.if_else(cpc.is_valid(), borrowed, ipc.is_valid()),
            "day": pc.coalesce(table["filing_date"], table["publication_date"]).cast(pa.timestamp("s")),
            "filing_year": pc.year(table["filing_date"]),
        }
    )


def is_synthetic(catalogue: Catalogue) -> bool:
    names = (source.name.rpartition("/")[2] for source in catalogue.sources)
    return catalogue.dataset.info().synthetic or any(n.startswith(SYNTHETIC_PREFIX) for n in names)
