"""From a model's raw raw_outputs to calibrated probabilities or values, and to a table's columns."""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from msabert.pipeline.models.readout import FLOOR
from msabert.pipeline.training.members.blend import Estimator, RawOutputs
from msabert.storage.patents.patents import SECTIONS
from msabert.storage.runs.runs import CONTROLS, Calibration, Target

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
    text_effect: np.ndarray | None
    """With controls: what the text adds to them, in the label's units or in log odds."""


def blended(members: dict[str, np.ndarray], weights: dict[str, float], target: Target) -> np.ndarray:
    """The estimates that metrics measure: in logs for a log task, and at the sample's class shares."""
    total = np.sum([weight * members[name] for name, weight in weights.items()], axis=0)
    if target.classes:
        return special.softmax(total, axis=1)
    return np.clip(target.centre + target.spread * total[:, 0], *target.limits)


def alone(name: str, members: Container[str], weight: float = 1.0) -> dict[str, float]:
    """The weights for one member without the others, on top of the controls if there are any."""
    return ({CONTROLS: 1.0} if CONTROLS in members else {}) | {name: weight}


def shifted(probabilities: np.ndarray, shift: float) -> np.ndarray:
    """Add `shift` to the log odds of the second of two classes."""
    scaled = probabilities * np.array([1, np.exp(shift)])
    return scaled / scaled.sum(1, keepdims=True)


def served(measured: np.ndarray, target: Target, calibration: Calibration) -> np.ndarray:
    """`blended` estimates in the label's units, and at the population's rate."""
    if target.task.log:
        return np.expm1(measured)
    return shifted(measured, calibration.prior_shift) if calibration.prior_shift else measured


def outputs(
    estimator: Estimator, raw_outputs: RawOutputs, target: Target, calibration: Calibration
) -> Outputs:
    for_use = partial(served, target=target, calibration=calibration)
    measured = blended(raw_outputs.members, calibration.weights, target)
    estimates = for_use(measured)
    interval = None
    if not target.classes:
        interval = for_use(np.clip(measured[:, None] + np.array(calibration.interval), *target.limits))

    # Every patent gets the same masks, so that its uncertainty does not depend on its batch.
    rate = max(estimator.body.recipe.dropout, LEAST_DROPOUT)
    masks = np.ones((DROPOUT_DRAWS, raw_outputs.features.shape[1]), np.float32)
    size = raw_outputs.vectors.shape[1]
    masks[:, :size] = (np.random.RandomState(0).random_sample((DROPOUT_DRAWS, size)) >= rate) / (
        1 - rate
    )
    text_weight = sum(weight for name, weight in calibration.weights.items() if name != CONTROLS)
    network = alone(
        "network", raw_outputs.members, 1.0 if "kernel" in raw_outputs.members else text_weight
    )
    draws = []
    for mask in masks:
        members = raw_outputs.members | {
            "network": estimator.readouts["network"](raw_outputs.features * mask)
        }
        draw = for_use(blended(members, network, target))
        draws.append(draw[np.arange(len(draw)), estimates.argmax(1)] if target.classes else draw)

    weights = raw_outputs.weights
    if weights.shape[1] != len(SECTIONS):
        weights = np.full((len(weights), len(SECTIONS)), np.nan, np.float32)
    effect = None
    if CONTROLS in estimator.readouts and len(estimator.readouts[CONTROLS].weight):
        effect = _effect(estimates, for_use(blended(raw_outputs.members, {CONTROLS: 1.0}, target)))
    return Outputs(estimates, interval, weights, raw_outputs.vectors, np.std(draws, axis=0), effect)


def _effect(estimates: np.ndarray, without_text: np.ndarray) -> np.ndarray:
    """For two classes on the second one's log odds, and for more on the predicted one's."""
    if estimates.ndim == 1:
        return estimates - without_text
    rows = np.arange(len(estimates))
    column = 1 if estimates.shape[1] == 2 else estimates.argmax(1)
    odds = special.logit(
        np.clip([estimates[rows, column], without_text[rows, column]], FLOOR, 1 - FLOOR)
    )
    return odds[0] - odds[1]


def columns(result: Outputs, target: Target) -> pd.DataFrame:
    if result.interval is None:
        table = {
            "prediction": np.array(target.classes)[result.estimates.argmax(1)],
            "confidence": result.estimates.max(1),
        } | {f"probability_{name}": result.estimates[:, i] for i, name in enumerate(target.classes)}
    else:
        lower, upper = result.interval.T
        table = {"prediction": result.estimates, "lower": lower, "upper": upper}
    if result.text_effect is not None:
        table["text_effect"] = result.text_effect
    table |= {f"weight_{name}": result.weights[:, i].astype(float) for i, name in enumerate(SECTIONS)}
    return pd.DataFrame(table | {"uncertainty": result.uncertainty})
