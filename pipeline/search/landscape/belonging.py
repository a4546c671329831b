"""How well patents belong with the seeds.

What the folder's patents have in common is damped, and each patent is mixed with its nearest
neighbours. A ridge regression then learns from the seeds and the exclusions alone, so leaving one
out or adding one costs little. The settings were chosen in `benchmarks.landscape`.
"""

import numpy as np
from scipy import linalg, sparse

from msabert.pipeline.search.landscape.features import Features

DAMPING = 15.0
"""A direction in which the sample's summed squares are this large counts half."""
LARGE = 0.25
"""A field with this share of the folder is itself what the folder has in common, and is not damped."""
PENALTY = 2.0
NEIGHBOURS, THEIR_SHARE = 20, 0.6
MIXED = 3000
"""Neighbours are sought among this many patents."""
PROBED, BLOCK = 32, 128


class Belonging:
    """The rows are the seeds, the excluded patents, and then all others in a random order."""

    def __init__(self, features: Features, seeds: int, excluded: int, sample: np.ndarray) -> None:
        """`sample` are rows that were drawn at random from the folder."""
        self._features, self._sample, self._drawn = features, sample, features[sample]
        likeness = self._drawn.likeness()
        likeness -= likeness.mean(0)
        likeness -= likeness.mean(1, keepdims=True)
        likeness[np.diag_indices(len(sample))] += DAMPING
        self._factor = linalg.cho_factor(likeness, overwrite_a=True, check_finite=False)
        size, self._given = len(features.dense), np.arange(seeds + excluded)
        self._belongs, self._share, self._mixed = self._given < seeds, 0.0, 1.0
        # Two first looks, from some of the seeds, show how large the field is.
        some = np.arange(0, seeds, -(-seeds // PROBED))
        self._mixing = sparse.eye_array(size, dtype=np.float32, format="csr")
        plain = self._damped((np.arange(size) < seeds)[:, None].astype(np.float32))[:, 0]
        self._mixing = _mixing(features, plain, len(self._given), 2 * self._look(some).sum() > MIXED)
        self._share = min(float(self._look(some)[sample].mean()), LARGE)
        self._mixed = (self._share / LARGE) ** 2
        self._columns = self._likeness(self._given)

    def _look(self, seeds: np.ndarray) -> np.ndarray:
        """Half of a field scores higher than its average seed, so each of those counts twice."""
        return 2 * (self._fitted(self._likeness(seeds), seeds, np.ones(len(seeds), bool)) >= 1)

    def scores(self) -> np.ndarray:
        """The average patent has 0, and the average seed 1. A given patent's ignores its mark."""
        return self._fitted(self._columns, self._given, self._belongs)

    def scores_after(self, rows: np.ndarray, answers: np.ndarray) -> list[np.ndarray]:
        """The same with further marks, for each row of `answers` on whether `rows` belong."""
        columns, given = np.hstack([self._columns, self._likeness(rows)]), np.append(self._given, rows)
        return [self._fitted(columns, given, np.append(self._belongs, own)) for own in answers]

    def _fitted(self, columns: np.ndarray, given: np.ndarray, belongs: np.ndarray) -> np.ndarray:
        """A seed should score 1, and an exclusion about as the average patent outside the field."""
        likeness = (self._examples(given) @ columns).astype(float)
        likeness[np.diag_indices(len(given))] += PENALTY * likeness.diagonal().mean() + 1e-9
        inverse = linalg.inv(likeness)
        weights = inverse @ np.where(belongs, 1.0, -self._share)
        scores = (self._mixing @ (columns @ weights.astype(np.float32))).astype(float)
        own = ((self._mixing[given] @ columns) * inverse).sum(1)
        scores[given] -= own * weights / inverse.diagonal()
        # Seeds that have nothing in common give no scale.
        return scores / max(scores[given[belongs]].mean(), scores.std() / 2, 1e-9)

    def _examples(self, rows: np.ndarray) -> sparse.csr_array:
        """Mixed the more, the larger the field is: in a small one, many neighbours lie outside."""
        mixed, places = self._mixed, (np.arange(len(rows)), rows)
        alone = sparse.csr_array((np.ones(len(rows)), places), (len(rows), self._mixing.shape[1]))
        return (mixed * self._mixing[rows] + (1 - mixed) * alone).astype(np.float32)

    def _likeness(self, rows: np.ndarray) -> np.ndarray:
        """(all rows, these as examples)"""
        blocks = (self._examples(rows[n : n + BLOCK]).T.toarray() for n in range(0, len(rows), BLOCK))
        return np.hstack(list(map(self._damped, blocks)))

    def _damped(self, weights: np.ndarray) -> np.ndarray:
        """The likeness to sums of rows, less what a ridge regression on the sample explains of it."""
        weights[self._sample] -= weights.sum(0) / len(self._sample)
        if self._share < LARGE:
            shared = self._drawn.weighed(self._features, weights)
            shared -= shared.mean(0)
            weights[self._sample] -= linalg.cho_solve(self._factor, shared, check_finite=False)
        likeness = self._features.weighed(self._features, weights)
        return likeness - likeness[self._sample].mean(0)


def _mixing(features: Features, plain: np.ndarray, given: int, large: bool) -> sparse.csr_array:
    """Each row's shares of itself and of its neighbours.

    A small field lies among the best patents, so only these are mixed. A large one may end anywhere,
    so all are mixed, with a random part of them.
    """
    size = len(plain)
    rows = among = np.union1d(np.argsort(-plain, kind="stable")[:MIXED], np.arange(given))
    if large and size > len(rows):
        rows, among = np.arange(size), np.arange(min(size, given + MIXED))
    count, others = min(NEIGHBOURS, max(1, len(among) // 20)), features[among]
    own, parts = np.ones(size, np.float32), []
    own[rows] = 1 - THEIR_SHARE
    for some in np.array_split(rows, -(-len(rows) // len(among))):
        likeness = others.likeness() if rows is among else features[some].likeness(others)
        likeness[np.isin(some, among), np.flatnonzero(np.isin(among, some))] = -1
        nearest = np.argpartition(likeness, -count)[:, -count:]
        shares = np.maximum(np.take_along_axis(likeness, nearest, 1), 1e-6)
        shares *= THEIR_SHARE / shares.sum(1, keepdims=True)
        places = (some.repeat(count), among[nearest.ravel()])
        parts.append(sparse.csr_array((shares.ravel(), places), (size, size)))
    return sum(parts, sparse.diags_array(own, format="csr"))
