"""How well a patent matches a claim's element: its best passage, and the words that it lacks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msabert.patent.record import Patent
from msabert.pipeline.encoders.vectors import TextVectors, unit
from msabert.pipeline.encoders.words import stem
from msabert.pipeline.search.entries import slots_of, stems_of
from msabert.pipeline.search.passages import Passage, passages_of
from msabert.pipeline.search.searcher import Searcher

WELL = 0.59
"""From here on a passage is close enough. `benchmarks.matches` measures it for an encoder."""
ALIKE = 0.7
"""From this cosine on, one word stands for another. The same benchmark measures it."""
BY_WORDS = 3
"""For each element, a transformer reads this many passages of a patent, and the abstract."""
NEAR = 5
"""Another word for a word counts only in this many of the closest passages."""

CLAIM_WORDS = """
    able according adapted additional additionally apparatus arranged assembly associated based capable
    cause characterised characterized claim claimed comprise comprising configured consist contain
    corresponding defined device disposed element equipped essentially following formed fourth further
    generally given include located means member method obtain operable operatively perform plural
    plurality portion positioned predefined predetermined process provide recited respect respective
    said second selected step substantially unit use whereby
""".split()  # noqa: SIM905
"""They frame a feature, and name none. Every other word that can be searched for is telling."""
_FRAMING = frozenset(map(stem, CLAIM_WORDS))
_CONTRARY = re.compile("up|down|in|im|ir|ex|out|un|non|de|dis|anti|over|under|pre|post|hyper|hypo")


def telling_words(text: str) -> dict[str, str]:
    """With their stems."""
    return {word: term for word, term in stems_of(text).items() if term not in _FRAMING}


def opposed(word: str, other: str) -> bool:
    """Whether only a prefix parts them, as in upstream and downstream. Their vectors lie close."""

    def rests(whole: str) -> set[str]:
        prefixed = (n for n in range(2, len(whole) - 2) if _CONTRARY.fullmatch(whole[:n]))
        return {stem(whole[n:]) for n in (0, *prefixed)}

    return word[:3] != other[:3] and bool(rests(word) & rests(other))


@dataclass(frozen=True)
class Likeness:
    passage: Passage
    value: float
    """To two decimals, so that what is shown is what is judged."""
    missing: tuple[str, ...]
    """The element's telling words for which the patent has no counterpart."""

    @property
    def good(self) -> bool:
        return self.value >= WELL and not self.missing


class Source:
    """A patent that is read for matching."""

    def __init__(self, patent: Patent) -> None:
        # A title names a subject, and discloses no element.
        self.passages = [p for p in passages_of(patent) if p.place != "title"] or [
            Passage("no text", "")
        ]
        self.words = [stems_of(passage.text) for passage in self.passages]
        self.places: dict[str, list[int]] = {}
        for number, words in enumerate(self.words):
            for term in set(words.values()):
                self.places.setdefault(term, []).append(number)


class Matcher:
    """A text is encoded once. An element's result depends on nothing but it and the patent."""

    def __init__(self, searcher: Searcher) -> None:
        self._ranker, self.alike = searcher.ranker, ALIKE
        self._reads_all = searcher.info.embedding.is_table
        self.queries = TextVectors(searcher.pooler, "query")
        self._passages = TextVectors(searcher.pooler, "document")
        self._words = TextVectors(searcher.pooler)

    def match(self, elements: Sequence[str], source: Source) -> list[Likeness]:
        """A value is the mean of the vectors' cosine and the weighted share of the element's terms."""
        shares = np.array([self._shares(text, source) for text in elements])
        wanted = np.full(shares.shape, self._reads_all)
        wanted[:, [passage.place == "abstract" for passage in source.passages]] = True
        np.put_along_axis(wanted, np.argsort(-shares, kind="stable")[:, :BY_WORDS], True, 1)
        read, centre = np.flatnonzero(wanted.any(0)), self._ranker.centre
        offered = unit(self._passages([source.passages[n].text for n in read]) - centre)
        values = (unit(self.queries(elements) - centre) @ offered.T + shares[:, read]) / 2
        found = []
        for text, row, own in zip(elements, values, wanted[:, read], strict=True):
            near = read[own][np.argsort(-row[own], kind="stable")[:NEAR]]
            value = round(float(row[own].max()), 2)
            found.append(Likeness(source.passages[near[0]], value, self._missing(text, source, near)))
        return found

    def _shares(self, text: str, source: Source) -> np.ndarray:
        """For each passage."""
        terms = list(dict.fromkeys(stems_of(text).values()))
        idf, shares = self._ranker.weighting.idf[slots_of(terms)], np.zeros(len(source.passages))
        for term, weight in zip(terms, idf, strict=True):
            shares[source.places.get(term, [])] += weight / idf.sum()
        return shares

    def _missing(self, text: str, source: Source, near: np.ndarray) -> tuple[str, ...]:
        own = telling_words(text)
        absent = [word for word, term in own.items() if term not in source.places]
        # A word that the element uses too is taken: an "inlet" is no counterpart of its "outlet".
        taken = set(own.values())
        others = sorted({w for n in near for w, term in source.words[n].items() if term not in taken})
        if absent and others:
            cosines = unit(self._words(absent) - self._any) @ unit(self._words(others) - self._any).T
            absent = [
                word
                for word, row in zip(absent, cosines, strict=True)
                if all(opposed(word, others[n]) for n in np.flatnonzero(row >= self.alike))
            ]
        return tuple({own[word]: word for word in absent}.values())

    @cached_property
    def _any(self) -> np.ndarray:
        """What the vectors of all words share, which is much in a plain transformer."""
        return self._words(CLAIM_WORDS).mean(0)
