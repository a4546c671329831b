"""Test a fitted model, and write its run folder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import say
from msabert.pipeline.models.estimator import Estimator, RawOutputs
from msabert.pipeline.models.outputs import blended, columns, outputs
from msabert.pipeline.training.baselines import baselines_for, result_of
from msabert.pipeline.training.corpus import Corpus, Texts
from msabert.pipeline.training.fitting import Fit
from msabert.pipeline.training.plan import Planned
from msabert.storage import runs
from msabert.storage.patents import SECTIONS
from msabert.storage.runs import Figures, Run, RunMetrics, TableName, Target

REFIT_NOTE = (
    "The weights were refitted on all labelled patents. The metrics, the calibration and "
    "predictions.parquet are those of the first fit, which saw the training split only."
)


def prediction_table(
    frame: pd.DataFrame,
    estimator: Estimator,
    reading: RawOutputs,
    target: Target,
    calibration: runs.Calibration,
) -> pd.DataFrame:
    """`frame` holds the split and label of the patents read, by id."""
    scores = columns(outputs(estimator, reading, target, calibration), target)
    return pd.concat([frame[["split", "label"]].rename_axis("id").reset_index(), scores], axis=1)


def with_coverage(figures: Figures, table: pd.DataFrame) -> Figures:
    if "lower" not in table:
        return figures
    # A label at the very end of the range comes back from its logarithm a little off.
    slack = 1e-9 * table["label"].abs()
    inside = table["label"].between(table["lower"] - slack, table["upper"] + slack)
    return figures | {"interval_coverage": float(inside.mean())}


@dataclass(frozen=True)
class Recorder:
    corpus: Corpus
    texts: Texts
    learned: pd.DataFrame

    def record(
        self,
        planned: Planned,
        fit: Fit,
        refitted: Estimator | None = None,
        out_of_fold: pd.DataFrame | None = None,
    ) -> Run:
        metrics, predictions = self._test(fit)
        if refitted:
            metrics = metrics.model_copy(update={"refit": True, "note": REFIT_NOTE})
        estimator = refitted or fit.estimator
        frames: dict[TableName, pd.DataFrame | None] = {
            "predictions": predictions,
            "learned": self.learned,
            "out_of_fold": out_of_fold,
        }
        tables = {
            n: pa.Table.from_pandas(f, preserve_index=False) for n, f in frames.items() if f is not None
        }
        tables["patents"] = self._patents(fit.problem.frame, estimator)
        if runs.is_finished(planned.folder) and not planned.finished():
            earlier = runs.open_run(planned.folder)
            kept = runs.set_aside(self.texts.catalogue.dataset, earlier)
            say(f"{earlier.name} was made with other settings or data. That run is now in {kept}.")
        return runs.write_run(Run(planned.folder, planned.config, metrics), estimator.tensors(), tables)

    def _test(self, fit: Fit) -> tuple[RunMetrics, pd.DataFrame]:
        problem, target = fit.problem, fit.problem.target
        ids = problem.ids("validation") + problem.ids("test")
        reading = self.corpus.read(fit.estimator, ids)
        table = prediction_table(
            problem.frame.loc[ids], fit.estimator, reading, target, fit.calibration
        )
        result = result_of(problem, blended(reading.members, fit.calibration.weights, target))
        baselines = baselines_for(self.texts, problem)
        test = table[table["split"] == "test"]
        weights = {name: float(test[f"weight_{name}"].mean()) for name in SECTIONS}
        members = reading.members if len(reading.members) > 1 else {}
        shares = problem.shares().tolist() if target.classes else []
        metrics = RunMetrics(
            validation=result.validation,
            test=with_coverage(result.test, test),
            baselines=baselines.results,
            members={name: result_of(problem, blended(members, {name: 1}, target)) for name in members},
            calibration=fit.calibration,
            history=fit.progress.history,
            best_epoch=fit.progress.best_epoch or None,
            section_weights={name: weight for name, weight in weights.items() if not np.isnan(weight)},
            train_patents=len(problem.ids("train")),
            class_shares=dict(zip(map(str, target.classes), shares, strict=True)),
        )
        return metrics, table.merge(baselines.predictions, on="id")

    def _patents(self, frame: pd.DataFrame, estimator: Estimator) -> pa.Table:
        ids = frame.index.tolist()
        titles = self.texts.catalogue.frame(["id", "title"], ids).set_index("id")["title"]
        table = frame[["split", "label"]].assign(title=titles).rename_axis("id").reset_index()
        body = Estimator(estimator.body)
        vectors = runs.vector_column(self.corpus.read(body, ids).vectors)
        return pa.Table.from_pandas(table, preserve_index=False).append_column("vector", vectors)
