"""What a training will write: each run's name and configuration, and whether it is there already."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.encoders.own_table import own_table
from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.data.problem import Problem, load_problems
from msabert.pipeline.models.metrics.figures import selection_score
from msabert.settings.training import (
    SCAN,
    THESIS_TASKS,
    TRAITS,
    ExperimentSettings,
    Model,
    RecipeSettings,
    TrainSettings,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Labels, Task
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.adapted_encoders import token_tables
from msabert.storage.runs.records import Recipe, RunConfig
from msabert.storage.runs.runs import Run, aside, is_finished, open_run, require_free

LONGEST_PART = 90


@dataclass(frozen=True)
class Planned:
    folder: Folder
    config: RunConfig
    rejected: Folder | None = None
    """With `--keep-better`: where this run goes if it is clearly worse than the one in use."""

    @property
    def name(self) -> str:
        return self.folder.url.rpartition("/")[2]

    def finished(self) -> Run | None:
        """The run, if this very one is done, or the run in use if this one lost to it."""
        run = open_run(self.folder) if is_finished(self.folder) else None
        lost = self.rejected is not None and is_finished(self.rejected)
        if run and run.metrics.forgotten:
            return None
        return run if run and (lost or run.config.fingerprint == self.config.fingerprint) else None


def problems_of(catalogue: Catalogue, labels: Labels, settings: TrainSettings) -> list[Problem]:
    problems = load_problems(catalogue, labels, settings.task, settings.control)
    if settings.model == "controls" and not problems[0].controls.controls:
        raise MsabertError(
            "The model of the controls needs at least one.", Remedy("Name it with {control}.")
        )
    if settings.cpc_input and (
        given := [p.task.name for p in problems if p.task.column in CPC_COLUMNS]
    ):
        raise MsabertError(
            f"The CPC section would give away the answer to {given[0]}.",
            Remedy("Leave {cpc_input} out."),
        )
    return problems


def plan_training(
    dataset: Dataset, settings: TrainSettings, spec: EmbeddingSpec | None, problems: Sequence[Problem]
) -> list[Planned]:
    """A run for each task. `--name` goes to the first, and leads the others' names."""
    if spec and spec.is_table and TRAITS[settings.model].reads_cls:
        raise MsabertError(
            f"The model {settings.model} reads [CLS] rows, and a token table has none.",
            Remedy(
                "Take another {model}, or embed with a transformer, as {preset} does.", preset="small"
            ),
        )
    recipe = Recipe.of(settings)
    changes = _changes(dataset, settings)
    words = [settings.preset or "", *(_word(name, value) for name, value in changes.items())]
    controls = list(problems[0].controls.controls)
    if named := [control.name for control in controls if not control.usual]:
        words.append("-".join(["given", *named]))
    elif settings.control != TrainSettings.preset_values(settings.preset).get("control", []):
        words.append("no-controls")
    untested = ["refit" if settings.refit else "", f"folds{settings.folds}" if settings.folds else ""]
    shared = [
        (p.data, p.task.model_dump(exclude={"meaning"}), *p.controls_fingerprint) for p in problems
    ]
    planned: list[Planned] = []
    for problem in problems:
        others = [other.task.name for other in problems if other is not problem]
        beside = [f"with-{other}" for other in others]
        config = RunConfig(
            model=settings.model,
            task=problem.task.name,
            seed=settings.seed,
            variant="-".join(filter(None, [*words, *untested, *beside])),
            tested_variant="-".join(filter(None, [*words, *beside])),
            preset=settings.preset,
            changes=changes,
            target=problem.target,
            embedding=spec,
            recipe=recipe,
            controls=controls,
            trained_with=others,
            refit=settings.refit,
            folds=settings.folds,
            synthetic=problem.task.synthetic or dataset.info().synthetic,
            data=problem.data,
        )
        name = settings.name and (f"{settings.name}-{_slug(config.task)}" if planned else settings.name)
        plan = plan_run(dataset, config, name, shared)
        rejected = aside(dataset, f"{plan.name}-rejected", plan.config)
        planned.append(replace(plan, rejected=rejected) if settings.keep_better else plan)
    return planned


def plan_run(dataset: Dataset, config: RunConfig, name: str | None, origin: object) -> Planned:
    """`origin` is whatever decides the result besides the configuration."""
    decisive = config.model_dump(include={"model", "task", "seed", "refit", "folds"})
    usual = RecipeSettings(**RecipeSettings.presets.get(config.preset or "", {}))
    # A transfer chooses no recipe: its source's is part of `origin`.
    recipe = config.recipe.identity(config.recipe if config.source_run else usual)
    identity = fingerprint(
        decisive | {"recipe": recipe}, config.embedding and config.embedding.key, origin
    )
    name = name or f"{_slug(config.task)}-{_slug(config.label)}-seed{config.seed}"
    require_free(dataset.runs / name)
    return Planned(dataset.runs / name, config.model_copy(update={"fingerprint": identity}))


def _changes(dataset: Dataset, settings: TrainSettings) -> dict[str, Any]:
    """The settings that differ from what this data folder and preset would give."""
    usual = {name: field.default for name, field in TrainSettings.model_fields.items()}
    usual |= dataset.info().settings
    usual |= TrainSettings.preset_values(settings.preset)
    own = settings.encoder in token_tables(dataset) and settings.encoder == own_table(dataset)
    if own or settings.wants_table:
        usual["encoder"] = settings.encoder
    chosen = ("encoder", "max_tokens", "window", "dtype", "layer")
    values = {name: getattr(settings, name) for name in (*Recipe.model_fields, *chosen)}
    return {name: value for name, value in values.items() if value not in (usual[name], None)}


def _word(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return flag if value else f"no-{flag}"
    return f"{flag}-{value.rpartition('/')[2]}" if isinstance(value, str) else f"{flag}{value:g}"


def _slug(text: str) -> str:
    """Fit for a folder's name. Where that loses anything, a hash keeps names apart."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:LONGEST_PART]
    return text if plain == text else f"{plain}-{fingerprint(text)[:6]}".lstrip("-")


def tasks_of(settings: ExperimentSettings, labels: Labels) -> list[Task]:
    known = [task.name for task in labels.info.tasks]
    names = settings.task or [name for name in THESIS_TASKS if name in known]
    if not names:
        raise MsabertError(
            "No task of the thesis has labels.",
            Remedy("Name one with {task}: {0}.", ", ".join(known) or "none"),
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
