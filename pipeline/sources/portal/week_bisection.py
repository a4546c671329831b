"""Finding the week of a number that search does not know, from numbers rising with the date."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from msabert.pipeline.sources.portal.bulk import Week, is_publication
from msabert.storage.patents.raw import WeekNumbers

PUBLICATIONS = "publication"
SPARE_PROBES = 2
"""Tries beyond bisection's, for a week that has no number of a rare series and so shows nothing."""


class Mark(NamedTuple):
    """The numbers `low` to `high` of a series came out on `day`."""

    low: int
    high: int
    day: date


def split_number(patent: str) -> tuple[str, int]:
    """`USD701016` is number 701016 of the series `D`."""
    prefix = patent.removeprefix("US").rstrip("0123456789")
    return PUBLICATIONS if is_publication(patent) else prefix, int(patent[2 + len(prefix) :])


class _Series:
    """The weeks in which each number of one series can lie."""

    def __init__(self, marks: list[Mark], weeks: list[Week]) -> None:
        by_high, by_low = sorted(marks, key=lambda mark: mark.high), sorted(marks)
        self.highs, self.lows = [m.high for m in by_high], [m.low for m in by_low]
        self.latest = list(accumulate((m.day for m in by_high), max, initial=date.min))
        self.earliest = list(accumulate((m.day for m in by_low[::-1]), min, initial=date.max))[::-1]
        self.weeks, self.days = weeks, [week.day for week in weeks]

    def window(self, number: int, year: int | None) -> range:
        after = self.latest[bisect_left(self.highs, number)]
        before = self.earliest[bisect_right(self.lows, number)]
        first, last = sorted((after, before))
        if year:
            first, last = max(first, date(year, 1, 1)), min(last, date(year, 12, 31))
        return range(bisect_left(self.days, first), bisect_right(self.days, last))


@dataclass
class Narrowing:
    """A bisection over the weekly files, shared by all the numbers that are sought."""

    weeks: Mapping[bool, list[Week]]
    """In order of date: the applications' under True, the grants' under False."""
    known: Mapping[str, date]
    """Other numbers whose day is known."""
    tried: dict[str, set[Week]] = field(default_factory=lambda: defaultdict(set))
    allowance: dict[str, int] = field(default_factory=dict)

    def probes(self, ids: Iterable[str], read: Mapping[str, WeekNumbers]) -> dict[Week, list[str]]:
        """The weeks to read next, and the ids to look for in each."""
        chosen = defaultdict(list)
        for patent, (holding, unread) in self._candidates(ids, read).items():
            left = self.allowance.setdefault(patent, _allowance(unread))
            if holding:
                week = holding[0]
            elif unread and left:
                week = unread[len(unread) // 2]
                self.allowance[patent] -= 1
            else:
                continue
            self.tried[patent].add(week)
            chosen[week].append(patent)
        return dict(sorted(chosen.items()))

    def worst_case(self, ids: Iterable[str], read: Mapping[str, WeekNumbers]) -> list[Week]:
        """As many weeks as may have to be read, and the largest that may be among them."""
        shared: dict[tuple[Week, ...], int] = defaultdict(int)
        certain: set[Week] = set()
        for holding, unread in self._candidates(ids, read).values():
            certain.update(holding)
            shared[unread] += _allowance(unread)
        count = sum(min(len(unread), probes) for unread, probes in shared.items())
        possible = {week for unread in shared for week in unread}
        return [*certain, *sorted(possible, key=lambda week: (-week.size, week))[:count]]

    def _candidates(
        self, ids: Iterable[str], read: Mapping[str, WeekNumbers]
    ) -> dict[str, tuple[list[Week], tuple[Week, ...]]]:
        """For each id, the read weeks whose range spans it, and the unread ones that may hold it."""
        marks = defaultdict(list)
        for patent, day in self.known.items():
            prefix, number = split_number(patent)
            marks[prefix].append(Mark(number, number, day))
        for numbers in read.values():
            for prefix, (low, high) in numbers.series.items():
                marks[prefix].append(Mark(low, high, numbers.day))
        all_series: dict[str, _Series] = {}
        windows: dict[tuple[str, range], tuple[list[Week], tuple[Week, ...]]] = {}
        found = {}
        for patent in ids:
            prefix, number = split_number(patent)
            if prefix not in all_series:
                all_series[prefix] = _Series(marks[prefix], self.weeks[prefix == PUBLICATIONS])
            series = all_series[prefix]
            window = series.window(number, number // 10**7 if prefix == PUBLICATIONS else None)
            if (prefix, window) not in windows:
                weeks = series.weeks[window.start : window.stop]
                windows[prefix, window] = (
                    [w for w in weeks if w.name in read and prefix in read[w.name].series],
                    tuple(w for w in weeks if w.name not in read),
                )
            seen, unread = windows[prefix, window]
            tried = self.tried[patent]
            spans = ((week, *read[week.name].series[prefix]) for week in seen)
            if holding := [week for week, low, high in spans if low <= number <= high]:
                # A number that its week lacks was withdrawn, and is in no other.
                unread = ()
            elif any(week.name not in read for week in tried):
                unread = tuple(week for week in unread if week not in tried)
            found[patent] = [week for week in holding if week not in tried], unread
        return found


def _allowance(unread: tuple[Week, ...]) -> int:
    return len(unread).bit_length() + SPARE_PROBES
