"""Place patents in train, validation and test, and keep those already placed where they are."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.pipeline.labels.groups import FAMILY, SAME_TEXT, Member, by_link, groups_of
from msabert.storage.labels import SPLITS, SplitInfo

LINKS_SPLITS = "would link two splits"
NO_DATE = "no date for a time split"


@dataclass(frozen=True)
class Placement:
    splits: dict[str, str]
    groups: dict[str, str]
    left_out: dict[str, str]
    """The reason, by id."""
    info: SplitInfo


def families_contradict(members: Sequence[Member], earlier: Mapping[str, str]) -> bool:
    placed = by_link(member for member in members if member.id in earlier)
    families = (sharing for link, sharing in placed.items() if link.startswith(FAMILY))
    return any(len({earlier[member.id] for member in family}) > 1 for family in families)


def place(members: Sequence[Member], earlier: Mapping[str, str], info: SplitInfo) -> Placement:
    members = _keeping_placed_twins(members, earlier)
    splits, left_out = _follow(members, earlier)
    fresh = groups_of([m for m in members if m.id not in splits and m.id not in left_out])
    if info.method == "time":
        dated = [group for group in fresh if any(member.day for member in group)]
        starts = info.starts or _starts(dated, info.shares)
        info = info.model_copy(update={"starts": starts})
        splits |= {m.id: SPLITS[bisect_right(starts, _day(group))] for group in dated for m in group}
        left_out |= {m.id: NO_DATE for group in fresh for m in group if m.id not in splits}
    else:
        splits |= _deal(fresh, Counter(splits.values()), info)
    kept = groups_of([member for member in members if member.id in splits])
    reserved = {patent: split for patent, split in earlier.items() if patent not in splits}
    return Placement(
        splits,
        {member.id: group[0].id for group in kept for member in group},
        left_out,
        info.model_copy(update={"reserved": reserved}),
    )


def _keeping_placed_twins(members: Sequence[Member], earlier: Mapping[str, str]) -> Sequence[Member]:
    """Format version 1 could put equal texts in different splits. They stay there, and are not tied."""
    placed = by_link(member for member in members if member.id in earlier)
    apart = {
        link
        for link, twins in placed.items()
        if link.startswith(SAME_TEXT) and len({earlier[twin.id] for twin in twins}) > 1
    }
    if not apart:
        return members
    warn(
        f"{len(apart):,} texts lie in two splits, which flatters test figures. A new --seed ties them."
    )
    return [replace(m, links=tuple(link for link in m.links if link not in apart)) for m in members]


def _follow(
    members: Sequence[Member], earlier: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Keep the placed patents, and let those tied to them follow. Returns splits and reasons.

    Revised text can tie two placed patents together; the one in the earlier split then stays.
    """
    waiting = by_link(member for member in members if member.id not in earlier)
    placed = (member for member in members if member.id in earlier)
    queue = sorted(placed, key=lambda member: (SPLITS.index(earlier[member.id]), member.id))
    owners: dict[str, str] = {}
    splits: dict[str, str] = {}
    left_out: dict[str, str] = {}
    for member in queue:
        if member.id in splits or member.id in left_out:
            continue
        sides = {owners[link] for link in member.links if link in owners}
        if member.id in earlier:
            sides.add(earlier[member.id])
        if len(sides) > 1:
            left_out[member.id] = LINKS_SPLITS
            continue
        splits[member.id] = sides.pop()
        for link in member.links:
            owners[link] = splits[member.id]
            queue.extend(waiting.pop(link, ()))
    return splits, left_out


def _deal(groups: list[list[Member]], counts: Counter[str], info: SplitInfo) -> dict[str, str]:
    """Give each group, in seeded order within its stratum, to the split furthest below its share.

    Lone patents come last, where they even out the sizes.
    """

    def order(group: list[Member]) -> tuple[bool, str, bytes]:
        return len(group) == 1, group[0].stratum, draw(info.seed, group[0].id)

    shares = dict(zip(SPLITS, info.shares, strict=True))
    splits = {}
    for done, group in enumerate(sorted(groups, key=order)):
        total = counts.total() + len(group)
        empty = [split for split in SPLITS if not counts[split]]
        choices = empty if len(groups) - done <= len(empty) else SPLITS
        split = max(choices, key=lambda name: shares[name] * total - counts[name])
        counts[split] += len(group)
        splits.update({member.id: split for member in group})
    return splits


def draw(seed: int, patent: str) -> bytes:
    """A random sort key that no library's version changes."""
    return hashlib.blake2b(f"{seed}:{patent}".encode(), digest_size=8).digest()


def _day(group: list[Member]) -> date:
    """A group goes by its latest member, so that training sees nothing of the future."""
    return max(member.day for member in group if member.day)


def _starts(groups: list[list[Member]], shares: tuple[float, float, float]) -> tuple[date, date]:
    """Recent patents often have no outcome yet, so the shares are of those that have one."""
    for counted in (lambda member: member.has_outcome, lambda member: True):
        days = sorted(_day(group) for group in groups for member in group if counted(member))
        if len(distinct := sorted(set(days))) >= 3:
            break
    else:
        raise MsabertError(
            f"A time split needs unrelated patents of at least three filing dates; there are "
            f"{len(distinct)}. Add patents with dates, or use `--split random`."
        )
    ranks = (round(share * len(days)) for share in (shares[0], shares[0] + shares[1]))
    validation, test = (distinct.index(days[min(rank, len(days) - 1)]) for rank in ranks)
    validation = min(max(validation, 1), len(distinct) - 2)
    return distinct[validation], distinct[max(test, validation + 1)]
