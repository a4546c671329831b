"""Place patents in train, validation and test, and keep those already placed where they are."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.identity import leaders
from msabert.storage.labels.labels import SPLITS, SplitInfo

LINKS_SPLITS = "would link two splits"
UNPLACED = -1
REASONS = {-2: LINKS_SPLITS, -3: "no value in the column of splits"}
"""A split is a number in `SPLITS`. These stand for a patent that is left out."""
LINKING, UNNAMED = REASONS


@dataclass(frozen=True)
class SplitCandidates:
    """The patents as the split sees them."""

    frame: pd.DataFrame
    """Sorted by `id`: `stratum`, which a random split spreads in proportion, and `day`."""
    labelled: pd.DataFrame
    """For each label other than CPC, who has it."""
    ties: pd.DataFrame
    """From `ties_of`. Two patents that share a link are in one group."""


@dataclass(frozen=True)
class Placement:
    splits: np.ndarray
    leaders: np.ndarray
    """The position of the first patent of each one's group."""
    info: SplitInfo


def families_contradict(candidates: SplitCandidates, earlier: np.ndarray, chosen: bool) -> bool:
    """The user's own families count only if `chosen` by `--column`, and not found by their name."""
    ties = candidates.ties
    return bool(
        ((ties["family"] | (ties["own_family"] & chosen)) & _across_splits(ties, earlier)).any()
    )


def assign_given_splits(candidates: SplitCandidates, given: np.ndarray, info: SplitInfo) -> Placement:
    """A patent without a split of its own follows its group."""
    ties, cut = candidates.ties, _across_splits(candidates.ties, given)
    splits = np.where(given >= 0, given, _follow(ties[~cut], given))
    if count := ties["link"][cut].nunique():
        warn(f"Your split cuts {count:,} families or equal texts, which flatters test figures.")
    return Placement(np.where(splits == UNPLACED, UNNAMED, splits), leaders(ties, splits >= 0), info)


def assign_splits(candidates: SplitCandidates, earlier: np.ndarray, info: SplitInfo) -> Placement:
    """`earlier` holds each patent's split so far, or `UNPLACED`."""
    frame, ties = candidates.frame, _keeping_placed_twins(candidates.ties, earlier)
    splits = _follow(ties, earlier)
    fresh = splits == UNPLACED
    groups = leaders(ties, fresh)[fresh]
    if info.method == "time":
        # A group goes by its latest member, so that training sees nothing of the future.
        days = frame["day"].to_numpy("datetime64[D]", copy=True)
        np.fmax.at(days, groups, days[fresh])
        days = days[groups]
        dated = ~np.isnat(days)
        has_outcome = candidates.labelled.any(axis=1).to_numpy()
        starts = info.starts or starts_of(days[dated], has_outcome[fresh][dated], info.shares)
        info = info.model_copy(update={"starts": starts})
        # A patent without a date is learned from, and never tested.
        splits[fresh] = dated * np.searchsorted(np.array(starts, days.dtype), days, "right")
    else:
        firsts, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        counts = np.bincount(splits[splits >= 0], minlength=len(SPLITS)).tolist()
        splits[fresh] = _deal(frame.iloc[firsts], sizes, counts, info)[numbers]
    # A family that the stored split cuts still stays together in folds and intervals.
    ties = candidates.ties[candidates.ties["own_family"] | candidates.ties.index.isin(ties.index)]
    return Placement(splits, leaders(ties, splits >= 0), info)


def _across_splits(ties: pd.DataFrame, earlier: np.ndarray) -> pd.Series:
    """For each tie, whether its link is shared by patents that lie in different splits."""
    splits = pd.Series(earlier[ties["patent"]], ties.index)
    return splits.where(splits >= 0).groupby(ties["link"]).transform("nunique") > 1


def _keeping_placed_twins(ties: pd.DataFrame, earlier: np.ndarray) -> pd.DataFrame:
    """Earlier releases could cut equal texts and the user's families. Those stay where they are."""
    cut = _across_splits(ties, earlier)
    for kind, name in (("same_text", "texts"), ("own_family", "of your families")):
        if count := ties["link"][cut & ties[kind]].nunique():
            warn(
                f"{count:,} {name} lie in two splits, which flatters test figures.",
                Remedy(
                    "The stored split is kept; {command} makes a new one.",
                    command="build-labels",
                    resplit=True,
                ),
            )
    return ties[~(cut & (ties["same_text"] | ties["own_family"]))]


