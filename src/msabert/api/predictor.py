"""Score documents with trained runs."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import pandas as pd

from msabert.api.locations import Location, url_of
from msabert.notices import MsabertError

if TYPE_CHECKING:
    from msabert.pipeline.models.scoring.scorer import Scorer


class Predictor:
    """Scores documents with one or more trained runs. Make one with `load`."""

    def __init__(self, _scorer: "Scorer") -> None:
        self._scorer = _scorer

    @classmethod
    def load(cls, run: Location | Sequence[Location], *, encoder: Location | None = None) -> Self:
        """Load a run folder, or several. `encoder` is the folder of an encoder that has moved."""
        from msabert.pipeline.models.scoring.scorer import Scorer

        runs = [run] if isinstance(run, str | os.PathLike) else run
        if not runs:
            raise MsabertError("Give at least one run folder.")
        return cls(
            Scorer([url_of(folder) for folder in runs], None if encoder is None else url_of(encoder))
        )

    def predict(self, frame: pd.DataFrame, *, min_confidence: float = 0.0) -> pd.DataFrame:
        """The table of `msabert score`, with the index of `frame`.

        `frame` needs at least one of the columns title, abstract, claims and description.
        """
        from msabert.pipeline.models.scoring.run_columns import to_frame
        from msabert.pipeline.sources.tables.user_tables import frame_documents

        documents = frame_documents(frame)
        scores = to_frame([batch.table for batch in self._scorer.score(documents, min_confidence)])
        return scores.drop(columns="source").set_axis(frame.index)
