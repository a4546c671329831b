"""Score documents with trained runs."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from msabert.api import Location, url_of
from msabert.notices import MsabertError
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.score import score
from msabert.pipeline.models.scoring.run_columns import to_frame
from msabert.pipeline.sources.tables.user_tables import frame_documents


class Predictor(BaseEstimator):
    """Scores documents with one or more trained runs. Make one with `load`."""

    def __init__(self, runs: Sequence[str], encoder: str | None = None) -> None:
        self.runs, self.encoder = runs, encoder

    @classmethod
    def load(cls, run: Location | Sequence[Location], *, encoder: Location | None = None) -> Self:
        """Load a run folder, or several. `encoder` is the folder of an encoder that has moved."""
        if not (runs := list(map(url_of, [run] if isinstance(run, str | os.PathLike) else run))):
            raise MsabertError("Give at least one run folder.")
        return cls(runs, None if encoder is None else url_of(encoder)).fit()

    def predict(self, frame: pd.DataFrame, *, min_confidence: float = 0.0) -> pd.DataFrame:
        """The table of `msabert score`, with the index of `frame`.

        `frame` needs at least one of the columns title, abstract, claims and description.
        """
        _, batches = score(self._loaded, frame_documents(frame), min_confidence)
        return to_frame([batch.table for batch in batches]).drop(columns="source").set_axis(frame.index)

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        """A column for each of `classes_`."""
        if not len(self.classes_):
            raise MsabertError("This run predicts a value, so it gives no probabilities.")
        return self._columns(frame, [f"probability_{name}" for name in self.classes_]).to_numpy(float)

    @property
    def classes_(self) -> np.ndarray:
        if len(runs := self._loaded.scorer().scored_runs) > 1:
            raise MsabertError("A scorer of scikit-learn takes one run. Load them one at a time.")
        return np.array(runs[0].target.classes)

    def estimator(self) -> "Predictor":
        """The same, with a `predict` that gives the predictions alone, as some scorers need."""
        return _Plain(self.runs, self.encoder)

    def fit(self, frame: Any = None, y: Any = None) -> Self:
        """It loads the runs, and learns nothing."""
        self._loaded.scorer()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._loaded.scorer().scored_runs[0].target.classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    @cached_property
    def _loaded(self) -> Loaded:
        return Loaded("", self.runs, self.encoder, frozen=True)

    def _columns(self, frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        scores = Predictor.predict(self, frame)
        if (unscored := scores["reason"].dropna()).size:
            raise MsabertError(
                f"Row {unscored.index[0]} has no score: {unscored.iloc[0]}. Leave it out."
            )
        return scores[names]


class _Plain(Predictor):
    def predict(self, frame: pd.DataFrame, *, min_confidence: float = 0.0) -> Any:
        kind = self.classes_.dtype if len(self.classes_) else float
        return self._columns(frame, ["prediction"])["prediction"].to_numpy(kind)
