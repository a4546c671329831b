"""`evaluate`: test a finished run on a data folder's patents."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, say, warn
from msabert.pipeline.models.data.controls import values_in
from msabert.pipeline.models.data.corpus import Corpus, Texts
from msabert.pipeline.models.data.overlap import patents_to_test
from msabert.pipeline.models.data.problem import encoded, load_problem
from msabert.pipeline.models.fit.baselines import baseline_columns, baselines_for
from msabert.pipeline.models.fit.fitting import predict, with_coverage
from msabert.pipeline.models.members.outputs import served, shifted
from msabert.pipeline.models.members.predictor import RunModel
from msabert.pipeline.models.metrics.figures import measure
from msabert.pipeline.models.metrics.predictions import as_measured
from msabert.pipeline.models.metrics.verdicts import leads_over
from msabert.pipeline.models.solvers.calibration import blended, prior_shift
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.baselines import Baselines
from msabert.storage.runs.evaluations import Evaluation, write_evaluation
from msabert.storage.runs.records import Result
from msabert.storage.runs.runs import Run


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
