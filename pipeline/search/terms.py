"""A text's terms, which are the stems of its words, and their TF-IDF weights."""

import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from msabert.pipeline.lexicon.words import STOP_WORDS, stem
from msabert.storage.index.table import TERM_SLOTS

_WORD = re.compile(r"[^\W_]{2,40}")
MOST = 255


@dataclass(frozen=True)
class Terms:
    stems: list[str]
    slots: np.ndarray
    """A number for each stem, the same in every folder."""
    counts: np.ndarray

    @classmethod
    def of(cls, text: str) -> "Terms":
        counts: Counter[str] = Counter()
        for word, count in Counter(_WORD.findall(unicodedata.normalize("NFKC", text).lower())).items():
            if term := _term(word):
                counts[term] += count
        slots = [zlib.crc32(term.encode()) % TERM_SLOTS for term in counts]
        capped = np.minimum(np.fromiter(counts.values(), np.int64), MOST).astype(np.uint8)
        return cls(list(counts), np.array(slots, np.int32), capped)

    def words(self) -> str:
        """For the engine's BM25, to which a fourth use of a word adds little."""
        repeats = zip(self.stems, self.counts.tolist(), strict=True)
        return " ".join(term for term, count in repeats for _ in range(min(count, 3)))


class Weighting:
    """Weighs terms by how few of the indexed patents use them."""

    def __init__(self, frequencies: np.ndarray, patents: int) -> None:
        self.idf = 1 + np.log((1 + patents) / (1 + frequencies))

    def weights(self, slots: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (1 + np.log(counts, dtype=np.float32)) * self.idf[slots]

    def heaviest(self, terms: Terms, count: int) -> list[str]:
        order = np.argsort(-self.weights(terms.slots, terms.counts), kind="stable")
        return [terms.stems[i] for i in order[:count]]


def _term(word: str) -> str | None:
    """Short numbers are mostly those of claims and figures."""
    return None if word in STOP_WORDS or (word.isdigit() and len(word) < 4) else stem(word)
