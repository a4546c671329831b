"""From a model's raw outputs to calibrated probabilities or values, and to a table's columns."""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from msabert.patent.record import SECTIONS
from msabert.pipeline.models.members.blend import Blend, RawOutputs
from msabert.pipeline.models.parts.readout import FLOOR
from msabert.pipeline.models.solvers.calibration import blended
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, Calibration, Target

WITHOUT_TEXT = (CONTROLS, GIVEN_TEXT)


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


def alone(name: str, members: Container[str], weight: float = 1.0) -> dict[str, float]:
    """The weights for one member without the others, on top of the controls if there are any."""
    return {start: 1.0 for start in WITHOUT_TEXT if start in members} | {name: weight}


def shifted(probabilities: np.ndarray, shift: float) -> np.ndarray:
    """Add `shift` to the log odds of the second of two classes."""
    scaled = probabilities * np.array([1, np.exp(shift)])
    return scaled / scaled.sum(1, keepdims=True)


def served(measured: np.ndarray, target: Target, calibration: Calibration) -> np.ndarray:
    """`blended` estimates in the label's units, and at the population's rate."""
    if target.task.log:
        return np.expm1(measured)
    return shifted(measured, calibration.prior_shift) if calibration.prior_shift else measured


def outputs(blend: Blend, raw_outputs: RawOutputs, target: Target, calibration: Calibration) -> Outputs:
    for_use = partial(served, target=target, calibration=calibration)
    measured = blended(raw_outputs.members, calibration.weights, target)
    estimates = for_use(measured)
    interval = None
    if not target.classes:
        interval = for_use(np.clip(measured[:, None] + np.array(calibration.interval), *target.limits))

    vectors, weights, _ = raw_outputs.network
    if weights.shape[1] != len(SECTIONS):
        weights = np.full((len(weights), len(SECTIONS)), np.nan, np.float32)
    effect, members = None, raw_outputs.members
    if CONTROLS in members and len(blend.members[CONTROLS].readout.weight):
        effect = _effect(estimates, for_use(blended(members, {CONTROLS: 1.0}, target)))
    uncertainty = np.full(len(estimates), np.nan)
    if blend.network:
        text_weight = sum(
            weight for name, weight in calibration.weights.items() if name not in WITHOUT_TEXT
        )
        factors = alone("network", members, 1.0 if "kernel" in members else text_weight)
        draws = blend.network.draws(raw_outputs.network)
        values = (for_use(blended(members | {"network": draw}, factors, target)) for draw in draws)
        chosen = (np.arange(len(estimates)), estimates.argmax(1)) if target.classes else slice(None)
        uncertainty = np.std([value[chosen] for value in values], axis=0)
    return Outputs(estimates, interval, weights, vectors, uncertainty, effect)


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
