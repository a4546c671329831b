"""Choose between the stored split, a new one and the user's own, and say what became of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.patent.numbers import foreign_number
from msabert.pipeline.labels.identity import FAMILY, OWN_FAMILY, application_link, ties_of
from msabert.pipeline.labels.split_choice import choose_split, starved
from msabert.pipeline.labels.splits import (
    REASONS,
    UNPLACED,
    Placement,
    SplitCandidates,
    families_contradict,
    place,
    place_as_given,
)
from msabert.settings.labels import LabelSettings
from msabert.storage.labels.labels import (
    SPLITS,
    Join,
    Labels,
    SplitInfo,
    Step,
)
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.order import source_order
from msabert.storage.runs.runs import run_folders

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
                f"No held patent has a value in the column {name}, which --column gives for {field}. "
                "Give its table with --files or --labels."
            )
    if own["split"].notna().any():
        given = _given_splits(catalogue, own["split"].dropna())
        return place_as_given(candidates, given, wanted.model_copy(update={"method": "own"}))
    nowhere = np.full(len(catalogue), UNPLACED, np.int8)

    def afresh() -> Placement:
        if settings.split:
            return place(candidates, nowhere, wanted)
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
        placement = place(candidates, earlier, stored)
        if not settings.split and method == "time" and (outcome := starved(candidates, placement)):
            if not run_folders(catalogue.dataset.runs):
                say("The split's dates no longer fit the patents, so all patents are split again.")
                return afresh()
            warn(
                f"One split has few of the patents with {outcome}. The split is kept, since runs were "
                "tested on it; `msabert build-labels --resplit` makes a new one."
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
