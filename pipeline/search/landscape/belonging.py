"""How well patents belong with the seeds, and where the field ends.

A ridge regression sets the seeds against a sample of the folder. Each patent's score is then mixed
with those of its nearest neighbours. The settings were chosen in `benchmarks.landscape`.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.ranking import Ranker, code_levels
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
