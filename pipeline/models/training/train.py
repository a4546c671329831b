"""`train` and `transfer`, as plain functions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.pipeline.models.data.corpus import Corpus, Texts
from msabert.pipeline.models.data.problem import (
    Problem,
    identities,
    load_problem,
    refuse_overlap,
    seen_by_encoder,
)
from msabert.pipeline.models.fit.fitting import Fit, Fitter, predict
from msabert.pipeline.models.fit.folds import OutOfFold, out_of_fold, plan_folds
from msabert.pipeline.models.members.blend import Blend
from msabert.pipeline.models.members.network import Network
from msabert.pipeline.models.members.predictor import RunModel
from msabert.pipeline.models.metrics.figures import as_measured
from msabert.pipeline.models.metrics.verdicts import lead_text, patent_scores
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.solvers.logistic import tuned_layer
from msabert.pipeline.models.training.plan import Planned, plan_run, plan_training, problems_of
from msabert.pipeline.models.training.recording import Recorder, predict_stored
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.memory import release_memory
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.checkpoints import Checkpoint, Progress, checkpoint_folder, remove_checkpoints
from msabert.storage.runs.records import Lead, RunConfig
from msabert.storage.runs.runs import Run, is_finished, open_run
from msabert.storage.upkeep.locks import writing_runs

PENALTIES = (1e5, 1e4, 1e3, 1e2, 10.0, 1.0, 0.1)
KEPT_COLUMNS = ("id", "split", "group", "cpc_section", "family_id", "own_family")
"""Of the labels, once the problems are made. Every other column would only take memory."""


def train(dataset: Dataset, settings: TrainSettings, spec: EmbeddingSpec | None) -> list[Run]:
    """A run for each task. Finished runs are returned as they are, and an interrupted one resumes."""
    catalogue, labels = read_catalogue(dataset), read_labels(dataset)
    problems = problems_of(catalogue, labels, settings)
    labels = replace(labels, frame=labels.frame.filter(KEPT_COLUMNS))
    release_memory()
    planned = plan_training(dataset, settings, spec, problems)
    with writing_runs(dataset, [plan.name for plan in planned]):
        runs = [run for plan in planned if (run := plan.finished())]
        if settings.force or len(runs) < len(planned):
            return _train(catalogue, labels, problems, planned, settings)
    say(
        "This run is finished already, with the same settings and data.",
        Remedy("{force} trains it again."),
    )
    if runs[0].config.fingerprint != planned[0].config.fingerprint:
        say(f"It was clearly worse than the run in use, and lies in {planned[0].rejected}.")
    elif runs[0].config.format_version < RunConfig.VERSION:
        say("An earlier release trained it, by an earlier method.")
    return runs


def _train(
    catalogue: Catalogue,
    labels: Labels,
    problems: list[Problem],
    planned: list[Planned],
    settings: TrainSettings,
) -> list[Run]:
    spec = planned[0].config.embedding
    checkpoints = checkpoint_folder(catalogue.dataset, planned[0].config.fingerprint)
    by_encoder = seen_by_encoder(spec)
    notes = list(problems[0].controls.notes)
    known = np.setdiff1d(catalogue.find(by_encoder), [-1])
    if seen := len(np.intersect1d(known, problems[0].patents("test"))):
        notes += [f"The encoder was adapted on {seen:,} test patents, so test figures may be too good."]
    for note in notes:
        warn(note)
    texts = Texts.of(catalogue, np.unique(np.concatenate([p.patents("train") for p in problems])))
    corpus = Corpus.open(texts, labels, planned[0].config, problems[0].controls)
    fitter = Fitter(corpus, planned[0].config.recipe, settings.seed)
    release_memory()
    tables: Sequence[OutOfFold | None] = [None] * len(problems)
    if settings.folds:
        folds = plan_folds(catalogue, labels, problems, settings.folds, settings.seed, known)
        if count := len(known):
            notes.append(
                f"The encoder learned from {count:,} patents, so they and their families "
                "get no out-of-fold score."
            )
            warn(notes[-1])
        tables = out_of_fold(fitter, problems, folds, checkpoints)
    fits = fitter.fit(problems, Checkpoint(checkpoints, "fit"))
    refitted: Sequence[Blend | None] = [None] * len(problems)
    if settings.refit:
        refitted = fitter.refit(fits, Checkpoint(checkpoints, "refit"))

    splits = ("train", "validation", *(["test"] if settings.refit else []))
    learned = np.concatenate([problem.patents(*splits) for problem in problems])
    split = labels.info.split.method if labels.info.split else ""
    recorder = Recorder(
        corpus, partial(identities, catalogue, labels, learned, by_encoder), notes, split
    )
    release_memory()
    runs = []
    for plan, fit, blend, table in zip(planned, fits, refitted, tables, strict=True):
        rejected = plan.rejected if plan.rejected and is_clearly_worse(fitter, plan, fit) else None
        run = recorder.record(replace(plan, folder=rejected or plan.folder), fit, blend, table)
        runs.append(plan.finished() or run)
    remove_checkpoints(checkpoints)
    return runs


def is_clearly_worse(fitter: Fitter, planned: Planned, fit: Fit) -> bool:
    """Whether the run in use beats the new fit on validation, by the rule of every verdict."""
    if planned.finished() or not is_finished(planned.folder):
        return False
    if (old := open_run(planned.folder)).metrics.forgotten:
        return False
    try:
        lead = _lead(fitter, read_labels(fitter.corpus.texts.catalogue.dataset), old, fit)
    except MsabertError as error:
        warn(f"{old.name} cannot be compared with the new run, and is replaced. {error}")
        return False
    text = f"On validation patents, its lead over the new run: {lead_text(lead, fit.problem.target)}."
    if (lead.low or 0) > 0:
        warn(f"{old.name} stays in use. {text} The new run goes to {planned.rejected}.")
        return True
    say(f"{old.name} is replaced. {text}")
    return False


def _lead(fitter: Fitter, labels: Labels, old: Run, fit: Fit) -> Lead:
    target, theirs = fit.problem.target, old.config.target
    if (target.task.name, target.task.log, target.metric) != (
        theirs.task.name,
        theirs.task.log,
        theirs.metric,
    ):
        raise MsabertError("It learned another task.")
    known = old.table("patents", ["id", "split"])
    fitted = known["id"] if old.config.refit else known["id"][known["split"] == "train"]
    frame = fit.problem.frame.loc[fit.problem.patents("validation")]
    frame = frame.drop(fitter.corpus.texts.catalogue.find(fitted), errors="ignore")
    if frame.empty:
        raise MsabertError("It has learned from every validation patent.")
    new = as_measured(predict(fitter.corpus, fit.blend, frame, target, fit.calibration)[0], target)
    before = as_measured(predict_stored(fitter.corpus.texts.catalogue, labels, old, frame)[0], theirs)
    scores = patent_scores([before], theirs), patent_scores([new], target)
    if not (scores[0] and scores[1]):
        raise MsabertError("The validation patents that are new to it are of one class.")
    return (scores[0] - scores[1]).interval()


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
    learned = pd.concat([source.table("learned"), *ours])
    return Recorder(corpus, lambda: [learned.drop_duplicates()]).record(planned, fit)


def linear_layer(problem: Problem, train: np.ndarray, validation: np.ndarray) -> Readout:
    """Ridge or logistic regression on standardised vectors."""
    centre, spread = train.mean(0), np.maximum(train.std(0), 1e-4)
    scaled = [(vectors - centre) / spread for vectors in (train, validation)]
    _, readout = tuned_layer(problem, scaled[0], scaled[1], PENALTIES, rescale=True)
    weight = readout.weight / spread[:, None]
    return Readout(weight, readout.bias - centre @ weight, readout.parents)