def _follow(ties: pd.DataFrame, earlier: np.ndarray) -> np.ndarray:
    """Keep the placed patents, and let those tied to them follow."""
    groups, placed = leaders(ties, np.ones(len(earlier), bool)), earlier >= 0
    lowest, highest = (np.full(len(earlier), end, np.int8) for end in (len(SPLITS), UNPLACED))
    np.minimum.at(lowest, groups[placed], earlier[placed])
    np.maximum.at(highest, groups[placed], earlier[placed])
    lowest, highest = np.minimum(lowest, highest)[groups], highest[groups]
    torn = lowest != highest
    splits = np.where(torn, UNPLACED, lowest).astype(np.int8)
    _settle(ties[torn[ties["patent"]]], earlier, splits)
    return splits


def _settle(ties: pd.DataFrame, earlier: np.ndarray, splits: np.ndarray) -> None:
    """Fill in `splits` for the groups that touch several, and leave out who would link them.

    Revised text can tie two placed patents together; the one in the earlier split then stays.
    """
    links, waiting = defaultdict(list), defaultdict(list)
    for patent, link in (
        ties.sort_values("patent", kind="stable")[["patent", "link"]].to_numpy().tolist()
    ):
        links[patent].append(link)
        if earlier[patent] == UNPLACED:
            waiting[link].append(patent)
    queue = sorted((patent for patent in links if earlier[patent] >= 0), key=earlier.__getitem__)
    owners: dict[int, int] = {}
    for patent in queue:
        if splits[patent] != UNPLACED:
            continue
        sides = {earlier[patent], *(owners[link] for link in links[patent] if link in owners)} - {
            UNPLACED
        }
        splits[patent] = LINKING if len(sides) > 1 else sides.pop()
        for link in links[patent] if splits[patent] >= 0 else ():
            owners[link] = splits[patent]
            queue.extend(waiting.pop(link, ()))


def _deal(firsts: pd.DataFrame, sizes: np.ndarray, counts: list[int], info: SplitInfo) -> np.ndarray:
    """Give each group, in seeded order within its stratum, to the split furthest below its share.

    Lone patents come last, where they even out the sizes.
    """
    draws = np.fromiter((int.from_bytes(draw(info.seed, patent)) for patent in firsts["id"]), np.uint64)
    order = np.lexsort((draws, pd.factorize(firsts["stratum"], sort=True)[0], sizes == 1))
    splits, numbers = np.empty(len(sizes), np.int8), range(len(SPLITS))
    for done, (group, size) in enumerate(zip(order, sizes[order].tolist(), strict=True)):
        total = sum(counts) + size
        empty = [split for split in numbers if not counts[split]]
        choices = empty if len(sizes) - done <= len(empty) else numbers
        splits[group] = split = max(choices, key=lambda n: info.shares[n] * total - counts[n])
        counts[split] += size
    return splits


def draw(seed: int, patent: str) -> bytes:
    """A random sort key that no library's version changes."""
    return hashlib.blake2b(f"{seed}:{patent}".encode(), digest_size=8).digest()


def starts_of(dated: np.ndarray, has_outcome: np.ndarray, shares: Sequence[float]) -> tuple[date, date]:
    """Recent patents often have no outcome yet, so the shares are of those that have one."""
    for days in map(np.sort, (dated[has_outcome], dated)):
        if len(distinct := np.unique(days).tolist()) >= 3:
            break
    else:
        raise MsabertError(
            "A time split needs unrelated patents of at least three filing dates; there are "
            f"{len(distinct)}.",
            Remedy("Add patents with dates, or use {split}.", split="random"),
        )
    ranks = (round(share * len(days)) for share in (shares[0], shares[0] + shares[1]))
    validation, test = (distinct.index(days[min(rank, len(days) - 1)].item()) for rank in ranks)
    validation = min(max(validation, 1), len(distinct) - 2)
    return distinct[validation], distinct[max(test, validation + 1)]
