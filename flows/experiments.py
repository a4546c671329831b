"""`run-experiments`: baselines, then training, transfer and evaluation, each fanned out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prefect import Task

from msabert.flows.adapt import with_table
from msabert.flows.embedding import ensure_embedded
from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import MsabertError, say, warn
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.labels.build import refresh_labels
from msabert.pipeline.models.data.problem import Problem, load_problems
from msabert.pipeline.models.training.plan import best_seeds, grid, plan_training, tasks_of, variations
from msabert.pipeline.views.metrics import comparison, seeds_summary
from msabert.settings.embedding import Stream
from msabert.settings.training import TRAITS, ExperimentSettings, TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import Run, open_run
from msabert.tasks.training import evaluate_run, fit_baselines, train_run, transfer_run, write_report


@stage("run-experiments")
def run_experiments(dataset: Dataset, settings: ExperimentSettings) -> list[str]:
    """Returns the run folders. A failure stops no other run, and fails the flow at its end."""
    others = [Dataset.at(url).require() for url in settings.test_data]
    for each in (dataset.require(), *others):
        refresh_labels(each)
    catalogue, labels = read_catalogue(dataset).require(), read_labels(dataset)
    for name in settings.encoder:  # A misspelt one should not wait for the others' embedding.
        resolve_encoder(name)
    settings = with_table(dataset, settings)
    experiment = _Experiment(dataset, settings)
    tasks, problems = tasks_of(settings, labels), {}
    for task in tasks:
        try:
            [problems[task.name]] = load_problems(catalogue, labels, [task.name], settings.control)
        except MsabertError as error:
            experiment.fail(task.name, error)

    plain = grid(settings, [task for task in tasks if task.name in problems])
    wanted = plain + variations(settings, plain)
    runs = experiment.train(wanted, problems)
    best = best_seeds([run for run in runs[: len(plain)] if run])
    transfers = experiment.transfer(best, list(problems)) if settings.transfer and problems else []
    for other in others:
        experiment.evaluate(best, other)

    finished = [run for run in runs if run] + transfers
    if finished:
        say(seeds_summary(finished))
        say(f"Report: {write_report(dataset)}")
    if failures := experiment.failures:
        raise MsabertError(
            f"{len(failures)} of the experiments failed; the others are kept. The first: {failures[0]}"
        )
    return [str(run.folder) for run in finished]


@dataclass(frozen=True)
class _Experiment:
    dataset: Dataset
    settings: ExperimentSettings
    failures: list[str] = field(default_factory=list)

    def fail(self, name: str, error: BaseException) -> None:
        self.failures.append(f"{name}: {error}")
        warn(f"Failed: {self.failures[-1]}")

    def train(
        self, wanted: Sequence[TrainSettings], problems: Mapping[str, Problem]
    ) -> list[Run | None]:
        """The run of each of `wanted`, or None where it failed."""
        specs: dict[tuple[str | None, Stream], EmbeddingSpec] = {}
        planned, calls = [], {}
        for run in wanted:
            key, embeds = (run.encoder, run.stream_of(run.model)), TRAITS[run.model].embeds
            if embeds and key not in specs:
                specs[key] = ensure_embedded(self.dataset, run, key[1])
            spec = specs[key] if embeds else None
            [plan] = plan_training(self.dataset, run, spec, [problems[run.task[0]]])
            planned.append(plan)
            if not plan.finished():
                calls[plan.name] = {"dataset": self.dataset, "settings": run, "spec": spec}
        say(f"{len(wanted)} runs, of which {len(wanted) - len(calls)} are finished already.")
        needed = {plan.config.task for plan in planned if plan.name in calls}
        given = {
            "dataset": self.dataset,
            "controls": self.settings.control,
            "subclasses": self.settings.subclasses,
        }
        baselines = {f"baselines of {t}": given | {"task": t} for t in sorted(needed)}
        self._each(fit_baselines, baselines, "Baselines", "tasks")
        self._each(
            train_run, calls, "Training", "epochs", self.settings.epochs * self.settings.networks
        )
        return [plan.finished() for plan in planned]

    def transfer(self, sources: Sequence[Run], tasks: Sequence[str]) -> list[Run]:
        calls = {
            f"{source.name} to {task}": {
                "dataset": self.dataset,
                "run": str(source.folder),
                "task": task,
            }
            for source in sources
            for task in tasks
            if len(tasks) > 1 and source.config.embedding
        }
        return [open_run(url) for url in self._each(transfer_run, calls, "Transferring", "runs") if url]

    def evaluate(self, runs: Sequence[Run], other: Dataset) -> None:
        for spec in {run.config.embedding for run in runs} - {None}:
            ensure_embedded(other, self.settings, spec=spec)
        calls = {f"{run.name} on {other}": {"dataset": other, "run": str(run.folder)} for run in runs}
        for run, result in zip(
            runs, self._each(evaluate_run, calls, "Evaluating", "runs"), strict=True
        ):
            if result:
                say(f"On {other}, {comparison(run.config, result)}")

    def _each(
        self, task: Task[..., Any], calls: Mapping[str, Any], title: str, unit: str, steps: int = 1
    ) -> list[Any]:
        """The result of each named call, or None where it failed."""
        options: dict[str, Any] = {"title": title, "total": steps * len(calls), "unit": unit}
        gpu = task is not fit_baselines
        results = fan_out(
            task, list(calls.values()), self.settings, gpu=gpu, keep_going=True, **options
        )
        for name, result in zip(calls, results, strict=True):
            if isinstance(result, BaseException):
                self.fail(name, result)
        return [None if isinstance(result, BaseException) else result for result in results]
