"""Whether a text is like those that a run learned from: in its words, and in their order."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from msabert.patent.record import Sections

LEAST_PATENTS, MOST_PATENTS = 200, 5000
"""With fewer, too little is known of real patents to turn any text away."""
SECTION_WORDS = 150
LEAST_USES = 3
"""A word or a pair is known if so many patents use it."""
FULLY_KNOWN = 0.02
"""A word that this share of the patents use is as familiar as any."""
LENGTHS = np.array([1, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384])
LEAST_SAMPLES = 100
LOW_SHARE, MARGIN = 0.002, 0.9
"""A floor lies a tenth under all but this share of the training texts of its length."""
LEAST_SPELLING = 0.5
"""A text without one known word needs more than this share of known runs of three letters."""
FAMILIARITY = "familiarity"
"""Its name among a run's weights."""
UNLIKE = "unlike anything the model learned from"
CAUSES = ("too few of its words are known", "its words are in no familiar order")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Familiarity:
    terms: np.ndarray
    """The sorted hashes of the known words and pairs of neighbouring words."""
    uses: np.ndarray
    """How many patents have each."""
    enough: np.ndarray
    """The uses from which a word is fully known."""
    spelling: np.ndarray
    """The hashes of the runs of three letters that are known, as words are."""
    floors: np.ndarray
    """(2, LENGTHS): the least of each measure that a text of so many words may have."""

    @classmethod
    def of(cls, texts: Sequence[Sections]) -> "Familiarity":
        sections = [[_words(section) for section in text] for text in texts]
        wholes = [np.concatenate(own) for own in sections]
        owned = [np.unique(np.append(words, _pairs(words[:-1], words[1:]))) for words in wholes]
        terms, uses = np.unique(np.concatenate(owned), return_counts=True)
        enough, known = np.array([max(LEAST_USES, FULLY_KNOWN * len(texts))]), uses >= LEAST_USES
        runs, users = np.unique(np.concatenate(list(map(_spelling, texts))), return_counts=True)
        spelling = runs[users >= LEAST_USES]
        counted = cls(terms[known], uses[known].astype(np.int32), enough, spelling, np.zeros(0))
        # A draft may be one section alone. Each text is measured as if it had not been learned.
        found = []
        for parts, whole, own in zip(sections, wholes, owned, strict=True):
            pieces = [whole, *[part for part in parts if len(part)][1:]]
            found += [counted._measures(piece, own) for piece in pieces if len(piece)]
        floors = np.full((2, len(LENGTHS)), -np.inf)
        for place, length in enumerate(LENGTHS):
            some = [measures[:, length - 1] for measures in found if measures.shape[1] >= length]
            if len(some) < LEAST_SAMPLES:
                floors[:, place] = floors[:, place - 1]
                continue
            low = np.quantile(some, LOW_SHARE, axis=0, method="lower")
            floors[:, place] = np.where(low > 0, MARGIN * low, -np.inf)
        return replace(counted, floors=floors)

    def objection(self, text: Sections) -> str | None:
        if not len(words := np.concatenate([_words(section) for section in text])):
            return CAUSES[0]
        measures = self._measures(words, words[:0])[:, -1]
        runs = () if measures[0] else _spelling(text)
        if len(runs) and np.isin(runs, self.spelling).mean() <= LEAST_SPELLING:
            return CAUSES[0]
        below = measures < self.floors[:, LENGTHS.searchsorted(len(words), "right") - 1]
        return CAUSES[below.argmax()] if below.any() else None

    def _measures(self, words: np.ndarray, own: np.ndarray) -> np.ndarray:
        """(2, words): both measures of the text up to each word. The terms in `own` count once less.

        One is how well its words are known. The other is how much commoner its pairs of words are than
        the same pairs reversed, which is 0 for words in random order.
        """
        forth, back = _pairs(words[:-1], words[1:]), _pairs(words[1:], words[:-1])
        single, ahead, behind = (np.log1p(self._uses(terms, own)) for terms in (words, forth, back))
        known = _running_mean(np.minimum(1, single / np.log1p(self.enough)), words)
        return np.array([known, np.append(0, _running_mean(ahead - behind, forth))])

    def _uses(self, terms: np.ndarray, own: np.ndarray) -> np.ndarray:
        uses = _looked_up(terms, self.terms, self.uses) - _looked_up(terms, own, np.ones(len(own), int))
        return uses * (uses >= LEAST_USES)


def _first_words(section: str) -> Iterator[str]:
    return (word[0].lower() for word in islice(_WORD.finditer(section), SECTION_WORDS))


def _hashes(terms: Iterable[str]) -> np.ndarray:
    return np.fromiter((zlib.crc32(term.encode()) for term in terms), np.uint32)


def _words(section: str) -> np.ndarray:
    return _hashes(_first_words(section))


def _spelling(sections: Iterable[str]) -> np.ndarray:
    words = {word for section in sections for word in _first_words(section)}
    return _hashes({word[start : start + 3] for word in words for start in range(len(word) - 2)})


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * np.uint32(2654435761) + second


def _looked_up(wanted: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    if not len(keys):
        return np.zeros(len(wanted), int)
    places = keys.searchsorted(wanted) % len(keys)
    return values[places] * (keys[places] == wanted)


def _running_mean(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """A term that recurs counts once."""
    first = np.zeros(len(terms), bool)
    first[np.unique(terms, return_index=True)[1]] = True
    return (values * first).cumsum() / first.cumsum()
