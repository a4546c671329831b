"""A dropped portfolio, scored on a thread of its own and held in memory only."""

import io
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

from msabert.errors import MsabertError
from msabert.notices import collected, progress_to
from msabert.pipeline.scoring.input_columns import with_input_columns
from msabert.pipeline.scoring.scorer import Scorer
from msabert.pipeline.scoring.table import Document
from msabert.pipeline.scoring.views.portfolio import Portfolio
from msabert.storage.base.scores import write_table
from msabert.storage.patents.patents import Patent
from msabert.web.guards import explained

MOST_ROWS = 50_000
MOST_CHARACTERS = 1_000_000_000
KEPT_JOBS = 5


class _Stopped(Exception):
    pass


class Job:
    def __init__(self, scorer: Scorer, documents: Iterable[Document], cautions: list[str]) -> None:
        self.address = f"/portfolios/{secrets.token_urlsafe(16)}"
        self.stop = threading.Event()
        self._portfolio, self._cautions = Portfolio(scorer.scored_runs, []), cautions
        self._documents: list[Document] = []
        self._error = ""
        self._thread = threading.Thread(target=self._run, args=(scorer, documents), daemon=True)
        self._thread.start()

    def progress(self) -> dict[str, object]:
        ended = not self._thread.is_alive()
        if self._error:
            raise MsabertError(self._error)
        return {"done": self._portfolio.total, "total": len(self._documents), "ended": ended}

    def page(self) -> Iterator[bytes]:
        return self._finished().page(self._cautions, self.address)

    def workbook(self) -> bytes:
        documents, file = iter(self._documents), io.BytesIO()
        batches = (
            ([next(documents) for _ in range(len(table))], table.drop_columns("extras"))
            for table in self._finished().tables
        )
        write_table(file, ".xlsx", with_input_columns(batches))
        return file.getvalue()

    def patent(self, number: int) -> Patent:
        if number >= len(self._documents) or not isinstance(found := self._documents[number], Patent):
            raise MsabertError("The portfolio has no such row.")
        return found

    def _finished(self) -> Portfolio:
        if not self.progress()["ended"]:
            raise MsabertError("This portfolio is still being scored.")
        return self._portfolio

    def _run(self, scorer: Scorer, documents: Iterable[Document]) -> None:
        with collected(private=True) as cautions:
            try:
                with suppress(_Stopped), progress_to(self._check):
                    self._documents = list(self._limited(documents))
                    wanted = takewhile(lambda _: not self.stop.is_set(), self._documents)
                    for scored in scorer.score(wanted):
                        self._portfolio.add(scored)
            except Exception as error:
                self._error = explained(error)
        self._cautions += cautions
        if not (done := self._portfolio.total):
            self._error = self._error or "Stopped before any document was scored."
        elif done < len(self._documents):
            self._cautions.insert(0, f"Stopped after {done:,} of {len(self._documents):,} documents.")

    def _check(self, _: int = 0) -> None:
        """The encoder calls this after every batch, so a stop takes about a second."""
        if self.stop.is_set():
            raise _Stopped

    def _limited(self, documents: Iterable[Document]) -> Iterator[Document]:
        size = 0
        for count, document in enumerate(documents, 1):
            self._check()
            size += sum(map(len, document.sections)) if isinstance(document, Patent) else 0
            if count > MOST_ROWS or size > MOST_CHARACTERS:
                raise MsabertError(
                    f"This page takes up to {MOST_ROWS:,} documents and 1 GB of text. "
                    "Split the file, or use `msabert score`."
                )
            yield document


class Jobs:
    """The latest few. An older one is stopped and forgotten."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []

    def add(self, job: Job) -> Job:
        self._jobs.append(job)
        while len(self._jobs) > KEPT_JOBS:
            self._jobs.pop(0).stop.set()
        return job

    def __getitem__(self, token: str) -> Job:
        for job in list(self._jobs):
            if job.address == f"/portfolios/{token}":
                return job
        raise MsabertError("This portfolio is no longer held. Drop its file again.")
