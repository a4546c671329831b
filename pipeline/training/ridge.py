"""Least-squares output layers in closed form, with the penalty chosen on the validation split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

from msabert.pipeline.models.kernel import Landmarks
from msabert.pipeline.models.readout import SMOOTHING, Readout, to_classes
from msabert.pipeline.training.calibration import log_loss
from msabert.pipeline.training.soft_targets import SoftTargets

LARGEST_SYSTEM = 8192
BLOCK = 1024
PENALTIES = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 20.0, 100.0)
Solver = Callable[[float], np.ndarray]
"""From a penalty to the weights (features, units)."""


@dataclass(frozen=True)
class Tuning:
    penalty: float
    power: float = 0.0

    def readout(self, weight: np.ndarray, soft_targets: SoftTargets) -> Readout:
        return Readout(
            weight.astype(np.float32),
            _mean(soft_targets),
            soft_targets.parents,
            np.array([self.power]),
            np.array([SMOOTHING]),
        )


def centred_targets(soft_targets: SoftTargets, ids: Sequence[str]) -> np.ndarray:
    return soft_targets.of(ids)[0] - _mean(soft_targets)


def linear_solver(features: sparse.csr_matrix, targets: np.ndarray) -> Solver:
    patents, size = features.shape
    if size <= min(patents, LARGEST_SYSTEM):
        gram, projected = (features.T @ features).toarray().astype(np.float64), features.T @ targets
        return lambda penalty: _solve(gram, projected, penalty)
    if patents <= LARGEST_SYSTEM:
        gram = _gram(features)
        return lambda penalty: features.T @ _solve(gram, targets, penalty)
    from sklearn.linear_model import ridge_regression

    def iterate(penalty: float) -> np.ndarray:
        weight = ridge_regression(features, targets, penalty, solver="sparse_cg", tol=1e-3)
        return weight.reshape(-1, size).T

    return iterate


def kernel_solver(means: np.ndarray, targets: np.ndarray) -> tuple[Landmarks, Solver]:
    """Exact while every patent is a landmark; beyond that, the Nyström approximation."""
    if len(means) <= LARGEST_SYSTEM:
        landmarks = Landmarks.at(means)
        kernel = landmarks(means)
        return landmarks, lambda penalty: _solve(kernel, targets, penalty)
    chosen = means[np.random.default_rng(0).permutation(len(means))[:LARGEST_SYSTEM]]
    landmarks = Landmarks.at(chosen)
    among = landmarks(chosen).astype(np.float64)
    gram, projected = np.zeros_like(among), np.zeros((len(among), targets.shape[1]))
    for start in range(0, len(means), BLOCK):
        block = landmarks(means[start : start + BLOCK]).astype(np.float64)
        gram += block.T @ block
        projected += block.T @ targets[start : start + BLOCK]
    return landmarks, lambda penalty: _solve(gram + penalty * among, projected, 1e-3 * penalty)


def tune(
    solve: Solver, soft_targets: SoftTargets, features: Any, truth: np.ndarray
) -> tuple[Readout, Tuning]:
    """Choose by the validation split's `features` and `truth`: class numbers or standardised values."""
    best: tuple[float, Tuning, np.ndarray] | None = None
    for penalty in PENALTIES:
        weight = solve(penalty)
        loss, tuning = _sharpened(features @ weight + _mean(soft_targets), soft_targets, truth, penalty)
        if best and loss > best[0]:
            break
        best = (loss, tuning, weight)
    assert best
    return best[1].readout(best[2], soft_targets), best[1]


def _sharpened(
    scores: np.ndarray, soft_targets: SoftTargets, truth: np.ndarray, penalty: float
) -> tuple[float, Tuning]:
    if not len(soft_targets.parents):
        return float(np.mean((scores[:, 0] - truth) ** 2)), Tuning(penalty)

    def loss(power: float) -> float:
        return log_loss(to_classes(scores, soft_targets.parents, power), truth)

    found = optimize.minimize_scalar(loss, bounds=(0.5, 5), options={"xatol": 0.02})
    return float(found.fun), Tuning(penalty, float(found.x))


def _mean(soft_targets: SoftTargets) -> np.ndarray:
    return np.asarray(soft_targets.targets.mean(0), np.float32).ravel()


def _solve(gram: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    system = gram.copy()
    system.flat[:: len(system) + 1] += penalty
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, targets.astype(gram.dtype), check_finite=False).astype(np.float32)


def _gram(features: sparse.csr_matrix) -> np.ndarray:
    """Most of the work lies in the commonest words, and a dense product is far quicker on those."""
    order = np.argsort(-np.bincount(features.indices, minlength=features.shape[1]), kind="stable")
    common, rare = features[:, order[: 2 * BLOCK]].toarray(), features[:, order[2 * BLOCK :]]
    gram, rare_columns = common @ common.T, rare.T.tocsr()
    for start in range(0, len(gram), BLOCK):
        gram[start : start + BLOCK] += (rare[start : start + BLOCK] @ rare_columns).toarray()
    return gram
