"""Choose between the stored split, a new one and the user's own, and say what became of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.numbers import foreign_number
from msabert.pipeline.labels.identity import FAMILY, OWN_FAMILY, application_link, ties_of
from msabert.pipeline.labels.splits import (
    REASONS,
    UNPLACED,
    Placement,
    SplitCandidates,
    assign_given_splits,
    assign_splits,
    families_contradict,
    starts_of,
)
from msabert.settings.labels import LabelSettings
from msabert.storage.labels.labels import SPLITS, Join, Labels, SplitInfo, Step
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import source_order
from msabert.storage.runs.runs import run_folders

LEAST_YEARS = 2.5
"""Between the ends of the middle 90% of the dates. A week's applications were filed within less."""
LEAST_SHARE = 1 / 3
"""Of the share that a split should have of each outcome's patents."""
LEAST_LABELLED = 30
"""An outcome with fewer labels has no say."""

SPLIT_NAMES = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "dev": 1, "test": 2}


def split_candidates(
    patents: pd.DataFrame,
    frame: pd.DataFrame,
    outcomes: list[str],
    families: pd.Series,
    own: pd.DataFrame,
) -> SplitCandidates:
    stratum = frame["acceptance"].astype("string").fillna("") + frame["cpc_section"].fillna("")
    facts = patents.assign(stratum=stratum).reset_index()
    # Earlier releases could cut an application abroad. As for a family, that makes a new split.
    abroad = facts[~facts["id"].str.startswith("US")]
    abroad = abroad[abroad["id"].map(foreign_number).notna()]
    ties = ties_of(
        facts["text_link"],
        facts["application_link"],
        FAMILY + abroad["application_link"].astype("string"),
        FAMILY + abroad["id"].map(lambda id: application_link(id, None)).astype("string"),
        families,
        OWN_FAMILY + own["family"].astype("string"),
    )
    return SplitCandidates(facts[["id", "stratum", "day"]], frame[outcomes].notna(), ties)


def split(
    catalogue: Catalogue,
    old: Labels | None,
    candidates: SplitCandidates,
    own: pd.DataFrame,
    settings: LabelSettings,
) -> Placement:
    stored = None if settings.resplit or old is None else old.info.split
    method = settings.split or (stored.method if stored and stored.method != "own" else "random")
    seed = settings.seed if method == "random" else 0
    wanted = SplitInfo(method=method, shares=settings.shares, seed=seed, starts=settings.starts)
    for field in ("family", "split"):
        if (name := settings.columns.get(field)) and own[field].isna().all():
            raise MsabertError(
                f"No held patent has a value in the column {name}, which is chosen for {field}.",
                Remedy("Give its table with {files} or {labels}."),
            )
    if own["split"].notna().any():
        given = _given_splits(catalogue, own["split"].dropna())
        return assign_given_splits(candidates, given, wanted.model_copy(update={"method": "own"}))
    nowhere = np.full(len(catalogue), UNPLACED, np.int8)

    def afresh() -> Placement:
        if settings.split:
            return assign_splits(candidates, nowhere, wanted)
        return choose_split(
            candidates, SplitInfo(method="random", shares=wanted.shares, seed=settings.seed)
        )

    if not (old and stored):
        return afresh()
    reserved = pd.DataFrame(
        stored.reserved.items(), columns=["id", "split"], dtype=old.frame["id"].dtype
    )
    before = pd.concat([reserved, old.frame[["id", "split"]]])
    positions, earlier = catalogue.find(before["id"]), nowhere.copy()
    earlier[positions[positions >= 0]] = pd.Categorical(before["split"], SPLITS).codes[positions >= 0]
    decisive = {"method", "starts"} if wanted.starts else {"method", "shares", "seed"}
    chosen = any(columns.get("family") for columns in source_order(catalogue.dataset).columns.values())
    if stored.model_dump(include=decisive) != wanted.model_dump(include=decisive):
        cause = "The split's settings changed"
    elif families_contradict(candidates, earlier, chosen):
        cause = "The tables join patents of one family or application that lie in different splits"
    else:
        placement = assign_splits(candidates, earlier, stored)
        if not settings.split and method == "time" and (outcome := starved(candidates, placement)):
            if not run_folders(catalogue.dataset.runs):
                say("The split's dates no longer fit the patents, so all patents are split again.")
                return afresh()
            warn(
                f"One split has few of the patents with {outcome}.",
                Remedy(
                    "The split is kept, since runs were tested on it; {command} makes a new one.",
                    command="build-labels",
                    resplit=True,
                ),
            )
        gone = before[(positions < 0) | (placement.splits[positions] < 0)]
        kept = {"reserved": dict(zip(gone["id"], gone["split"], strict=True))}
        return replace(placement, info=placement.info.model_copy(update=kept))
    placement = afresh()
    warn(f"{cause}, so all patents are split again. Train earlier runs again before testing them.")
    return placement


