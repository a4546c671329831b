"""Rare names that are a large owner's with one word misprinted, such as `SAMSUNG ELECTONICS CO.`.

A wrong join is worse than a lost patent, so `Mikron` stays apart from `Micron`, and `SDS` from `SDI`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from symspellpy.editdistance import DistanceAlgorithm, EditDistance

from msabert.patent.owners import name_words
from msabert.pipeline.sources.english import english

RARE, LARGER = 3, 5
"""A misprinted name has up to this many patents, and the right one this many times as many."""
_DISTANCE = EditDistance(DistanceAlgorithm.DAMERAU_OSA)


def misprints(keys: Mapping[str, str], counts: Mapping[str, int]) -> dict[str, str]:
    """The right owner's key by each misprinted name. Both arguments go by the name as written."""
    totals: Counter[str] = Counter()
    for name, key in keys.items():
        totals[key] += counts[name]
    right = defaultdict(set)
    for name, key in keys.items():
        for rest, word in _gaps(name) if totals[key] >= LARGER else ():
            right[rest].add((word, key))
    found = {}
    for name, key in keys.items():
        meant = {
            other
            for rest, word in (_gaps(name) if totals[key] <= RARE else ())
            for wanted, other in right.get(rest, ())
            if totals[other] >= LARGER * totals[key] and _is_misprint(word, wanted, rest)
        }
        if len(meant) == 1:
            found[name] = meant.pop()
    return found


def one_letter_apart(key: str, other: str) -> bool:
    if (
        len(key) < 5
        or abs(len(key) - len(other)) > 1
        or (key[:2] != other[:2] and key[-2:] != other[-2:])
    ):
        return False
    return _DISTANCE.compare(key, other, 1) == 1


def _gaps(name: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """For each word: the name with a gap in its place, and the word."""
    words = name_words(name)
    for place, word in enumerate(words):
        if len(word) > 3 and word.isalpha() and words[1:]:
            yield (*words[:place], "", *words[place + 1 :]), word


def _is_misprint(word: str, wanted: str, rest: tuple[str, ...]) -> bool:
    """A first word is mostly made up, so it counts only in a long name, or with two letters swapped."""
    if word[:3] == wanted[:3] and rest[0] and _singular(word) == _singular(wanted):
        return True
    if abs(len(word) - len(wanted)) > 2 or word in english():
        return False
    most = 2 if len(wanted) > 7 and word[:1] == wanted[:1] else 1
    if (distance := _DISTANCE.compare(word, wanted, most)) < 0:
        return False
    if distance == 1 and sorted(word) == sorted(wanted):
        return len(word) > 5 or bool(rest[0])
    return len(wanted) > 6 and (wanted in english() if rest[0] else len("".join(rest)) > 25)


def _singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
