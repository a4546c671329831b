"""The controls' effects given the text, which are smaller than their effects alone where both agree."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.models.readout import Readout
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.solvers.logistic import (
    CONTROL_PENALTIES,
    ControlsModel,
    path,
    tuned_layer,
)

FOLDS = 5
TEXT_PENALTY = 2.0
SCALE = 10
"""Of a text score beside the controls' features, so that the penalty hardly touches it."""
Features = Callable[[np.ndarray], Any]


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
