"""What a training will write: each run's name and configuration, and whether it is there already."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msabert.errors import MsabertError
from msabert.pipeline.training.problem import CPC_COLUMNS, Problem, load_problem
from msabert.settings.training import RecipeSettings, TrainSettings
from msabert.storage.catalogue import Catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.embeddings import EmbeddingSpec
from msabert.storage.folder import Folder, fingerprint
from msabert.storage.labels import Labels
from msabert.storage.recipe import Recipe
from msabert.storage.runs import Run, RunConfig, is_finished, open_run, require_free

LONGEST_PART = 90


@dataclass(frozen=True)
class Planned:
    folder: Folder
    config: RunConfig

    @property
    def name(self) -> str:
        return self.folder.url.rpartition("/")[2]

    def finished(self) -> Run | None:
        """The run, if this very one is done."""
        run = open_run(self.folder) if is_finished(self.folder) else None
        return run if run and run.config.fingerprint == self.config.fingerprint else None


def problems_of(catalogue: Catalogue, labels: Labels, settings: TrainSettings) -> list[Problem]:
    names = dict.fromkeys(labels.task(name).name for name in settings.task)
    problems = [load_problem(catalogue, labels, name) for name in names]
    if settings.cpc_input and (
        given := [p.task.name for p in problems if p.task.column in CPC_COLUMNS]
    ):
        raise MsabertError(f"--cpc-input would give away the answer to {given[0]}. Leave it out.")
    return problems


def plan_training(
    dataset: Dataset, settings: TrainSettings, spec: EmbeddingSpec, problems: Sequence[Problem]
) -> list[Planned]:
    """A run for each task. `--name` goes to the first, and leads the others' names."""
    recipe = Recipe.of(settings)
    changes = _changes(dataset, settings)
    words = [settings.preset or "", *(_word(name, value) for name, value in changes.items())]
    words += ["refit"] * settings.refit + [f"folds{settings.folds}"] * bool(settings.folds)
    shared = [(problem.data, problem.task.model_dump(exclude={"meaning"})) for problem in problems]
    planned: list[Planned] = []
    for problem in problems:
        others = [other.task.name for other in problems if other is not problem]
        config = RunConfig(
            model=settings.model,
            task=problem.task.name,
            seed=settings.seed,
            variant="-".join(filter(None, [*words, *(f"with-{other}" for other in others)])),
            preset=settings.preset,
            changes=changes,
            target=problem.target,
            embedding=spec,
            recipe=recipe,
            trained_with=others,
            refit=settings.refit,
            folds=settings.folds,
            synthetic=problem.task.synthetic or dataset.info().synthetic,
            data=problem.data,
        )
        name = settings.name and (f"{settings.name}-{_slug(config.task)}" if planned else settings.name)
        planned.append(place(dataset, config, name, shared))
    return planned


def place(dataset: Dataset, config: RunConfig, name: str | None, origin: object) -> Planned:
    """`origin` is whatever decides the result besides the configuration."""
    decisive = config.model_dump(include={"model", "task", "seed", "refit", "folds"})
    usual = RecipeSettings(**RecipeSettings.presets.get(config.preset or "", {}))
    mark = fingerprint(
        decisive | {"recipe": config.recipe.identity(usual)}, config.embedding.key, origin
    )
    name = name or f"{_slug(config.task)}-{_slug(config.label)}-seed{config.seed}"
    require_free(dataset.runs / name)
    return Planned(dataset.runs / name, config.model_copy(update={"fingerprint": mark}))


def _changes(dataset: Dataset, settings: TrainSettings) -> dict[str, Any]:
    """The settings that differ from what this data folder and preset would give."""
    usual = {name: field.default for name, field in TrainSettings.model_fields.items()}
    usual |= dataset.info().settings
    for kind in reversed(TrainSettings.__mro__):
        usual |= vars(kind).get("presets", {}).get(settings.preset, {})
    chosen = ("encoder", "max_tokens", "window", "dtype")
    values = {name: getattr(settings, name) for name in (*Recipe.model_fields, *chosen)}
    return {name: value for name, value in values.items() if value != usual[name]}


def _word(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return flag if value else f"no-{flag}"
    return f"{flag}-{value.rpartition('/')[2]}" if isinstance(value, str) else f"{flag}{value:g}"


def _slug(text: str) -> str:
    """Fit for a folder's name. Where that loses anything, a hash keeps names apart."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:LONGEST_PART]
    return text if plain == text else f"{plain}-{fingerprint(text)[:6]}".lstrip("-")
