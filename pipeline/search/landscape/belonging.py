"""How well patents belong with the seeds, where the field ends, and its sub-topics.

A ridge regression sets the seeds against a sample of the folder. Each patent's score is then mixed
with those of its nearest neighbours. The settings were chosen in `benchmarks.landscape`.
"""

import math
import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.encoders.words import STOP_WORDS
from msabert.pipeline.lexicon.phrases import stems
from msabert.pipeline.search.searcher import Ranker, code_levels
from msabert.storage.index.table import matrix

VECTOR, WORDS, CODES = 0.25, 0.75, 0.15
"""Each part's weight in the likeness of two patents."""
CODE_SLOTS = 2**16
COMMON = 400
"""The products of this many of the commonest columns are quicker when they are dense."""

PENALTY = 15.0
NEIGHBOURS, THEIR_SHARE = 20, 0.6
MIXED = 3000
"""Only this many of the best patents are mixed with their neighbours."""
CHECKED = 50
"""The most seeds that are left out in turn."""
CUTS, BAND = (0.8, 0.7, 0.6, 0.5, 0.4), 0.1
"""On the scale where the average patent has 0, and the average left-out seed has 1. The first holds,
unless far fewer patents lie around a later one: then the field stands apart, and ends there."""
NOISE = 2.5
"""Seeds that have little in common get the scale of this many deviations of the folder's scores."""

MOST_TOPICS, TOPIC_PATENTS, DIMENSIONS = 8, 12, 24
NAMING, TELLING = 3, 7
_EMPTY = "method methods apparatus system systems device devices process using based use same related"
_SKIPPED = STOP_WORDS | set(_EMPTY.split())


@dataclass(frozen=True)
class Features:
    """Each row, over both parts, has length 1."""

    dense: np.ndarray
    terms: sparse.csr_array

    @classmethod
    def of(cls, rows: pa.Table, ranker: Ranker) -> "Features":
        slots, counts = (np.asarray(pc.list_flatten(rows[name])) for name in ("terms", "counts"))
        weights = ranker.weighting.weights(slots, counts)
        words = _rows(weights, slots, np.asarray(pc.list_value_length(rows["terms"])))
        codes = _codes(rows["codes"].to_pylist())
        terms = sparse.hstack([WORDS**0.5 * words, CODES**0.5 * codes], format="csr")
        dense = VECTOR**0.5 * unit(matrix(rows["vector"]) - ranker.centre)
        scale = np.maximum((dense**2).sum(1) + terms.power(2).sum(1), 1e-9)[:, None] ** -0.5
        return cls((dense * scale).astype(np.float32), terms.multiply(scale).tocsr().astype(np.float32))

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.dense[rows], self.terms[rows])

    def likeness(self) -> np.ndarray:
        """Of every row with every other."""
        order = np.argsort(-np.bincount(self.terms.indices, minlength=self.terms.shape[1]))
        dense, rare = np.hstack([self.dense, self.terms[:, order[:COMMON]].toarray()]), order[COMMON:]
        return dense @ dense.T + (self.terms[:, rare] @ self.terms[:, rare].T).toarray()

    def weighed(self, others: "Features", weights: np.ndarray) -> np.ndarray:
        """The likeness to `others`, times `weights` (others, columns), without that large matrix."""
        return self.dense @ (others.dense.T @ weights) + self.terms @ (others.terms.T @ weights)


def _codes(texts: Sequence[str]) -> sparse.csr_array:
    levels = [code_levels(text.split()) for text in texts]
    slots = np.array([zlib.crc32(code.encode()) % CODE_SLOTS for own in levels for code in own], int)
    rarity = np.log1p(len(texts) / np.bincount(slots, minlength=1)[slots])
    return _rows(rarity, slots, np.array(list(map(len, levels))))


