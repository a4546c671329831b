"""`evaluate`: test a finished run on a data folder's patents."""

import numpy as np
import pyarrow as pa

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.pipeline.metrics.figures import measure
from msabert.pipeline.models.outputs import blended
from msabert.pipeline.models.predictor import RunModel
from msabert.pipeline.training.baselines import baselines_for
from msabert.pipeline.training.corpus import Corpus, Texts
from msabert.pipeline.training.overlap import patents_to_test
from msabert.pipeline.training.problem import encoded, load_problem
from msabert.pipeline.training.recording import prediction_table, with_coverage
from msabert.storage.catalogue import read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.evaluations import Evaluation, write_evaluation
from msabert.storage.labels import Labels, read_labels
from msabert.storage.runs import Result, Run


def evaluate(dataset: Dataset, run: Run, on: str = "test") -> Evaluation:
    catalogue, labels, config = read_catalogue(dataset), read_labels(dataset), run.config
    frame = patents_to_test(catalogue, labels, run, on)
    truth = encoded(frame["label"], config.target)
    if config.target.classes and (unknown := int((truth < 0).sum())):
        warn(f"{unknown:,} test patents are of classes that the run does not know, and count as wrong.")
    estimator, calibration = RunModel.load(run.folder).estimator, run.metrics.calibration
    texts = Texts(catalogue)
    reading = Corpus.open(texts, labels, config.embedding, config.model).read(
        estimator, list(frame.index)
    )
    table = prediction_table(frame, estimator, reading, config.target, calibration)
    figures = measure(truth, blended(reading.members, calibration.weights, config.target))
    evaluation = Evaluation(
        run=str(run.folder),
        model=config.label,
        task=config.task,
        on=on,
        test=with_coverage(figures, table),
        baselines=_baselines(texts, labels, run, on, truth),
    )
    name = f"{run.name}-{config.fingerprint[:8]}-{on}"
    folder = write_evaluation(
        dataset, name, evaluation, pa.Table.from_pandas(table, preserve_index=False)
    )
    say(f"The figures and predictions are in {folder}.")
    return evaluation


def _baselines(texts: Texts, labels: Labels, run: Run, on: str, truth: np.ndarray) -> dict[str, Result]:
    """Fitted on this folder's training split. Without one, the constant of the run's own."""
    target = run.config.target
    if on == "test" and labels.task(target.task.name).log == target.task.log:
        try:
            problem = load_problem(texts.catalogue, labels, target.task.name)
        except MsabertError:
            say("This folder has too few labels to fit baselines on, so the baseline is a constant.")
        else:
            return baselines_for(texts, problem).results
    if not target.classes:
        return {"mean": Result(test=measure(truth, np.full(len(truth), target.centre)))}
    shares = [run.metrics.class_shares[str(name)] for name in target.classes]
    return {"majority": Result(test=measure(truth, np.tile(shares, (len(truth), 1))))}
