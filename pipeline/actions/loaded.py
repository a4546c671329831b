"""A data folder with the runs and the index that have been loaded from it."""

import threading
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from msabert.notices import MsabertError, Remedy
from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.index.index import read_info, require_info
from msabert.storage.runs.runs import find_run, run_folders, runs_state

if TYPE_CHECKING:
    from msabert.pipeline.models.scoring.best_runs import Ranking
    from msabert.pipeline.models.scoring.scorer import Scorer
    from msabert.pipeline.search.searcher import Searcher


class Loaded:
    """Each part loads on first use, and again when it has changed. Any thread may ask."""

    def __init__(
        self,
        data: str,
        runs: Sequence[str] = (),
        encoder: str | None = None,
        precision: Precision = "auto",
        frozen: bool = False,
    ) -> None:
        """`runs` score in place of the folder's best. `encoder` is their encoder, if it has moved.

        With `frozen`, runs that are loaded stay as they are.
        """
        self._frozen = frozen
        self.dataset, self.precision, self._encoder = Dataset.at(data), precision, encoder
        self.named_runs = [str(find_run(self.dataset, run).folder) for run in runs]
        self._ranking: Ranking | None = None
        self._scorers: dict[tuple[str, ...], Scorer] = {}
        self._runs_state: str | None = None
        self._searcher: Searcher | None = None
        self._opening = threading.Lock()

    @property
    def synthetic(self) -> bool:
        return self.dataset.info().synthetic

    @property
    def indexed(self) -> bool:
        return self.dataset.exists() and read_info(self.dataset) is not None

    @property
    def indexed_patents(self) -> int:
        return require_info(self.dataset).patents

    @property
    def searcher(self) -> "Searcher":
        from msabert.pipeline.search.session import open_searcher

        with self._opening:
            self._searcher = open_searcher(self.dataset, self._searcher, self.precision)
            return self._searcher

    def require_runs(self) -> list[Folder]:
        if folders := list(map(Folder, self.named_runs)) or run_folders(self.dataset.runs):
            return folders
        remedy = Remedy("Train one with {command}.", command="train", data=self.dataset, task="TASK")
        raise MsabertError(f"{self.dataset} has no trained run, so nothing can be scored.", remedy)

    def scorer(self, columns: Collection[str] = (), tasks: Sequence[str] = ()) -> "Scorer":
        """With the named runs, or else with each task's best for an input that has these columns."""
        from msabert.pipeline.models.scoring.best_runs import Ranking
        from msabert.pipeline.models.scoring.scorer import Scorer

        with self._opening:
            state = (
                self._runs_state if self._frozen and self._scorers else runs_state(self.require_runs())
            )
            if state != self._runs_state:
                self._ranking = None if self.named_runs else Ranking(self.dataset)
                self._scorers, self._runs_state = {}, state
            best = self._ranking.best(columns, tasks) if self._ranking else []
            if (runs := (*self.named_runs, *(str(run.folder) for run in best))) not in self._scorers:
                self._scorers[runs] = Scorer(runs, self._encoder, self.precision)
            return self._scorers[runs]
