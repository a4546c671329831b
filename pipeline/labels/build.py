"""Join every source of labels to the held patents, split them, and store the result."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import say, warn
from msabert.pipeline.labels.cpc import cpc_labels
from msabert.pipeline.labels.identity import FAMILY, INVENTION, leaders, ties_of, title_only
from msabert.pipeline.labels.patent_facts import held_patents, is_synthetic
from msabert.pipeline.labels.sources import SOURCES
from msabert.pipeline.labels.splits import (
    REASONS,
    UNPLACED,
    Placement,
    SplitCandidates,
    families_contradict,
    place,
)
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import (
    SPLITS,
    Balance,
    Join,
    JoinReport,
    LabelInfo,
    Labels,
    SplitInfo,
    Step,
    Task,
    has_labels,
    read_labels,
    write_labels,
)
from msabert.storage.patents.catalogue import Catalogue, read_catalogue

ALWAYS_STORED = {
    "family_id": "string",
    "acceptance": "Int64",
    "quality_index_4": "float64",
    "quality_index_6": "float64",
}


def build_labels(dataset: Dataset, settings: LabelSettings) -> Labels:
    """Nothing is written until every source has been read, so a failure leaves the earlier labels."""
    catalogue = read_catalogue(dataset).require()
    patents = held_patents(catalogue)
    # The user's own come first, so that their faults need not wait for a long join.
    given = [name for name in sorted(SOURCES) if name == "labels" or getattr(settings, name)]
    read = {name: SOURCES[name].read(catalogue, patents, settings) for name in given}
    found = [read[name] for name in SOURCES if name in read]
    outcomes, notes = [j for f in found for j in f.joins], [n for f in found for n in f.class_notes]
    sources = [cpc_labels(patents, pd.concat([f.subclasses for f in found]), notes), *outcomes]
    frame = pd.concat([source.frame.reindex(patents.index) for source in sources], axis=1)
    frame = frame.assign(
        **{c: pd.Series(dtype=t) for c, t in ALWAYS_STORED.items() if c not in frame.columns}
    )
    columns = [task.column for source in outcomes for task in source.tasks]
    old = read_labels(dataset) if has_labels(dataset) else None
    families = FAMILY + pd.concat([each.families for each in found])
    families = families.set_axis(catalogue.find(families.index))
    candidates = _candidates(patents, frame, columns, families[families.index >= 0])
    placement = _split(catalogue, old, candidates, settings)
    placed = placement.splits >= 0
    keys = {
        "split": pa.array(SPLITS).take(placement.splits[placed]),
        "group": catalogue.ids.take(placement.leaders[placed]),
    }
    ties = candidates.ties
    titles = ties["patent"].isin(title_only(catalogue, ties["patent"][ties["same_text"]].to_numpy()))
    if titles.any():
        keys[INVENTION] = catalogue.ids.take(
            leaders(ties[~(titles & ties["same_text"])], placed)[placed]
        )
    first = pa.table(keys).to_pandas().set_axis(patents.index[placed])
    frame = pd.concat([first, patents["filing_year"][placed], frame[placed]], axis=1)

    synthetic = is_synthetic(catalogue)
    tasks = [
        task.model_copy(update={"synthetic": synthetic})
        for source in sources
        for task in source.tasks
        if frame[task.column].notna().any()
    ]
    report = JoinReport(
        joins=[_split_join(patents.index, placement), *(source.join for source in sources)],
        balance=[_balance(frame, task) for task in tasks],
        **{name: value for each in found for name, value in each.report.items()},
    )
    _warn_of_gaps(report, old)
    info = LabelInfo(tasks=tasks, split=placement.info, report=report)
    labels = Labels(frame.rename_axis("id").reset_index(), info)
    write_labels(dataset, labels)
    return labels


def _candidates(
    patents: pd.DataFrame, frame: pd.DataFrame, outcomes: list[str], families: pd.Series
) -> SplitCandidates:
    facts = patents.assign(
        stratum=frame["acceptance"].astype("string").fillna("") + frame["cpc_section"].fillna(""),
        has_outcome=frame[outcomes].notna().any(axis=1),
    ).reset_index()
    ties = ties_of(facts["text_link"], facts["application_link"], families)
    return SplitCandidates(facts[["id", "stratum", "day", "has_outcome"]], ties)


def _split(
    catalogue: Catalogue, old: Labels | None, candidates: SplitCandidates, settings: LabelSettings
) -> Placement:
    seed = settings.seed if settings.split == "random" else 0
    wanted = SplitInfo(method=settings.split, shares=settings.shares, seed=seed)
    nowhere = np.full(len(catalogue), UNPLACED, np.int8)
    if old is None or (stored := old.info.split) is None:
        return place(candidates, nowhere, wanted)
    reserved = pd.DataFrame(
        stored.reserved.items(), columns=["id", "split"], dtype=old.frame["id"].dtype
    )
    before = pd.concat([reserved, old.frame[["id", "split"]]])
    positions, earlier = catalogue.find(before["id"]), nowhere.copy()
    earlier[positions[positions >= 0]] = pd.Categorical(before["split"], SPLITS).codes[positions >= 0]
    if (stored.method, stored.shares, stored.seed) != (wanted.method, wanted.shares, wanted.seed):
        cause = "The split's settings changed"
    elif families_contradict(candidates, earlier):
        cause = "The tables join patents of one family or application that lie in different splits"
    else:
        placement = place(candidates, earlier, stored)
        gone = before[(positions < 0) | (placement.splits[positions] < 0)]
        kept = {"reserved": dict(zip(gone["id"], gone["split"], strict=True))}
        return replace(placement, info=placement.info.model_copy(update=kept))
    placement = place(candidates, nowhere, wanted)
    warn(f"{cause}, so all patents are split again. Train earlier runs again before testing them.")
    return placement


def _split_join(ids: pd.Index, placement: Placement) -> Join:
    sizes = pd.Series(placement.splits).value_counts()
    notes = [", ".join(f"{sizes.get(n, 0):,} {split}" for n, split in enumerate(SPLITS)) + "."]
    if starts := placement.info.starts:
        notes.append(f"Validation starts on {starts[0]} and test on {starts[1]}.")
    if left := {reason: int(sizes[code]) for code, reason in REASONS.items() if code in sizes}:
        notes.append("Left out: " + ", ".join(ids[placement.splits < 0][:10]))
    placed = Step(name="placed", kept=len(ids) - sum(left.values()), left=left)
    steps = [Step(name="patents held", kept=len(ids)), placed]
    return Join(source=f"{placement.info.method.capitalize()} split", steps=steps, notes=notes)


def _balance(frame: pd.DataFrame, task: Task) -> Balance:
    values = frame[task.column].dropna()
    sizes = frame["split"][frame[task.column].notna()].value_counts()
    labelled = {split: int(sizes.get(split, 0)) for split in SPLITS}
    if task.kind == "regression":
        mean, deviation = float(values.mean()), float(values.std(ddof=0))
        return Balance(task=task.name, labelled=labelled, mean=mean, deviation=deviation)
    classes = dict(Counter(map(str, values)).most_common())
    return Balance(task=task.name, labelled=labelled, classes=classes)


def _warn_of_gaps(report: JoinReport, old: Labels | None) -> None:
    names = {balance.task for balance in report.balance}
    if old and (gone := [task.name for task in old.info.tasks if task.name not in names]):
        warn(f"These tasks have no labels any more: {', '.join(gone)}.")
    if not report.balance:
        say("No patent has a label. Give `--outcomes DIR`, `--oecd DIR` or `--labels FILE` to train.")
    if gaps := [balance.task for balance in report.balance if not all(balance.labelled.values())]:
        warn(f"Too few labelled patents to fill all three splits for: {', '.join(gaps)}.")
