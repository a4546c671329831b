"""How a field uses its words: two of them are alike if they have the same neighbours."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from msabert.pipeline.encoders.passages import Term
from msabert.pipeline.encoders.words import singulars
from msabert.pipeline.lexicon.phrases import BREAKS, LONGEST, OPENERS, ORDINALS, Phrase

LEAST_PATENTS = 4
SMOOTHING = 0.75
ALONE = 0.15
"""A phrase ends where this share of its uses after an article do. Else it only describes others."""
_TOKEN = re.compile(r"[a-z][a-z\d]*|\d+|[^\s\w-]")
_MARGIN = ["."] * (LONGEST + 2)


class Usage:
    def __init__(self, texts: dict[str, str]) -> None:
        self.texts, self._ids = texts, list(texts)
        tokens = [_MARGIN + _TOKEN.findall(text.lower()) + _MARGIN for text in texts.values()]
        numbers, spelt = pd.factorize(np.fromiter(chain.from_iterable(tokens), object))
        self._singular = singulars(word for word in spelt if word not in BREAKS)
        merged, words = pd.factorize(np.array(list(map(self._word, spelt)), object))
        self._words, self._text, self._spelt = pd.Index(words), merged[numbers], spelt[numbers]
        self._owner = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        self._phrases, places, rows = self._noun_phrases()
        lengths = np.array([len(phrase.text.split()) for phrase in self._phrases], int)
        counts = self._neighbours(places, lengths[rows], rows, len(lengths))
        smoothed = (counts.sum(0) + 1.0) ** SMOOTHING
        self._expected = smoothed / smoothed.sum()
        self._vectors = self._weighted(counts)

    def alike(self, term: Term) -> dict[Phrase, float]:
        """The cosine of each phrase to the term. Empty if too few patents use the term."""
        words = self._words.get_indexer([self._word(w) for w in _TOKEN.findall(term.text.lower())])
        places = np.flatnonzero(self._text == words[0]) if len(words) else np.zeros(0, int)
        for offset, word in enumerate(words):
            places = places[self._text.take(places + offset, mode="clip") == word]
        if len(np.unique(self._owner[places])) < LEAST_PATENTS or not self._phrases:
            return {}
        own = self._weighted(self._neighbours(places, len(words), 0 * places, 1))
        return dict(zip(self._phrases, (self._vectors @ own.T).toarray()[:, 0].tolist(), strict=True))

    def _word(self, token: str) -> str:
        """Reference numerals are all one word, and a plural is its singular."""
        return "0" if token.isdigit() else self._singular.get(token, token)

    def _among(self, words: Iterable[str]) -> np.ndarray:
        return self._words.isin(list(words))[self._text]

    def _noun_phrases(self) -> tuple[list[Phrase], np.ndarray, np.ndarray]:
        """What several patents put between an article and a break, and all its places."""
        usable = np.array([len(w) > 1 and w[0].isalpha() for w in self._words])[self._text]
        usable &= ~self._among(BREAKS | ORDINALS)
        opened = np.roll(self._among(OPENERS | ORDINALS), 1)
        phrases: list[Phrase] = []
        places, rows, starts, keys = [], [], np.arange(len(usable)), np.zeros(len(usable), np.int64)
        for length in range(1, LONGEST + 1):
            keys, starts = (each[usable[starts + length - 1]] for each in (keys, starts))
            keys = pd.factorize(keys * len(self._words) + self._text[starts + length - 1])[0]
            whole = opened[starts] & ~usable[starts + length]
            uses = pd.DataFrame({"key": keys, "patent": self._owner[starts], "at": starts})[whole]
            last = uses["at"] + length - 1
            plural = self._spelt[last] != self._words[self._text[last]]
            uses = uses.iloc[np.argsort(plural, stable=True)]
            found = uses.groupby("key").agg(patents=("patent", "nunique"), at=("at", "first"))
            alone = np.bincount(keys, whole) >= ALONE * np.bincount(keys, opened[starts])
            found = found[(found["patents"] >= LEAST_PATENTS) & alone[found.index]]
            numbers = found.index.get_indexer(keys)
            places.append(starts[numbers >= 0])
            rows.append(len(phrases) + numbers[numbers >= 0])
            phrases += [
                Phrase(" ".join(self._spelt[at : at + length]), n, self._ids[self._owner[at]])
                for n, at in found.to_numpy().tolist()
            ]
        return phrases, np.concatenate(places), np.concatenate(rows)

    def _neighbours(
        self, places: np.ndarray, lengths: np.ndarray | int, rows: np.ndarray, count: int
    ) -> sparse.csr_array:
        """(count, four places times the words): in how many patents each neighbour stands there."""
        width, patents, sides = len(self._words), len(self._ids), []
        for at in (places - 2, places - 1, places + lengths, places + lengths + 1):
            cells = (
                pd.unique((rows * width + self._text[at]) * patents + self._owner[places]) // patents
            )
            sides.append(
                sparse.csr_array((np.ones(len(cells)), np.divmod(cells, width)), (count, width))
            )
        return sparse.hstack(sides, format="csr")

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Positive pointwise mutual information, times the logarithm of the count."""
        totals = np.repeat(counts.sum(1), np.diff(counts.indptr))
        information = np.log(counts.data / totals / self._expected[counts.indices]).clip(0)
        counts.data = information * np.log1p(counts.data)
        return normalize(counts) if counts.shape[0] else counts
