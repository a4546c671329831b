"""`train`, `transfer` and `evaluate`: check, embed what is missing, run on a worker, and report."""

from msabert.flows.adapt import with_table
from msabert.flows.embedding import ensure_embedded
from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.labels.build import refresh_labels
from msabert.pipeline.models.data.problem import load_problem, patents_to_test, refuse_overlap
from msabert.pipeline.models.training.plan import problems_of
from msabert.pipeline.views.metrics import comparison, run_summary
from msabert.settings.training import TRAITS, EvaluateSettings, TrainSettings, TransferSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.records import Figures
from msabert.storage.runs.runs import Run, dataset_of, find_run, open_run
from msabert.tasks.training import evaluate_run, train_run, transfer_run, write_report


@stage("train")
def train(dataset: Dataset, settings: TrainSettings) -> list[str]:
    """Returns the run folder of each task."""
    refresh_labels(dataset.require())
    problems_of(read_catalogue(dataset).require(), read_labels(dataset), settings)
    spec = None
    if TRAITS[settings.model].embeds:
        settings = with_table(dataset, settings)
        spec = ensure_embedded(dataset, settings, settings.stream_of(settings.model))
    call = {"dataset": dataset, "settings": settings, "spec": spec}
    total = settings.epochs * settings.networks * (1 + settings.folds + settings.refit)
    [folders] = fan_out(
        train_run, [call], settings, title="Training", total=total, unit="epochs", gpu=True
    )
    _report(dataset, [run_summary(open_run(folder)) for folder in folders])
    return list(folders)


@stage("transfer")
def transfer(dataset: Dataset, settings: TransferSettings) -> str:
    """Returns the new run's folder."""
    dataset, source = _locate(dataset, settings)
    source.require_network("transfer")
    refresh_labels(dataset)
    catalogue, labels = read_catalogue(dataset).require(), read_labels(dataset)
    test = load_problem(catalogue, labels, settings.task).patents("test")
    refuse_overlap(source, catalogue, labels, test)
    ensure_embedded(dataset, settings, spec=source.config.embedding)
    call = {"dataset": dataset, "run": str(source.folder), "task": settings.task, "name": settings.name}
    [folder] = fan_out(
        transfer_run, [call], settings, title="Transferring", total=1, unit="runs", gpu=True
    )
    _report(dataset, [run_summary(open_run(folder))])
    return folder


@stage("evaluate")
def evaluate(dataset: Dataset, settings: EvaluateSettings) -> Figures:
    """Returns the test figures."""
    dataset, run = _locate(dataset, settings)
    refresh_labels(dataset)
    patents_to_test(read_catalogue(dataset).require(), read_labels(dataset), run, settings.on)
    if run.config.embedding:
        ensure_embedded(dataset, settings, spec=run.config.embedding)
    call = {"dataset": dataset, "run": str(run.folder), "on": settings.on}
    [result] = fan_out(
        evaluate_run, [call], settings, title="Evaluating", total=1, unit="runs", gpu=True
    )
    _report(dataset, [comparison(run.config, result)])
    return result.test


def _locate(dataset: Dataset, settings: TransferSettings | EvaluateSettings) -> tuple[Dataset, Run]:
    """The run, and the data folder: the one given, or else the one in which the run lies."""
    run = find_run(dataset, settings.run)
    if "data" in settings.model_fields_set:
        return dataset.require(), run
    if home := dataset_of(run):
        return home, run
    raise MsabertError(f"{run.folder} lies in no data folder.", Remedy("Name one with {data}."))


def _report(dataset: Dataset, summaries: list[str]) -> None:
    say("\n\n".join(summaries))
    say(f"Report: {write_report(dataset)}")
