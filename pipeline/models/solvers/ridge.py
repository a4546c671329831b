"""Least-squares output layers in closed form, with the penalty chosen on the validation split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.parts.readout import SMOOTHING, Readout, to_classes
from msabert.pipeline.models.solvers.calibration import best_loss, log_loss
from msabert.pipeline.models.solvers.soft_targets import SoftTargets

LARGEST_SYSTEM = 8192
NYSTROM_LANDMARKS = 4096
"""Fewer, as their system needs double precision, and is kept twice."""
BLOCK = 1024
PENALTIES = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 20.0, 100.0)
OUTCOME_PENALTIES = (0.5, 2.0, 8.0)
LEAST_VARIANCE = 1e-3
Solver = Callable[[float], np.ndarray]
"""From a penalty to the weights (features, units)."""


@dataclass(frozen=True)
class Tuning:
    penalty: float
    power: float = 0.0

    def readout(self, weight: np.ndarray, soft_targets: SoftTargets) -> Readout:
        weight = weight.astype(np.float32)
        if not soft_targets.controls:
            return Readout(
                weight,
                _mean(soft_targets),
                soft_targets.parents,
                np.array([self.power]),
                np.array([SMOOTHING]),
            )
        if len(soft_targets.parents) == 2:
            weight = np.hstack([np.zeros_like(weight), weight])
        return Readout(weight, np.zeros(weight.shape[1], np.float32), soft_targets.parents)


def working_targets(soft_targets: SoftTargets, patents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What to fit by least squares, and each patent's weight.

    With controls, that is the first Newton step of a logistic regression with them as its offset.
    """
    targets, ones = soft_targets.of(patents)[0], np.ones(len(patents), np.float32)
    if not soft_targets.controls:
        return targets - _mean(soft_targets), ones
    if not len(soft_targets.parents):
        return (targets - soft_targets.controls(patents)).astype(np.float32), ones
    expected = np.exp(soft_targets.controls(patents)).astype(np.float32)
    variance = np.maximum(expected * (1 - expected), LEAST_VARIANCE)
    if len(soft_targets.parents) > 2:
        return (targets - expected) / variance.mean(), ones
    return ((targets - expected) / variance)[:, 1:], variance[:, 1] / variance.mean()


def linear_solver(features: sparse.csr_matrix, targets: np.ndarray, weights: np.ndarray) -> Solver:
    """scikit-learn solves each output anew, so with many, one shared factorisation is far quicker."""
    patents, size = features.shape
    if targets.shape[1] == 1 or min(patents, size) > LARGEST_SYSTEM:
        from sklearn.linear_model import ridge_regression

        fit = partial(
            ridge_regression, features, targets, sample_weight=weights, solver="sparse_cg", tol=1e-3
        )
        return lambda penalty: fit(penalty).reshape(-1, size).T
    if size <= patents:
        gram, projected = (features.T @ features).toarray().astype(np.float64), features.T @ targets
        return lambda penalty: _solve(gram.copy(), projected, penalty)
    gram = _gram(features)
    return lambda penalty: features.T @ _solve(gram.copy(), targets, penalty)


def kernel_solver(
    kernel: Callable[[np.ndarray], np.ndarray],
    points: np.ndarray,
    directions: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> Solver:
    """Exact while every patent is a landmark; beyond that, the Nyström approximation."""
    among = kernel(points)
    if len(directions) == len(points):
        return lambda penalty: _solve(among.copy(), targets, penalty / weights)
    gram, projected = np.zeros(among.shape), np.zeros((len(among), targets.shape[1]))
    for start in range(0, len(directions), BLOCK):
        rows = slice(start, start + BLOCK)
        roots = np.sqrt(weights[rows], dtype=np.float64)[:, None]
        block = kernel(directions[rows]) * roots
        # In place, and only the triangle that `_solve` reads.
        linalg.blas.dsyrk(1.0, block.T, 1.0, gram.T, overwrite_c=True)
        projected += block.T @ (roots * targets[rows])

    def solve(penalty: float) -> np.ndarray:
        system = np.multiply(among, penalty, dtype=np.float64)
        return _solve(np.add(system, gram, out=system), projected, 1e-3 * penalty)

    return solve


def tune(
    solve: Solver, soft_targets: SoftTargets, features: Any, problem: Problem
) -> tuple[Readout, Tuning]:
    """Choose by the validation split, whose `features` these are."""
    truth, offsets = problem.validation_targets(), soft_targets.offsets(problem.patents("validation"))
    best: tuple[float, Tuning, np.ndarray] | None = None
    for penalty in OUTCOME_PENALTIES if soft_targets.controls else PENALTIES:
        weight, tuning = solve(penalty), Tuning(penalty)
        if soft_targets.controls:
            loss = best_loss(tuning.readout(weight, soft_targets)(features), truth, offsets)
        else:
            loss, tuning = _sharpened(
                features @ weight + _mean(soft_targets), soft_targets, truth, penalty
            )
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


def _solve(system: np.ndarray, targets: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
    """It overwrites `system`."""
    system.flat[:: len(system) + 1] += penalty
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, targets.astype(system.dtype), check_finite=False).astype(np.float32)


def _gram(features: sparse.csr_matrix) -> np.ndarray:
    """Most of the work lies in the commonest words, and a dense product is far quicker on those."""
    order = np.argsort(-np.bincount(features.indices, minlength=features.shape[1]), kind="stable")
    common, rare = features[:, order[: 2 * BLOCK]].toarray(), features[:, order[2 * BLOCK :]]
    gram, rare_columns = common @ common.T, rare.T.tocsr()
    for start in range(0, len(gram), BLOCK):
        gram[start : start + BLOCK] += (rare[start : start + BLOCK] @ rare_columns).toarray()
    return gram
