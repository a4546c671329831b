"""Predictions from a run folder alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from msabert.pipeline.embedding.device import pick_device
from msabert.pipeline.models.batch import Batch
from msabert.pipeline.models.estimator import Estimator, Inputs, one_hot_sections
from msabert.pipeline.models.outputs import Outputs, columns, outputs
from msabert.pipeline.models.words import count_words
from msabert.storage.embeddings import DocumentRows
from msabert.storage.patents import Sections
from msabert.storage.runs import WEIGHTS, DamagedRunError, Run, open_run


@dataclass(frozen=True)
class RunModel:
    run: Run
    estimator: Estimator

    @classmethod
    def load(cls, url: object) -> "RunModel":
        run = open_run(url)
        tensors, device = run.weights(), pick_device()
        try:
            return cls(run, Estimator.from_tensors(run.config, tensors, device))
        except (KeyError, TypeError, RuntimeError):
            raise DamagedRunError(run.folder.at(WEIGHTS)) from None

    def predict(
        self,
        rows: Sequence[DocumentRows],
        texts: Sequence[Sections],
        cpc_sections: Sequence[str | None] | None = None,
    ) -> Outputs:
        """Score documents. Only a blend reads `texts`, and only `--cpc-input` the CPC sections."""
        config = self.run.config
        inputs = Inputs(
            Batch.of(config.model, rows),
            one_hot_sections([None] * len(rows) if cpc_sections is None else cpc_sections),
            count_words(texts, words.characters[0]) if (words := self.estimator.vocabulary) else None,
        )
        reading = self.estimator.read(inputs)
        return outputs(self.estimator, reading, config.target, self.run.metrics.calibration)

    def columns(self, result: Outputs) -> pd.DataFrame:
        return columns(result, self.run.config.target)