def _given_splits(catalogue: Catalogue, names: pd.Series) -> np.ndarray:
    numbers = names.str.strip().str.lower().map(SPLIT_NAMES)
    if len(odd := names[numbers.isna()]):
        raise MsabertError(
            f"{catalogue.ids[odd.index[0]]} has the split {odd.iloc[0][:40]!r}. "
            "Write train, validation or test."
        )
    if len(torn := (kinds := numbers.groupby(level=0).nunique())[kinds > 1]):
        raise MsabertError(f"Your tables give {catalogue.ids[torn.index[0]]} two splits. Correct one.")
    given = np.full(len(catalogue), UNPLACED, np.int8)
    given[numbers.index] = numbers
    return given


def split_join(days: pd.Series, placement: Placement) -> Join:
    """`days` are by id."""
    ids, sizes = days.index, pd.Series(placement.splits).value_counts()
    notes = [", ".join(f"{sizes.get(n, 0):,} {split}" for n, split in enumerate(SPLITS)) + "."]
    if starts := placement.info.starts:
        notes.append(f"Validation starts on {starts[0]} and test on {starts[1]}.")
        if undated := (days.isna() & (placement.splits == 0)).sum():
            notes.append(f"{undated:,} patents have no date, so they are trained on.")
    if reason := placement.info.reason:
        notes.append(f"The split is random, because {reason}.")
    if left := {reason: int(sizes[code]) for code, reason in REASONS.items() if code in sizes}:
        notes.append("Left out: " + ", ".join(ids[placement.splits < 0][:10]))
    placed = Step(name="placed", kept=len(ids) - sum(left.values()), left=left)
    steps = [Step(name="patents held", kept=len(ids)), placed]
    return Join(source=f"{placement.info.method.capitalize()} split", steps=steps, notes=notes)


def choose_split(candidates: SplitCandidates, at_random: SplitInfo) -> Placement:
    nowhere, frame = np.full(len(candidates.frame), UNPLACED, np.int8), candidates.frame
    labelled = candidates.labelled.any(axis=1).to_numpy()
    if not (reason := _against_time(frame["day"][labelled] if labelled.any() else frame["day"])):
        in_time = at_random.model_copy(update={"method": "time", "seed": 0})
        for info in _time_splits(candidates, in_time):
            placement = assign_splits(candidates, nowhere, info)
            if not (outcome := starved(candidates, placement)):
                return placement
        reason = f"a split by time would leave too few patents with {outcome} in one split"
    return assign_splits(candidates, nowhere, at_random.model_copy(update={"reason": reason}))


def starved(candidates: SplitCandidates, placement: Placement) -> str | None:
    """The first outcome of which a split has far less than its share."""
    for name, known in _outcomes(candidates).items():
        splits = placement.splits[known & (placement.splits >= 0)]
        shares = np.bincount(splits, minlength=len(SPLITS)) / max(1, len(splits))
        if (shares < LEAST_SHARE * np.array(placement.info.shares)).any():
            return name
    return None


def _outcomes(candidates: SplitCandidates) -> dict[str, np.ndarray]:
    found = {str(n): c.to_numpy() for n, c in candidates.labelled.items() if c.sum() >= LEAST_LABELLED}
    return found or {"a label": np.ones(len(candidates.frame), bool)}


def _against_time(days: pd.Series) -> str:
    if (dated := days.dropna()).empty or len(dated) < len(days) / 2:
        return f"{len(days) - len(dated):,} of {len(days):,} patents have no date"
    if (dated.quantile(0.95) - dated.quantile(0.05)).days < 365 * LEAST_YEARS:
        return f"nine in ten of the patents' dates lie within {LEAST_YEARS} years"
    return "the patents have fewer than three different dates" if dated.nunique() < 3 else ""


def _time_splits(candidates: SplitCandidates, info: SplitInfo) -> Iterator[SplitInfo]:
    """By the shares of all labelled patents, and then by those of each outcome, the latest first."""
    days = candidates.frame["day"].to_numpy("datetime64[D]")
    dated, groups = ~np.isnat(days), (candidates.labelled.any(axis=1), *_outcomes(candidates).values())
    pooled, *others = (starts_of(days[dated], np.array(known)[dated], info.shares) for known in groups)
    for starts in dict.fromkeys([pooled, *sorted(others, reverse=True)]):
        yield info.model_copy(update={"starts": starts})