def _rows(values: np.ndarray, slots: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    """Unit rows, with a column only for the slots that are used."""
    columns = np.cumsum(np.bincount(slots, minlength=1) > 0, dtype=np.int32)
    content = (values.astype(np.float32), columns[slots] - 1, np.append(0, np.cumsum(lengths)))
    return normalize(sparse.csr_array(content, (len(lengths), max(1, int(columns[-1])))))


@dataclass(frozen=True)
class Belonging:
    scores: np.ndarray
    left_out: np.ndarray
    """Of each checked seed, from a model that did not know it."""
    cut: float


def belonging(features: Features, seeds: int, excluded: int, sampled: int) -> Belonging:
    """The rows are the seeds, the excluded patents, the sample of the folder, and then all others."""
    taught = features[np.arange(seeds + excluded + sampled)]
    checked = np.linspace(0, seeds - 1, min(seeds, CHECKED)).astype(int)
    against = -min(1, seeds / max(excluded, 1))
    targets = np.repeat(np.array([1, against, 0], np.float32), [seeds, excluded, sampled])
    weights = _weights(taught.likeness(), targets, checked)
    weights[:, 1:] *= seeds / (seeds - 1)
    scores = features.weighed(taught, weights)  # The whole model, then one without each checked seed
    sample = slice(seeds + excluded, len(targets))
    scores = _mixed(features, scores - scores[sample].mean(0), checked)
    left_out = scores[checked, 1 + np.arange(len(checked))]
    centre = np.median(scores[sample, 0])
    deviation = np.median(np.abs(scores[sample, 0] - centre)) / 0.6745
    scale = max(left_out.mean(), min(NOISE * deviation, scores[sample, 0].max()), 1e-9)
    return Belonging(scores[:, 0] / scale, left_out / scale, _cut(scores[:, 0] / scale))


def _cut(scores: np.ndarray) -> float:
    near = {cut: (np.abs(scores - cut) < BAND).sum() for cut in CUTS}
    gap = min(near, key=near.__getitem__)
    whole = (scores > gap - BAND).sum() < MIXED / 3  # Else the candidates' end may look like a gap.
    return gap if whole and 2 * near[gap] < near[CUTS[0]] else CUTS[0]


def _weights(likeness: np.ndarray, targets: np.ndarray, checked: np.ndarray) -> np.ndarray:
    """(rows, 1 + checked). Leaving a row out of a ridge regression needs no new fit."""
    likeness += 1  # For an intercept
    likeness[np.diag_indices(len(targets))] += PENALTY
    asked = np.zeros((len(targets), 1 + len(checked)), np.float32)
    asked[:, 0], asked[checked, 1 + np.arange(len(checked))] = targets - targets.mean(), 1
    solved = linalg.cho_solve(linalg.cho_factor(likeness, overwrite_a=True), asked)
    whole, inverse = solved[:, :1], solved[:, 1:]
    return np.hstack([whole, whole - inverse * whole[checked, 0] / inverse[checked].diagonal()])


def _mixed(features: Features, scores: np.ndarray, checked: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores[:, 0], kind="stable")
    best = np.union1d(order[:MIXED], checked)
    likeness, count = features[best].likeness(), min(NEIGHBOURS, max(1, len(best) // 20))
    np.fill_diagonal(likeness, -1)
    nearest = np.argpartition(-likeness, count - 1)[:, :count]
    shares = np.maximum(np.take_along_axis(likeness, nearest, 1), 1e-6)
    shares /= shares.sum(1, keepdims=True)
    starts = count * np.arange(len(best) + 1)
    graph = sparse.csr_array((shares.ravel(), nearest.ravel(), starts), likeness.shape)
    mixed = (1 - THEIR_SHARE) * scores[best] + THEIR_SHARE * (graph @ scores[best])
    if len(order) > MIXED:  # The others keep their order, below these.
        scores = scores - np.maximum(0, scores[order[MIXED]] - mixed.min(0))
    scores[best] = mixed
    return scores


@dataclass(frozen=True)
class Topics:
    names: list[str]
    """The largest first."""
    words: list[list[str]]
    numbers: np.ndarray
    """Each patent's topic."""
    points: np.ndarray
    subject: list[str]
    """The commonest words of all titles."""

    @property
    def of_each(self) -> list[str]:
        return [self.names[number] for number in self.numbers]

    def positions(self, count: int) -> np.ndarray:
        """Of the first patents, from 0 to 1 on two axes. Only nearness means anything."""
        from sklearn.manifold import TSNE

        points = self.points[:count]
        if len(points) < 5 or not np.ptp(points, axis=0).any():
            turns = 2 * np.pi * np.arange(len(points)) / max(len(points), 1)
            return 0.5 + 0.2 * np.column_stack([np.cos(turns), np.sin(turns)])
        layout = TSNE(perplexity=min(30, len(points) / 4), max_iter=400, random_state=0)
        placed = layout.fit_transform(points)
        return (placed - placed.min(0)) / np.maximum(np.ptp(placed, axis=0), 1e-9)


def find_topics(features: Features, titles: Sequence[str]) -> Topics:
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    numbers, points = np.zeros(len(titles), int), features.dense
    if (count := min(MOST_TOPICS, round((len(titles) / TOPIC_PATENTS * 2) ** 0.5))) > 1:
        terms = features.terms[:, np.unique(features.terms.indices)]
        joined = sparse.hstack([sparse.csr_array(features.dense), terms], format="csr")
        left, sizes, _ = randomized_svd(joined, DIMENSIONS, n_iter=2, random_state=0)
        points = unit(left * sizes - (left * sizes).mean(0))
        with warnings.catch_warnings(action="ignore"):  # Of patents with the same text
            found = KMeans(count, n_init=4, random_state=0).fit_predict(points)
        numbers = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    words, subject = _telling(titles, numbers), _telling(titles, 0 * numbers)
    names = [f"{n}. {', '.join(own[:NAMING]) or 'untitled'}" for n, own in enumerate(words, 1)]
    return Topics(names, words, numbers, points, subject[0][:NAMING] if subject else [])


def _telling(titles: Sequence[str], numbers: np.ndarray) -> list[list[str]]:
    """The words and pairs that many of a topic's titles use, and few of the others'."""
    uses = [Counter[tuple[str, ...]]() for _ in range(numbers.max(initial=-1) + 1)]
    spelt: dict[tuple[str, ...], str] = {}
    for title, number in zip(titles, numbers, strict=True):
        words = [w if w.isalpha() and len(w) > 2 and w not in _SKIPPED else "" for w in _split(title)]
        phrases = [*filter(None, words), *(f"{a} {b}" for a, b in pairwise(words) if a and b)]
        own = {stems(phrase): phrase for phrase in phrases}
        spelt.update(own)
        uses[number].update(list(own))
    total, found = sum(uses, Counter[tuple[str, ...]]()), []
    for counts, size in zip(uses, np.bincount(numbers).tolist(), strict=True):
        weights = {}
        for key, count in counts.items():
            elsewhere = (total[key] - count + 1) / (len(titles) - size + 1) if uses[1:] else 1e-9
            weights[key] = count * math.log(count / size / elsewhere) * (1.3 if key[1:] else 1)
        chosen: list[tuple[str, ...]] = []
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            if len(chosen) < TELLING and all(set(key).isdisjoint(other) for other in chosen):
                chosen.append(key)
        found.append([spelt[key] for key in chosen])
    return found


def _split(title: str) -> list[str]:
    return title.lower().replace("-", " ").replace(",", " , ").split()
