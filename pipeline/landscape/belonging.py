"""How well patents belong with the seeds, and where the field ends.

A ridge regression sets the seeds against a sample of the folder. Each patent's score is then mixed
with those of its nearest neighbours. The settings were chosen in `benchmarks.landscape`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from msabert.pipeline.landscape.features import Features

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
