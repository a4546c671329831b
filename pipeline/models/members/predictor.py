"""Predictions from a run folder alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from msabert.patent.record import Sections
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.models.data.corpus import Inputs, count_words, one_hot_sections
from msabert.pipeline.models.members.blend import Blend
from msabert.pipeline.models.members.member import under
from msabert.pipeline.models.members.outputs import Outputs, columns, outputs
from msabert.pipeline.models.migrations import section_shares_of, weights_of
from msabert.pipeline.models.parts.batch import Batch
from msabert.pipeline.models.parts.controls import control_features
from msabert.pipeline.models.parts.familiarity import FAMILIARITY, Familiarity
from msabert.storage.embeddings.embeddings import DocumentRows
from msabert.storage.runs.runs import WEIGHTS, DamagedRunError, Run, open_run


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
