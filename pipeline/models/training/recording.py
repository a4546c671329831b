"""Test a fitted model, and write its run folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import say
from msabert.patent.record import SECTIONS
from msabert.pipeline.models.data.corpus import Corpus
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.fit.baselines import baselines_for, result_of
from msabert.pipeline.models.fit.fitting import Fit, predict, with_coverage
from msabert.pipeline.models.fit.folds import OutOfFold
from msabert.pipeline.models.members.blend import Blend
from msabert.pipeline.models.members.member import Tensors
from msabert.pipeline.models.members.outputs import WITHOUT_TEXT
from msabert.pipeline.models.metrics.predictions import as_measured, section_weights
from msabert.pipeline.models.metrics.verdicts import leads_over
from msabert.pipeline.models.parts.familiarity import (
    FAMILIARITY,
    LEAST_PATENTS,
    MOST_PATENTS,
    Familiarity,
)
from msabert.pipeline.models.parts.sections import section_shares
from msabert.pipeline.models.solvers.calibration import blended, calibrate
from msabert.pipeline.models.training.plan import Planned
from msabert.storage.runs import runs
from msabert.storage.runs.checkpoints import Progress
from msabert.storage.runs.records import Result, RunMetrics
from msabert.storage.runs.runs import Run, TableName

REFIT_NOTE = (
    "The weights were refitted on all labelled patents. The metrics, the calibration and "
    "predictions.parquet are those of the first fit, which saw the training split only."
)


def _alone(name: str, members: dict[str, np.ndarray], problem: Problem) -> Result:
    """One member on top of any controls, at the weight that validation gives it there."""
    count = len(problem.patents("validation"))
    kept = {n: outputs[:count] for n, outputs in members.items() if n in (name, *WITHOUT_TEXT)}
    return result_of(problem, blended(members, calibrate(problem, kept).weights, problem.target))


def _starts(table: pa.Table) -> pa.Table:
    """More of each section than `Familiarity` reads."""
    return pa.table(
        {name: pc.utf8_slice_codeunits(table[name], 0, 4000) for name in table.schema.names}
    )


@dataclass(frozen=True)
class Recorder:
    corpus: Corpus
    learned: Callable[[], pd.DataFrame]
    """Called after the baselines are fitted, as both take much memory."""
    notes: Sequence[str] = ()
    split: str = ""

    def record(
        self,
        planned: Planned,
        fit: Fit,
        refitted: Blend | None = None,
        out_of_fold: OutOfFold | None = None,
    ) -> Run:
        metrics, predictions = self._test(fit, planned.config.recipe.subclasses)
        note = " ".join([*self.notes, *([REFIT_NOTE] if refitted else [])]) or None
        pooled = out_of_fold and out_of_fold.pooled
        metrics = metrics.model_copy(update={"refit": bool(refitted), "note": note, "pooled": pooled})
        blend = refitted or fit.blend
        frames: dict[TableName, pd.DataFrame | None] = {
            "predictions": predictions.drop(columns="group"),
            "learned": self.learned(),
            "out_of_fold": out_of_fold.table if out_of_fold else None,
        }
        tables: dict[TableName, Iterable[pa.Table]] = {
            n: [pa.Table.from_pandas(f, preserve_index=False)]
            for n, f in frames.items()
            if f is not None
        }
        tables["patents"] = self._patents(fit.problem.frame, blend)
        run, dataset = Run(planned.folder, planned.config, metrics), self.corpus.texts.catalogue.dataset
        weights = blend.tensors() | self._familiarity(planned, fit)
        if not runs.is_finished(planned.folder):
            return runs.write_run(run, weights, tables)
        run, kept = runs.replace_run(dataset, run, weights, tables)
        say(f"The earlier run named {run.name} is now in {kept}.")
        return run

    def _familiarity(self, planned: Planned, fit: Fit) -> Tensors:
        """Every real text is unlike synthetic ones, so those turn nothing away."""
        patents, texts = fit.problem.sample(MOST_PATENTS), self.corpus.texts
        if planned.config.synthetic or len(patents) < LEAST_PATENTS or fit.blend.needs == {"controls"}:
            return {}
        patents = patents[~fit.problem.frame["group"].loc[patents].duplicated()]
        table = texts.catalogue.table([s for s in SECTIONS if s not in texts.unseen], patents, _starts)
        found = Familiarity.of(list(zip(*table.to_pydict().values(), strict=True)))
        return {f"{FAMILIARITY}.{key}": array for key, array in vars(found).items()}

    def _test(self, fit: Fit, subclasses: bool) -> tuple[RunMetrics, pd.DataFrame]:
        problem, target = fit.problem, fit.problem.target
        baselines = baselines_for(self.corpus.texts, problem, subclasses).without(self.corpus.model)
        frame = problem.frame.loc[problem.patents("validation", "test")]
        table, members = predict(self.corpus, fit.blend, frame, target, fit.calibration)
        result = result_of(problem, blended(members, fit.calibration.weights, target))
        progress = fit.blend.network.tuning if fit.blend.network else Progress()
        table = table.merge(baselines.predictions, on="id")
        test = table[table["split"] == "test"]
        measured = as_measured(test, target, fit.calibration.prior_shift)
        # A section that only another task of the run has seen is still read.
        shares = {
            n: max(s, 1e-6)
            for n, s in section_shares(self.corpus.texts.catalogue, problem.patents("train")).items()
        }
        weights = {name: mean for name, (mean, _) in section_weights(test).items()}
        of_text = [name for name in members if name not in WITHOUT_TEXT]
        metrics = RunMetrics(
            validation=result.validation,
            test=with_coverage(result.test, test),
            baselines=baselines.results,
            unfitted=baselines.unfitted,
            leads=leads_over(list(baselines.results), [measured], target),
            sections=shares | dict.fromkeys(self.corpus.texts.unseen, 0.0),
            members={name: _alone(name, members, problem) for name in of_text if len(of_text) > 1},
            calibration=fit.calibration,
            history=progress.history,
            best_epoch=progress.best_epoch or None,
            section_weights=weights,
            split=self.split,
            train_patents=len(problem.patents("train")),
            class_shares={
                str(c): share for c, share in zip(target.classes, problem.shares(), strict=True)
            },
        )
        return metrics, table

    def _patents(self, frame: pd.DataFrame, blend: Blend) -> Iterator[pa.Table]:
        for places in self.corpus.blocks(frame.index.to_numpy()):
            rows = frame[["id", "split", "group", "label"]].iloc[places]
            titles = self.corpus.texts.catalogue.table(["title"], patents := rows.index.to_numpy())
            table = pa.Table.from_pandas(rows, preserve_index=False).append_column("title", titles[0])
            if blend.network:
                vectors = self.corpus.read_by(blend.network.body, patents).vectors
                table = table.append_column("vector", runs.vector_column(vectors))
            yield table
