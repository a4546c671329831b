"""Predictions from a run folder alone: raw outputs, made calibrated probabilities or values."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import special

from msabert.patent.record import SECTIONS, Sections
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.models.data.corpus import Inputs, count_words, one_hot_sections
from msabert.pipeline.models.members.blend import Blend, RawOutputs
from msabert.pipeline.models.members.member import under
from msabert.pipeline.models.migrations import section_shares_of, weights_of
from msabert.pipeline.models.parts.batch import Batch
from msabert.pipeline.models.parts.controls import control_features
from msabert.pipeline.models.parts.familiarity import FAMILIARITY, Familiarity
from msabert.pipeline.models.parts.readout import FLOOR
from msabert.pipeline.models.solvers.calibration import blended
from msabert.storage.embeddings.embeddings import DocumentRows
from msabert.storage.runs.records import CONTROLS, GIVEN_TEXT, Calibration, Target
from msabert.storage.runs.runs import WEIGHTS, DamagedRunError, Run, open_run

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


@dataclass(frozen=True)
class RunModel:
    run: Run
    blend: Blend
    familiarity: Familiarity | None = None

    @classmethod
    def load(cls, url: object) -> "RunModel":
        run = open_run(url)
        tensors = weights_of(run)
        try:
            blend, known = Blend.load(run.config, tensors), under(FAMILIARITY, tensors)
            familiarity = Familiarity(**known) if known else None
        except (KeyError, TypeError, RuntimeError):
            raise DamagedRunError(run.folder.at(WEIGHTS)) from None
        if blend.members.keys() != run.metrics.calibration.weights.keys():
            raise DamagedRunError(run.folder.at(WEIGHTS))
        for body in blend.network.bodies if blend.network else ():
            body.to(pick_device())
        return cls(run, blend, familiarity)

    @cached_property
    def sections(self) -> dict[str, float]:
        """The share of the training patents that have each section."""
        if not self.blend.needs & {"rows", "text"}:
            return {}
        return section_shares_of(self.run)

    @property
    def unseen(self) -> frozenset[str]:
        return frozenset(name for name, share in self.sections.items() if not share)

    def predict(
        self,
        rows: Sequence[DocumentRows],
        texts: Sequence[Sections],
        cpc_sections: Sequence[str | None] | None = None,
        controls: pd.DataFrame | None = None,
    ) -> Outputs:
        """Score documents. Only a blend reads `texts`, and only `--cpc-input` the CPC sections.

        Neither `rows` nor `texts` may hold an unseen section.
        """
        config = self.run.config
        inputs = Inputs(
            Batch.of(config.model, rows),
            one_hot_sections([None] * len(rows) if cpc_sections is None else cpc_sections),
            control_features(
                config.controls, pd.DataFrame(index=range(len(rows))) if controls is None else controls
            ),
            partial(count_words, texts),
        )
        raw_outputs = self.blend.read(iter([inputs]))
        return outputs(self.blend, raw_outputs, config.target, self.run.metrics.calibration)

    def columns(self, result: Outputs) -> pd.DataFrame:
        return columns(result, self.run.config.target)
