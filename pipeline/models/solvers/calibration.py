"""Fit on the validation split: each member's weight, a regression's interval, a cohort's correction."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from msabert.pipeline.models.data.problem import Problem
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, Calibration, Target

INTERVAL = 0.9
WEIGHT_RANGE = (0.01, 10.0)
WEIGHT_PENALTY = 0.5
WHOLE_PENALTY = 5.0
SHARES = {"network": 0.2, "kernel": 0.45, "words": 0.45}
"""The usual parts of a blend's members for an outcome, which a few hundred patents cannot better."""
SHARE_PENALTY = 20.0
SHARE_EVIDENCE = 10.0
"""A member whose log likelihood alone is this far behind the best keeps 1/e of its share."""


def log_loss(log_probabilities: np.ndarray, truth: np.ndarray) -> float:
    return -float(log_probabilities[np.arange(len(truth)), truth].mean())


def fit_blend_weights(
    members: list[np.ndarray],
    truth: np.ndarray,
    offsets: np.ndarray | float = 0.0,
    names: Sequence[str] = (),
) -> tuple[np.ndarray, float]:
    """The weights on the members' outputs that, added to `offsets`, give the least loss; and that loss.

    With one member this is temperature scaling. The penalty keeps a small validation split with no
    error in it from giving certainty. The weight of `GIVEN_TEXT` is pulled towards 1, and the others
    towards the proportions of `SHARES`. Both pulls fade as the patents grow in number.
    """
    stacked = np.stack(members, -1)  # (patents, classes or 1, members)
    rows, regression = np.arange(len(truth)), stacked.shape[1] == 1
    names = names or [""] * len(members)
    whole, shares = np.array(names) == GIVEN_TEXT, np.array([SHARES.get(name, 0.0) for name in names])
    spreads = np.array(
        [share and spread_of(outputs) for share, outputs in zip(shares, members, strict=True)]
    )

    def fit(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total = stacked @ weights + offsets
        if regression:
            errors = total - truth[:, None]
            return float(np.mean(errors**2)), 2 * errors
        logs = special.log_softmax(total, axis=1)
        errors = np.exp(logs)
        errors[rows, truth] -= 1
        return log_loss(logs, truth), errors

    def penalised(weights: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
        loss, errors = fit(weights)
        apart = weights - whole
        pull = np.where(whole, WHOLE_PENALTY, WEIGHT_PENALTY) * apart
        off, off_slope = _off_shares(weights, spreads, shares) if strength else (0.0, 0.0)
        slope = np.einsum("pc,pcm->m", errors, stacked) + 2 * pull + strength * off_slope
        return loss + (pull @ apart + strength * off) / len(truth), slope / len(truth)

    def solved(strength: float) -> np.ndarray:
        start, bounds = np.full(len(members), 1 / len(members)), [WEIGHT_RANGE] * len(members)
        return optimize.minimize(penalised, start, (strength,), jac=True, bounds=bounds).x

    weights = solved(0.0)
    if np.count_nonzero(spreads) > 1 and stacked.shape[1] <= 2:
        # Squared errors are a likelihood once they are divided by twice their variance.
        unit = 2 * fit(weights)[0] if regression else 1
        rest = offsets + stacked @ whole
        alone = np.array([best_loss(outputs, truth, rest) for outputs in members])
        behind = (alone - alone[spreads > 0].min()).clip(0) * len(truth) / max(unit, 1e-9)
        shares = shares * np.exp(-behind / SHARE_EVIDENCE)
        weights = solved(SHARE_PENALTY * unit)
    return weights, fit(weights)[0]


def _off_shares(
    weights: np.ndarray, spreads: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The squared sine of the angle between the members' parts and their shares, and its slope."""
    parts, usual = weights * spreads, shares * (spreads > 0)
    along, size = parts @ usual / np.linalg.norm(usual), parts @ parts
    slope = 2 * along / size * (along * parts / size - usual / np.linalg.norm(usual))
    return float(1 - along**2 / size), slope * spreads


def spread_of(outputs: np.ndarray) -> float:
    """How much a member's outputs differ between patents."""
    return float((outputs - outputs.mean(1, keepdims=True) * (outputs.shape[1] > 1)).std(0).mean())


def best_loss(outputs: np.ndarray, truth: np.ndarray, offsets: np.ndarray) -> float:
    """One member's loss at its best weight."""
    return fit_blend_weights([outputs], truth, offsets)[1]


def blended(members: dict[str, np.ndarray], weights: dict[str, float], target: Target) -> np.ndarray:
    """The estimates that metrics measure: in logs for a log task, and at the sample's class shares."""
    total = np.sum([weight * members[name] for name, weight in weights.items()], axis=0)
    if target.classes:
        return special.softmax(total, axis=1)
    return np.clip(target.centre + target.spread * total[:, 0], *target.limits)


def calibrate(problem: Problem, members: dict[str, np.ndarray]) -> Calibration:
    """`members` holds each one's outputs on the validation split. The controls keep a weight of 1."""
    target, truth = problem.target, problem.truth(problem.patents("validation"))
    kept = problem.independent()
    text = {name: outputs[kept] for name, outputs in members.items() if name != CONTROLS}
    weights, offsets = (
        dict.fromkeys(members, 1.0),
        members[CONTROLS][kept] if CONTROLS in members else 0.0,
    )
    if text:
        targets = problem.validation_targets()[kept]
        factors, _ = fit_blend_weights(list(text.values()), targets, offsets, list(text))
        weights |= zip(text, factors.tolist(), strict=True)
    if target.classes:
        return Calibration(weights=weights, prior_shift=prior_shift(problem))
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
