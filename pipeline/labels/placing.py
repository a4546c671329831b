"""Choose between the stored split, a new one and the user's own, and say what became of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.pipeline.labels.identity import OWN_FAMILY, ties_of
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
from msabert.storage.patents.catalogue import Catalogue, source_order

SPLIT_NAMES = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "dev": 1, "test": 2}


def split_candidates(
    patents: pd.DataFrame,
    frame: pd.DataFrame,
    outcomes: list[str],
    families: pd.Series,
    own: pd.DataFrame,
) -> SplitCandidates:
    facts = patents.assign(
        stratum=frame["acceptance"].astype("string").fillna("") + frame["cpc_section"].fillna(""),
        has_outcome=frame[outcomes].notna().any(axis=1),
    ).reset_index()
    ties = ties_of(
        facts["text_link"],
        facts["application_link"],
        families,
        OWN_FAMILY + own["family"].astype("string"),
    )
    return SplitCandidates(facts[["id", "stratum", "day", "has_outcome"]], ties)


def split(
    catalogue: Catalogue,
    old: Labels | None,
    candidates: SplitCandidates,
    own: pd.DataFrame,
    settings: LabelSettings,
) -> Placement:
    seed = settings.seed if settings.split == "random" else 0
    wanted = SplitInfo(method=settings.split, shares=settings.shares, seed=seed, starts=settings.starts)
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
    if settings.resplit or old is None or (stored := old.info.split) is None:
        return place(candidates, nowhere, wanted)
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
        gone = before[(positions < 0) | (placement.splits[positions] < 0)]
        kept = {"reserved": dict(zip(gone["id"], gone["split"], strict=True))}
        return replace(placement, info=placement.info.model_copy(update=kept))
    placement = place(candidates, nowhere, wanted)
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


def split_join(ids: pd.Index, placement: Placement) -> Join:
    sizes = pd.Series(placement.splits).value_counts()
    notes = [", ".join(f"{sizes.get(n, 0):,} {split}" for n, split in enumerate(SPLITS)) + "."]
    if starts := placement.info.starts:
        notes.append(f"Validation starts on {starts[0]} and test on {starts[1]}.")
    if left := {reason: int(sizes[code]) for code, reason in REASONS.items() if code in sizes}:
        notes.append("Left out: " + ", ".join(ids[placement.splits < 0][:10]))
    placed = Step(name="placed", kept=len(ids) - sum(left.values()), left=left)
    steps = [Step(name="patents held", kept=len(ids)), placed]
    return Join(source=f"{placement.info.method.capitalize()} split", steps=steps, notes=notes)
