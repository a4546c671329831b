"""Train, transfer and evaluate on a worker. A run goes back to the flow as its folder's path."""

from msabert.notices import advance
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.evaluations import Evaluation
from msabert.storage.runs.runs import open_run
from msabert.tasks.artifacts import publish
from msabert.tasks.policy import stage_task


@stage_task("train {settings.model} seed {settings.seed}")
def train_run(dataset: Dataset, settings: TrainSettings, spec: EmbeddingSpec | None) -> list[str]:
    from msabert.pipeline.models.training.train import train

    return [str(run.folder) for run in train(dataset, settings, spec)]


@stage_task("baselines of {task}")
def fit_baselines(dataset: Dataset, task: str, controls: list[str], subclasses: bool) -> None:
    from msabert.pipeline.models.data.corpus import Texts
    from msabert.pipeline.models.data.problem import load_problems
    from msabert.pipeline.models.fit.fitting import baselines_for

    catalogue = read_catalogue(dataset)
    [problem] = load_problems(catalogue, read_labels(dataset), [task], controls)
    baselines_for(Texts.of(catalogue, problem.patents("train")), problem, subclasses)
    advance()


@stage_task("transfer to {task}")
def transfer_run(dataset: Dataset, run: str, task: str, name: str | None = None) -> str:
    from msabert.pipeline.models.training.train import transfer

    folder = transfer(dataset, open_run(run), task, name).folder
    advance()
    return str(folder)


@stage_task("evaluate {run}")
def evaluate_run(dataset: Dataset, run: str, on: str = "test") -> Evaluation:
    from msabert.pipeline.models.training.recording import evaluate

    evaluation = evaluate(dataset, open_run(run), on)
    advance()
    return evaluation


@stage_task("write the report")
def write_report(dataset: Dataset) -> str:
    """Write `report/`, publish its summary, and return the page's path."""
    from msabert.pipeline.views.report.build import build_report

    report = build_report(dataset)
    publish(dataset, "report", report.markdown)
    return report.page
