"""Test a model, just fitted or finished, and write down the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError, say, warn
from msabert.patent.record import SECTIONS
from msabert.pipeline.models.data.controls import values_in
from msabert.pipeline.models.data.corpus import Corpus, Texts
from msabert.pipeline.models.data.problem import Problem, encoded, load_problem, patents_to_test
from msabert.pipeline.models.fit.fitting import (
    Fit,
    baseline_columns,
    baselines_for,
    predict,
    result_of,
    with_coverage,
)
from msabert.pipeline.models.fit.folds import OutOfFold
from msabert.pipeline.models.members.blend import Blend
from msabert.pipeline.models.members.member import Tensors
from msabert.pipeline.models.members.predictor import WITHOUT_TEXT, RunModel, served, shifted
from msabert.pipeline.models.metrics.figures import as_measured, measure, section_weights
from msabert.pipeline.models.metrics.verdicts import leads_over
from msabert.pipeline.models.parts.familiarity import (
    FAMILIARITY,
    LEAST_PATENTS,
    MOST_PATENTS,
    Familiarity,
)
from msabert.pipeline.models.parts.sections import section_shares
from msabert.pipeline.models.solvers.calibration import blended, calibrate, prior_shift
from msabert.pipeline.models.training.plan import Planned
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs import runs
from msabert.storage.runs.checkpoints import Progress
from msabert.storage.runs.evaluations import Baselines, Evaluation, write_evaluation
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
    learned: Callable[[], Iterable[pd.DataFrame]]
    """In pieces, as all at once would take much memory."""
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
            "out_of_fold": out_of_fold.table if out_of_fold else None,
        }
        tables: dict[TableName, Iterable[pa.Table]] = {
            n: [pa.Table.from_pandas(f, preserve_index=False)]
            for n, f in frames.items()
            if f is not None
        }
        tables["learned"] = (pa.Table.from_pandas(f, preserve_index=False) for f in self.learned())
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


def evaluate(dataset: Dataset, run: Run, on: str = "test") -> Evaluation:
    catalogue, labels, config = read_catalogue(dataset), read_labels(dataset), run.config
    frame = patents_to_test(catalogue, labels, run, on)
    frame = frame.assign(group=labels.held(catalogue, ["group"])["group"])
    truth = encoded(frame["label"], config.target)
    if config.target.classes and (unknown := int((truth < 0).sum())):
        warn(f"{unknown:,} test patents are of classes that the run does not know, and count as wrong.")
    table, estimates = predict_stored(catalogue, labels, run, frame)
    baselines = _baselines(catalogue, labels, run, on, frame)
    table = table.merge(baselines.predictions, on="id")
    evaluation = Evaluation(
        run=str(run.folder),
        model=config.label,
        task=config.task,
        on=on,
        target=config.target,
        test=with_coverage(measure(truth, estimates), table),
        baselines=baselines.results,
        unfitted=baselines.unfitted,
        leads=leads_over(list(baselines.results), [as_measured(table, config.target)], config.target),
    )
    name = f"{run.name}-{config.fingerprint[:8]}-{on}"
    folder = write_evaluation(
        dataset, name, evaluation, pa.Table.from_pandas(table, preserve_index=False)
    )
    say(f"The figures and predictions are in {folder}.")
    return evaluation


def predict_stored(
    catalogue: Catalogue, labels: Labels, run: Run, frame: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """The predictions that `score` would serve, as a table and on the scale of the metrics."""
    model, config, calibration = RunModel.load(run.folder), run.config, run.metrics.calibration
    controls = values_in(catalogue, labels, config.controls)
    corpus = Corpus.open(Texts(catalogue, model.unseen), labels, config, controls)
    table, members = predict(corpus, model.blend, frame, config.target, calibration)
    estimates = blended(members, calibration.weights, config.target)
    return table, shifted(estimates, calibration.prior_shift) if calibration.prior_shift else estimates


def _baselines(
    catalogue: Catalogue, labels: Labels, run: Run, on: str, frame: pd.DataFrame
) -> Baselines:
    """Fitted on this folder's training split. Without one, the constant of the run's own."""
    config, target = run.config, run.config.target
    if on == "all":
        why = "a test on all patents leaves none to fit it on"
    elif labels.task(config.task).log != target.task.log:
        why = "only one of the run and this folder takes the label in logs"
    else:
        try:
            problem = load_problem(catalogue, labels, config.task)
        except MsabertError:
            why = "this folder has too few labels to fit it on"
        else:
            problem = replace(problem, controls=values_in(catalogue, labels, config.controls))
            texts = Texts.of(catalogue, problem.patents("train"))
            shift = prior_shift(
                replace(problem, target=problem.target.model_copy(update={"task": target.task}))
            )
            return baselines_for(texts, problem, config.recipe.subclasses, shift).without(config.model)
    if target.classes:
        shares = np.tile(
            [run.metrics.class_shares[str(name)] for name in target.classes], (len(frame), 1)
        )
        constant = {"majority": served(shares, target, run.metrics.calibration)}
    else:
        constant = {"mean": np.full(len(frame), target.centre)}
    results = {
        name: Result(test=measure(encoded(frame["label"], target), e)) for name, e in constant.items()
    }
    return Baselines(results, baseline_columns(frame["id"], constant, target), {"tf-idf": why})
