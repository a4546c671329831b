"""Logistic and ridge regressions: the model of the controls, and a transfer's layer."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.notices import warn
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.parts.controls import ControlValues
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.solvers.calibration import best_loss

CONTROL_PENALTIES = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
MOST_ITERATIONS = 5000
UNSEEN_LOGIT = -15.0
BLOCK = 16_384

FOLDS = 5
TEXT_PENALTY = 2.0
SCALE = 10
"""Of a text score beside the controls' features, so that the penalty hardly touches it."""
Features = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class ControlsModel:
    """The model of the controls alone. With no controls it is a constant."""

    readout: Readout
    controls: ControlValues
    penalty: float = 0.0

    def __call__(self, patents: np.ndarray) -> np.ndarray:
        blocks = np.split(patents, range(BLOCK, len(patents), BLOCK))
        return np.concatenate([self.readout(self.controls.features(block)) for block in blocks])


def fit_controls(problem: Problem, penalty: float | None = None) -> ControlsModel:
    """Without a `penalty`, the one that does best on the validation split."""
    controls, classes, tuned = problem.controls, len(problem.target.classes), problem.for_tuning
    train = problem.control_sample()
    if not train.shape[1]:
        bias = np.log(np.maximum(problem.shares(), np.exp(UNSEEN_LOGIT))) if classes else np.zeros(1)
        return ControlsModel(Readout(np.zeros((0, len(bias))), bias, np.arange(classes)), controls)
    if penalty:
        return ControlsModel(next(path(problem, train, [penalty])), controls, penalty)
    validation = controls.features(tuned.patents("validation"))
    penalty, readout = tuned_layer(tuned, train, validation, CONTROL_PENALTIES, rescale=False)
    return ControlsModel(readout, controls, penalty)


def tuned_layer(
    problem: Problem, train: Any, validation: Any, penalties: Sequence[float], rescale: bool
) -> tuple[float, Readout]:
    """Ever less penalty, until the validation loss rises. With `rescale`, at its best temperature."""
    truth, tried = problem.validation_targets(), []
    for penalty, readout in zip(penalties, path(problem, train, penalties), strict=False):
        outputs = readout(validation)
        terms, offsets = (outputs, 0 * outputs) if rescale else (0 * outputs, outputs)
        tried.append((best_loss(terms, truth, offsets), penalty, readout))
        if len(tried) > 3 and tried[-1][0] > min(loss for loss, *_ in tried):
            break
    return min(tried, key=lambda entry: entry[0])[1:]


def path(problem: Problem, features: Any, penalties: Sequence[float]) -> Iterator[Readout]:
    """`features` covers the training sample."""
    from sklearn.linear_model import LogisticRegression, Ridge

    target, labels, features = (
        problem.target,
        problem.truth(problem.sample()),
        features.astype(np.float64),
    )
    logistic = LogisticRegression(max_iter=MOST_ITERATIONS, warm_start=True)
    for penalty in penalties:
        if target.classes:
            weight, bias = _logits(
                logistic.set_params(C=1 / penalty), features, labels, len(target.classes)
            )
        else:
            ridge = Ridge(penalty).fit(features, (labels - target.centre) / target.spread)
            weight, bias = ridge.coef_[:, None], np.array([ridge.intercept_])
        yield Readout(weight, bias, np.arange(len(target.classes)))


def _logits(
    model: Any, features: Any, labels: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for all classes, also those that training never met."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(features, labels)
    if model.n_iter_.max() >= MOST_ITERATIONS:
        warn(f"A logistic regression had not converged after {MOST_ITERATIONS:,} iterations.")
    weight, bias = np.zeros((features.shape[1], classes)), np.full(classes, UNSEEN_LOGIT)
    # With two classes scikit-learn gives the second one's logit only.
    bias[model.classes_] = 0
    given = model.classes_[-len(model.coef_) :]
    weight[:, given], bias[given] = model.coef_.T, model.intercept_
    return weight, bias


def fit_given_text(problem: Problem, texts: Sequence[Features], penalty: float | None) -> ControlsModel:
    """One regression on the controls and on scores of the text, of which the controls' part is kept.

    No training patent's score has seen its label, or its family's.
    """
    tuned = problem.for_tuning
    train, validation = problem.sample(), tuned.patents("validation")
    scores = [_scores(problem, features, train, validation) for features in texts]
    matrices = [
        sparse.hstack([controls, *(s[n][:, None] for s in scores)], "csr")
        for n, controls in enumerate((problem.control_sample(), problem.controls.features(validation)))
    ]
    if penalty:
        readout = next(path(problem, matrices[0], [penalty]))
    else:
        penalty, readout = tuned_layer(
            tuned, matrices[0], matrices[1], CONTROL_PENALTIES, rescale=False
        )
    own = Readout(readout.weight[: -len(texts)], readout.bias, readout.parents)
    return ControlsModel(own, problem.controls, penalty)


def _scores(
    problem: Problem, features: Features, train: np.ndarray, validation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import ridge_regression

    known, labels = features(train), problem.truth(train).astype(np.float32)
    folds, labels = pd.factorize(problem.frame["group"].loc[train])[0] % FOLDS, labels - labels.mean()
    scores, weights = np.zeros(len(train)), []
    for fold in np.unique(folds) if folds.any() else ():
        rest = folds != fold
        weights.append(
            ridge_regression(known[rest], labels[rest], TEXT_PENALTY, solver="sparse_cg", tol=1e-3)
        )
        scores[~rest] = known[~rest] @ weights[-1]
    later = (
        features(validation) @ np.mean(weights, 0) if weights and len(validation) else 0.0 * validation
    )
    spread = scores.std() / SCALE or 1
    return (scores - scores.mean()) / spread, (later - scores.mean()) / spread
