"""From a model's raw reading to calibrated probabilities or values, and to a table's columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from msabert.pipeline.models.estimator import Estimator, RawOutputs
from msabert.storage.patents import SECTIONS
from msabert.storage.runs import Calibration, Target

DROPOUT_DRAWS = 24
LEAST_DROPOUT = 0.1


@dataclass(frozen=True)
class Outputs:
    estimates: np.ndarray
    """Probabilities (patents, classes), or values (patents,) in the label's units."""
    interval: np.ndarray | None
    """(patents, 2): the ends of a value's 90% interval."""
    weights: np.ndarray
    """(patents, 4); NaN for a model that does not keep sections apart."""
    vectors: np.ndarray
    uncertainty: np.ndarray
    """Standard deviation, under dropout, of the network's value or the prediction's probability."""


def blended(members: dict[str, np.ndarray], weights: dict[str, float], target: Target) -> np.ndarray:
    """The estimates that metrics measure: in logs for a log task, and at the sample's class shares."""
    total = np.sum([weight * members[name] for name, weight in weights.items()], axis=0)
    if target.classes:
        return special.softmax(total, axis=1)
    return np.clip(target.centre + target.spread * total[:, 0], *target.limits)


def shifted(probabilities: np.ndarray, shift: float) -> np.ndarray:
    """Add `shift` to the log odds of the second of two classes."""
    scaled = probabilities * np.array([1, np.exp(shift)])
    return scaled / scaled.sum(1, keepdims=True)


def outputs(
    estimator: Estimator, reading: RawOutputs, target: Target, calibration: Calibration
) -> Outputs:
    def for_use(estimates: np.ndarray) -> np.ndarray:
        if target.task.log:
            return np.expm1(estimates)
        return shifted(estimates, calibration.prior_shift) if calibration.prior_shift else estimates

    measured = blended(reading.members, calibration.weights, target)
    estimates = for_use(measured)
    interval = None
    if not target.classes:
        interval = for_use(np.clip(measured[:, None] + np.array(calibration.interval), *target.limits))

    # Every patent gets the same masks, so that its uncertainty does not depend on its batch.
    rate = max(estimator.body.recipe.dropout, LEAST_DROPOUT)
    masks = np.ones((DROPOUT_DRAWS, reading.features.shape[1]), np.float32)
    size = reading.vectors.shape[1]
    masks[:, :size] = (np.random.RandomState(0).random_sample((DROPOUT_DRAWS, size)) >= rate) / (
        1 - rate
    )
    alone = {"network": calibration.weights["network"] if len(calibration.weights) == 1 else 1.0}
    draws = []
    for mask in masks:
        member = {"network": estimator.readouts["network"](reading.features * mask)}
        draw = for_use(blended(member, alone, target))
        draws.append(draw[np.arange(len(draw)), estimates.argmax(1)] if target.classes else draw)

    weights = reading.weights
    if weights.shape[1] != len(SECTIONS):
        weights = np.full((len(weights), len(SECTIONS)), np.nan, np.float32)
    return Outputs(estimates, interval, weights, reading.vectors, np.std(draws, axis=0))


def columns(result: Outputs, target: Target) -> pd.DataFrame:
    if result.interval is None:
        table = {
            "prediction": np.array(target.classes)[result.estimates.argmax(1)],
            "confidence": result.estimates.max(1),
        } | {f"probability_{name}": result.estimates[:, i] for i, name in enumerate(target.classes)}
    else:
        lower, upper = result.interval.T
        table = {"prediction": result.estimates, "lower": lower, "upper": upper}
    table |= {f"weight_{name}": result.weights[:, i].astype(float) for i, name in enumerate(SECTIONS)}
    return pd.DataFrame(table | {"uncertainty": result.uncertainty})
