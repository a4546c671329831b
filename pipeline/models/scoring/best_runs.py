"""Which run scores a task, when nobody names one."""

from collections.abc import Collection, Sequence

from msabert.notices import MsabertError, Remedy
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.models.data.problem import current_data
from msabert.pipeline.models.metrics.figures import selection_score
from msabert.pipeline.models.scoring.run_columns import is_usual
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import name_key
from msabert.storage.runs.runs import Run, list_runs

CODES = "cpc"
"""Among an input's columns, it stands for its CPC codes under any heading."""


def columns_of(document: Patent | Skipped) -> list[str]:
    coded = isinstance(document, Patent) and bool(document.cpc or document.ipc)
    return [*document.cells, CODES] if coded else list(document.cells)


class Ranking:
    """A data folder's runs, read once for any number of inputs."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._runs = dataset, list_runs(dataset.require())
        self._current = current_data(dataset, (run.config.task for run in self._runs))

    def best(self, columns: Collection[str] = (), tasks: Sequence[str] = ()) -> list[Run]:
        """For each task, the best on validation of the runs whose controls the input has.

        Only runs of the same data compare: those of today's, or else of the most. Of equals, the one
        that was refitted on all labels wins.
        """
        given = set(map(name_key, columns))

        def rank(run: Run) -> tuple[object, ...]:
            config = run.config
            needed = {name_key(c.name) for c in config.controls if not (c.built_in or is_usual(c))}
            needed |= {CODES} if config.recipe.cpc_input else set()
            usable = config.model != "controls", -len(needed - given)
            data = config.data == self._current.get(config.task), run.metrics.train_patents, config.data
            return *usable, *data, selection_score(config.target, run.metrics.validation), config.refit

        best = {name_key(run.config.task): run for run in sorted(self._runs, key=rank)}
        runs = sorted(best.values(), key=lambda r: (r.config.task.startswith("cpc-"), r.config.task))
        if lacking := [task for task in tasks if name_key(task) not in best]:
            raise MsabertError(
                f"{self._dataset} has no run for {lacking[0]}, only for "
                f"{', '.join(run.config.task for run in runs)}.",
                Remedy("Train one with {command}.", command="train"),
            )
        return [best[key] for key in dict.fromkeys(map(name_key, tasks))] or runs
