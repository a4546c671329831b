"""Which runs an experiment consists of."""

from collections.abc import Iterator, Sequence
from typing import Any

from msabert.errors import MsabertError
from msabert.pipeline.metrics.figures import selection_score
from msabert.pipeline.training.data.controls import CPC_COLUMNS
from msabert.settings.training import (
    SCAN,
    THESIS_TASKS,
    TRAITS,
    ExperimentSettings,
    Model,
    TrainSettings,
)
from msabert.storage.labels.labels import Labels, Task
from msabert.storage.runs.runs import Run


def tasks_of(settings: ExperimentSettings, labels: Labels) -> list[Task]:
    known = [task.name for task in labels.info.tasks]
    names = settings.task or [name for name in THESIS_TASKS if name in known]
    if not names:
        raise MsabertError(
            f"No task of the thesis has labels. Name one with --task: {', '.join(known) or 'none'}."
        )
    return list(dict.fromkeys(map(labels.task, names)))


def grid(settings: ExperimentSettings, tasks: Sequence[Task]) -> list[TrainSettings]:
    """Every encoder, task, model and seed, with the settings as given. A baseline stands once."""
    shared = settings.model_dump(include=set(TrainSettings.model_fields) - {"task", "model"})
    return [
        TrainSettings.model_validate(
            shared
            | {"task": [task.name], "model": model, "seed": seed, "encoder": encoder}
            | {"cpc_input": settings.cpc_input and task.column not in CPC_COLUMNS}
        )
        for number, encoder in enumerate(dict.fromkeys(settings.encoder) or [None])
        for task in tasks
        for model in dict.fromkeys(settings.model)
        for seed in range(settings.seeds if TRAITS[model].embeds else not number)
    ]


def variations(settings: ExperimentSettings, plain: Sequence[TrainSettings]) -> list[TrainSettings]:
    """The scan, and among the thesis's own tasks, acceptance with the CPC section as an input."""
    found: list[TrainSettings] = []
    for run in plain:
        changes = list(_scan(run.model, run.gru_layers)) if settings.scan else []
        if not settings.task and run.task == ["acceptance"]:
            changes.append({"cpc_input": True})
        varied = (run.model_copy(update=change) for change in changes)
        found += [other for other in varied if other.model_dump() != run.model_dump()]
    return found


def best_seeds(runs: Sequence[Run]) -> list[Run]:
    """For each task, model and encoder, the run that did best on the validation split."""
    ranked = sorted(
        runs,
        key=lambda run: (selection_score(run.config.target, run.metrics.validation), -run.config.seed),
    )
    best = {
        (run.config.task, run.config.model, run.config.embedding and run.config.embedding.key): run
        for run in ranked
    }
    return [best[key] for key in sorted(best, key=str)]


def _scan(model: Model, layers: int) -> Iterator[dict[str, Any]]:
    for name, values in SCAN.items():
        if name.startswith("gru_") and not TRAITS[model].recurrent:
            continue
        # Dropout acts between layers, so its scan needs several. The thesis has three.
        needed = {"gru_layers": 3} if name == "gru_dropout" and layers < 2 else {}
        yield from ({name: value} | needed for value in values if value or not needed)
