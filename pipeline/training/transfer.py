"""`transfer`: one linear layer, fitted to convergence on a frozen body's document vectors."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from msabert.notices import warn
from msabert.pipeline.models.estimator import Estimator
from msabert.pipeline.models.predictor import RunModel
from msabert.pipeline.models.readout import Readout
from msabert.pipeline.training.calibration import calibrate, fit_blend_weights
from msabert.pipeline.training.corpus import Corpus, Texts
from msabert.pipeline.training.fitting import Fit
from msabert.pipeline.training.overlap import identities, refuse_overlap
from msabert.pipeline.training.plan import Planned, place
from msabert.pipeline.training.problem import Problem, load_problem
from msabert.pipeline.training.recording import Recorder
from msabert.storage.catalogue import Catalogue, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.labels import Labels, read_labels
from msabert.storage.locks import writing_runs
from msabert.storage.runs import Run

PENALTIES = (1e5, 1e4, 1e3, 1e2, 10.0, 1.0, 0.1)
MOST_ITERATIONS = 5000
UNSEEN_LOGIT = -15.0


def transfer(dataset: Dataset, source: Run, task: str, name: str | None = None) -> Run:
    catalogue, labels, old = read_catalogue(dataset), read_labels(dataset), source.config
    problem = load_problem(catalogue, labels, task)
    refuse_overlap(source, identities(catalogue, labels, problem.ids("test")), str(dataset))
    recipe = old.recipe.model_copy(update={"blend": False, "cpc_input": False})
    config = old.model_copy(
        update={
            "task": problem.task.name,
            "target": problem.target,
            "variant": "-".join(filter(None, (old.variant, f"from-{old.task}"))),
            "recipe": recipe,
            "trained_with": [],
            "source_run": source.name,
            "source_task": old.task,
            "refit": False,
            "folds": 0,
            "synthetic": old.synthetic or problem.task.synthetic or dataset.info().synthetic,
            "data": problem.data,
        }
    )
    planned = place(
        dataset, config, name, (old.fingerprint, problem.data, problem.task.population_rate)
    )
    with writing_runs(dataset, [planned.name]):
        return planned.finished() or _fit(catalogue, labels, source, problem, planned)


def _fit(catalogue: Catalogue, labels: Labels, source: Run, problem: Problem, planned: Planned) -> Run:
    body, old = RunModel.load(source.folder).estimator.body, source.config
    body.recipe = planned.config.recipe
    texts = Texts(catalogue)
    corpus = Corpus.open(texts, labels, old.embedding, old.model)
    train, validation = problem.sample(), problem.ids("validation")
    vectors = [corpus.read(Estimator(body), ids).vectors for ids in (train, validation)]
    readout = linear_layer(problem, vectors[0], vectors[1])
    calibration = calibrate(problem, {"network": readout(vectors[1])})
    learned = pd.concat([source.table("learned"), identities(catalogue, labels, train + validation)])
    fit = Fit(problem, Estimator(body, {"network": readout}), calibration)
    return Recorder(corpus, texts, learned.drop_duplicates()).record(planned, fit)


def linear_layer(problem: Problem, train: np.ndarray, validation: np.ndarray) -> Readout:
    """Ridge or logistic regression, with ever less penalty until the validation loss rises."""
    target, truth = problem.target, problem.validation_targets()
    centre, spread = train.mean(0), np.maximum(train.std(0), 1e-4)
    scaled, labels = ((train - centre) / spread).astype(np.float64), problem.truth(problem.sample())
    logistic = LogisticRegression(max_iter=MOST_ITERATIONS, warm_start=True)
    tried: list[tuple[float, Readout]] = []
    for penalty in PENALTIES:
        if target.classes:
            weight, bias = _logits(
                logistic.set_params(C=1 / penalty), scaled, labels, len(target.classes)
            )
        else:
            ridge = Ridge(penalty).fit(scaled, (labels - target.centre) / target.spread)
            weight, bias = ridge.coef_[:, None], np.array([ridge.intercept_])
        weight = weight / spread[:, None]
        readout = Readout(weight, bias - centre @ weight, np.arange(len(target.classes)))
        outputs = readout(validation)
        loss = (
            fit_blend_weights([outputs], truth)[1]
            if target.classes
            else np.mean((outputs[:, 0] - truth) ** 2)
        )
        tried.append((float(loss), readout))
        if len(tried) > 3 and loss > min(loss for loss, _ in tried):
            break
    return min(tried, key=lambda entry: entry[0])[1]


def _logits(
    model: LogisticRegression, features: np.ndarray, labels: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for all classes, also those that training never met."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(features, labels)
    if model.n_iter_.max() >= MOST_ITERATIONS:
        warn(f"The transfer layer had not converged after {MOST_ITERATIONS:,} iterations.")
    weight, bias = np.zeros((features.shape[1], classes)), np.full(classes, UNSEEN_LOGIT)
    # With two classes scikit-learn gives the second one's logit only.
    bias[model.classes_] = 0
    given = model.classes_[-len(model.coef_) :]
    weight[:, given], bias[given] = model.coef_.T, model.intercept_
    return weight, bias
