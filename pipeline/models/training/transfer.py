"""`transfer`: one linear layer, fitted to convergence on a frozen body's document vectors."""

import numpy as np
import pandas as pd

from msabert.pipeline.models.data.corpus import Corpus, Texts
from msabert.pipeline.models.data.overlap import identities, refuse_overlap
from msabert.pipeline.models.data.problem import Problem, load_problem
from msabert.pipeline.models.fit.fitting import Fit
from msabert.pipeline.models.members.blend import Blend
from msabert.pipeline.models.members.network import Network
from msabert.pipeline.models.members.predictor import RunModel
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.solvers.logistic import tuned_layer
from msabert.pipeline.models.training.plan import Planned, plan_run
from msabert.pipeline.models.training.recording import Recorder
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.checkpoints import Progress
from msabert.storage.runs.records import RunConfig
from msabert.storage.runs.runs import Run
from msabert.storage.upkeep.locks import writing_runs

PENALTIES = (1e5, 1e4, 1e3, 1e2, 10.0, 1.0, 0.1)


def transfer(dataset: Dataset, source: Run, task: str, name: str | None = None) -> Run:
    catalogue, labels, old = read_catalogue(dataset), read_labels(dataset), source.config
    source.require_network("transfer")
    problem = load_problem(catalogue, labels, task)
    refuse_overlap(source, catalogue, labels, problem.patents("test"))
    plain = {"blend": False, "kernel": False, "cpc_input": False, "networks": 1}
    recipe = old.recipe.model_copy(update=plain)
    config = old.model_copy(
        update={
            "task": problem.task.name,
            "target": problem.target,
            "variant": "-".join(filter(None, (old.variant, f"from-{old.task}"))),
            "recipe": recipe,
            "controls": [],
            "format_version": RunConfig.VERSION,
            "trained_with": [],
            "source_run": source.name,
            "source_task": old.task,
            "refit": False,
            "folds": 0,
            "synthetic": old.synthetic or problem.task.synthetic or dataset.info().synthetic,
            "data": problem.data,
        }
    )
    planned = plan_run(
        dataset, config, name, (old.fingerprint, problem.data, problem.task.population_rate)
    )
    with writing_runs(dataset, [planned.name]):
        return planned.finished() or _fit(catalogue, labels, source, problem, planned)


def _fit(catalogue: Catalogue, labels: Labels, source: Run, problem: Problem, planned: Planned) -> Run:
    model = RunModel.load(source.folder)
    assert model.blend.network
    body = model.blend.network.body
    body.recipe = planned.config.recipe
    texts = Texts(catalogue, Texts.of(catalogue, problem.patents("train")).unseen | model.unseen)
    corpus = Corpus.open(texts, labels, planned.config, problem.controls)
    samples = problem.sample(), problem.for_tuning.patents("validation")
    readout = linear_layer(problem.for_tuning, *(corpus.read_by(body, s).vectors for s in samples))
    fit = Fit.of(corpus, problem, Blend({Network.name: Network(readout, Progress(), body)}))
    ours = identities(catalogue, labels, problem.patents("train", "validation"))
    learned = pd.concat([source.table("learned"), ours])
    return Recorder(corpus, learned.drop_duplicates).record(planned, fit)


def linear_layer(problem: Problem, train: np.ndarray, validation: np.ndarray) -> Readout:
    """Ridge or logistic regression on standardised vectors."""
    centre, spread = train.mean(0), np.maximum(train.std(0), 1e-4)
    scaled = [(vectors - centre) / spread for vectors in (train, validation)]
    _, readout = tuned_layer(problem, scaled[0], scaled[1], PENALTIES, rescale=True)
    weight = readout.weight / spread[:, None]
    return Readout(weight, readout.bias - centre @ weight, readout.parents)
