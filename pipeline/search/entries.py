"""What the search knows of a document, be it an indexed patent or a query."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from msabert.patent.record import Patent
from msabert.pipeline.encoders.words import STOP_WORDS, stem
from msabert.pipeline.labels.identity import links_of
from msabert.storage.index.table import NO_DAY, TERM_SLOTS, key_of, packed, schema

_WORD = re.compile(r"[^\W_]{2,40}")
MOST = 255

TITLE_CHARACTERS = 500
DESCRIPTION_CHARACTERS = 20_000
"""Documents are compared by this much of a description: as a rule, its background and summary."""


def folded(text: str) -> str:
    """In lower case and plain letters. A trade mark's sign would become letters of its word."""
    return unicodedata.normalize("NFKC", text.replace("™", " ").replace("℠", " ")).lower()


def words_of(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def stems_of(text: str) -> dict[str, str]:
    """The stem of each word that can be searched for, in the text's order."""
    return {word: term for word in dict.fromkeys(words_of(text)) if (term := _term(word))}


def slots_of(stems: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(term.encode()) % TERM_SLOTS for term in stems], np.int32)


def spelled(word: str) -> str:
    """The token of a word in just this form."""
    return f"={word}"


def vocabulary(text: str) -> str:
    """Each stem once, and each word as it is spelled."""
    stems = stems_of(text)
    return " ".join([*dict.fromkeys(stems.values()), *map(spelled, stems)])


@dataclass(frozen=True)
class Terms:
    stems: list[str]
    slots: np.ndarray
    """A number for each stem, the same in every folder."""
    counts: np.ndarray

    @classmethod
    def of(cls, text: str) -> "Terms":
        counts: Counter[str] = Counter()
        for word, count in Counter(words_of(text)).items():
            if term := _term(word):
                counts[term] += count
        capped = np.minimum(np.fromiter(counts.values(), np.int64), MOST).astype(np.uint8)
        return cls(list(counts), slots_of(counts), capped)

    def words(self) -> str:
        """For the engine's BM25, to which a fourth use of a word adds little."""
        repeats = zip(self.stems, self.counts.tolist(), strict=True)
        return " ".join(term for term, count in repeats for _ in range(min(count, 3)))


class Weighting:
    """Weighs terms by how few of the indexed patents use them."""

    def __init__(self, frequencies: np.ndarray, patents: int) -> None:
        self.idf = 1 + np.log((1 + patents) / (1 + frequencies))
        self._frequencies, self._patents = frequencies, max(patents, 1)

    def shares(self, stems: Iterable[str]) -> np.ndarray:
        """The share of the patents that use each."""
        return self._frequencies[slots_of(stems)] / self._patents

    def weights(self, slots: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (1 + np.log(counts, dtype=np.float32)) * self.idf[slots]

    def heaviest(self, terms: Terms, count: int) -> list[str]:
        order = np.argsort(-self.weights(terms.slots, terms.counts), kind="stable")
        return [terms.stems[i] for i in order[:count]]


def _term(word: str) -> str | None:
    """Short numbers are mostly those of claims and figures."""
    return None if word in STOP_WORDS or (word.isdigit() and len(word) < 4) else stem(word)


@dataclass(frozen=True)
class Entry:
    patent: Patent
    vector: np.ndarray
    terms: Terms
    links: np.ndarray
    """Two documents that agree in one of these keys are one patent, or of one family."""
    as_document: np.ndarray | None = None
    """For a query whose prompt is not a document's: the vector that it would have in the index."""

    @classmethod
    def of(cls, patent: Patent, vector: np.ndarray) -> Self:
        text = "\n".join([*patent.sections[:3], patent.description[:DESCRIPTION_CHARACTERS]])
        links = (*links_of(patent, by_title=False), None)  # An open index fills in the invention.
        return cls(patent, vector, Terms.of(text), np.array(list(map(key_of, links))))

    @property
    def published(self) -> int:
        return day_number(self.patent.publication_date)

    @property
    def earliest(self) -> int:
        return day_number(self.patent.priority_date or self.patent.filing_date)

    @property
    def section(self) -> int:
        return ord(self.patent.cpc[0][0]) if self.patent.cpc else 0


def day_number(day: date | None) -> int:
    return day.toordinal() if day else NO_DAY


def index_rows(
    entries: Sequence[Entry], width: int, shard: str = "", rows: Sequence[int] = ()
) -> pa.Table:
    """`shard` and `rows` say where the patents are stored, if they are."""
    records = [
        {
            "key": row_key(shard, row),
            "id": entry.patent.id,
            "title": entry.patent.title[:TITLE_CHARACTERS],
            "shard": shard,
            "row": row,
            "published": entry.published,
            "filed": day_number(entry.patent.filing_date),
            "earliest": entry.earliest,
            "section": entry.section,
            "codes": "".join(f" {code}" for code in entry.patent.cpc),
            "links": entry.links,
            "vector": entry.vector if entry.as_document is None else entry.as_document,
            "terms": entry.terms.slots,
            "counts": entry.terms.counts,
            "words": entry.terms.words(),
            "vocabulary": vocabulary("\n".join(entry.patent.sections)),
            "text": packed(entry.patent.sections),
        }
        for entry, row in zip(entries, rows or range(len(entries)), strict=True)
    ]
    return pa.Table.from_pylist(records, schema(width))


def row_key(shard: str, row: int) -> int:
    return key_of(f"{shard}/{row}")
