"""Fit on the validation split: each member's weight, a regression's interval, a cohort's correction."""

import numpy as np
from scipy import optimize, special

from msabert.pipeline.models.outputs import blended
from msabert.pipeline.training.problem import Problem
from msabert.storage.runs import Calibration

INTERVAL = 0.9
WEIGHT_RANGE = (0.01, 10.0)
WEIGHT_PENALTY = 0.5


def log_loss(log_probabilities: np.ndarray, truth: np.ndarray) -> float:
    return -float(log_probabilities[np.arange(len(truth)), truth].mean())


def fit_blend_weights(members: list[np.ndarray], truth: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights on the members' log probabilities that give the least log loss, and that loss.

    With one member this is temperature scaling. The penalty keeps a small validation split with no
    error in it from giving certainty.
    """
    stacked = np.stack(members, -1)  # (patents, classes, members)
    of_truth = stacked[np.arange(len(truth)), truth].mean(0)
    penalty = WEIGHT_PENALTY / len(truth)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(stacked @ weights, axis=1)
        slope = np.einsum("pc,pcm->m", np.exp(logs), stacked) / len(truth) - of_truth
        return log_loss(logs, truth) + penalty * weights @ weights, slope + 2 * penalty * weights

    start = np.full(len(members), 1 / len(members))
    found = optimize.minimize(loss, start, jac=True, bounds=[WEIGHT_RANGE] * len(members))
    return found.x, float(found.fun - penalty * found.x @ found.x)


def calibrate(problem: Problem, members: dict[str, np.ndarray]) -> Calibration:
    """`members` holds each one's outputs on the validation split."""
    target, truth = problem.target, problem.truth(problem.ids("validation"))
    if target.classes:
        factors, _ = fit_blend_weights(list(members.values()), truth)
    elif len(members) > 1:
        factors, _ = optimize.nnls(np.hstack(list(members.values())), problem.validation_targets())
    else:
        factors = np.ones(1)
    weights = dict(zip(members, factors.tolist(), strict=True))
    if target.classes:
        return Calibration(weights=weights, prior_shift=prior_shift(problem))
    # Split conformal quantiles: at least INTERVAL of new patents fall inside, given enough residuals.
    residuals = np.sort(truth - blended(members, weights, target))
    outside = max(int((len(truth) + 1) * (1 - INTERVAL) / 2 + 1e-9) - 1, 0)
    return Calibration(
        weights=weights, interval=(min(residuals[outside], 0), max(residuals[-1 - outside], 0))
    )


def prior_shift(problem: Problem) -> float:
    rate = problem.task.population_rate
    if rate is None or not 0 < rate < 1 or len(problem.target.classes) != 2:
        return 0.0
    return float(special.logit(rate) - special.logit(problem.shares()[1]))
