"""A dropped portfolio, scored on a thread of its own and held in memory only."""

import io
import secrets
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import takewhile

import pyarrow as pa

from msabert.notices import MsabertError, Notice, advance, collected, logger, progress_to, worded
from msabert.patent.record import SECTIONS, Document, Patent
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.score import only_scored, score
from msabert.pipeline.models.scoring.scorer import Scorer
from msabert.pipeline.sources.read import read_open_file, table_columns
from msabert.pipeline.sources.tables.columns import Choices, Columns, match_columns
from msabert.pipeline.views.html.pages import render
from msabert.pipeline.views.scores.cards import ModelCard
from msabert.pipeline.views.scores.document_page import document_page
from msabert.pipeline.views.scores.input_columns import with_input_columns
from msabert.pipeline.views.scores.portfolio import Portfolio
from msabert.storage.base.scores import NOTES, write_table
from msabert.wording import as_form_fields

MOST_ROWS = 50_000
MOST_CHARACTERS = 1_000_000_000


class Job:
    fields = ("id", *SECTIONS, "cpc", "filing_date", "publication_date")
    """What the page lets its user choose a column for."""

    def __init__(self, loaded: Loaded, name: str, content: bytes, choices: Choices) -> None:
        self.address = f"/portfolios/{secrets.token_urlsafe(16)}"
        self._loaded, self.name, self.stop = loaded, name, threading.Event()
        self.columns = columns_of(name, content, choices)
        self.error: Notice | None = None
        self._content, self._choices = content, choices
        self._use(loaded.scorer())
        self._documents: list[Document] = []
        self._cautions: list[Notice] = []
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def with_columns(self, chosen: Choices) -> "Job":
        read = self.columns.of if self.columns else lambda _: ()
        changed = {f: chosen[f] for f in self.fields if f in chosen and chosen[f] != (*read(f), "")[0]}
        if self.error:  # It may ask which of two columns is meant, and the first is then a choice too.
            changed |= {f: chosen[f] for f in ("id", *SECTIONS) if chosen.get(f)}
        return Job(self._loaded, self.name, self._content, {**self._choices, **changed})

    def progress(self) -> dict[str, object]:
        ended = not self._thread.is_alive()
        return {"done": self._portfolio.total, "total": len(self._documents), "ended": ended}

    @property
    def state(self) -> str:
        if self._thread.is_alive() or self.error:
            return "not scored" if self.error else "being scored"
        done, total = self._portfolio.total, len(self._documents)
        return f"stopped after {done:,} of {total:,}" if done < total else f"{total:,} documents"

    def page(self) -> Iterator[bytes]:
        if self._thread.is_alive() or self.error:
            return render("job.html", True, job=self)
        return self._portfolio.page(self._cautions, self)

    def workbook(self, rows: list[int], note: str) -> bytes:
        """These rows in this order, with the user's own columns, and a sheet of all warnings."""
        portfolio, file = self._portfolio, io.BytesIO()
        if not rows or not 0 <= min(rows) <= max(rows) < portfolio.total:
            raise MsabertError("There is no row to download. Clear the filter.")
        documents = [self._documents[row] for row in rows]
        table = pa.concat_tables(portfolio.tables).drop_columns("extras").take(rows)
        for section in () if self.columns else SECTIONS[1:]:
            if any(texts := [getattr(document, section, "") or None for document in documents]):
                table = table.append_column(section, pa.array(texts, pa.string()))
        [table] = with_input_columns([(documents, table)], ".xlsx")
        cards = [ModelCard(run) for run in self.scorer.scored_runs]
        notes = [
            f"Scores of {self.name}. {note}",
            *(str(n) for n in [*self._cautions, *portfolio.repeats] if n.level != "info"),
        ]
        notes += [
            f"{card.scored_run.name}: {card.conditions} {card.origin} {card.trust}" for card in cards
        ]
        notes += (
            ["A model was trained on synthetic data."]
            if any(c.scored_run.synthetic for c in cards)
            else []
        )
        lines = "\n".join(notes).encode(errors="replace")
        write_table(file, ".xlsx", [table.replace_schema_metadata({NOTES: lines})])
        return file.getvalue()

    @property
    def partial(self) -> bool:
        return self._portfolio.total < len(self._documents)

    def explanation(self, number: int) -> Iterable[bytes]:
        if number >= len(self._documents) or not isinstance(found := self._documents[number], Patent):
            raise MsabertError("The portfolio has no such row.")
        with collected() as notices:
            return document_page(
                self.scorer, only_scored(self.scorer.score([found])), notices, live=True
            )

    def _use(self, scorer: Scorer) -> None:
        self.scorer, self._portfolio = scorer, Portfolio(scorer.scored_runs, [], self.name)

    def _run(self) -> None:
        with collected(private=True) as cautions, worded(as_form_fields):
            try:
                with suppress(Stopped), stopping_at(self.stop):
                    read = read_open_file(io.BytesIO(self._content), self.name, self._choices)
                    self._documents = list(self._limited(read))
                    wanted = takewhile(lambda _: not self.stop.is_set(), self._documents)
                    scorer, batches = score(self._loaded, wanted)
                    self._use(scorer)
                    for scored in batches:
                        self._portfolio.add(scored)
            except Exception as error:
                self.error = explained(error)
        if self.columns and (unused := self.columns.unused()):
            cautions.append(Notice(f"These columns were not read as text, codes or dates: {unused}."))
        self._cautions = cautions
        if not (done := self._portfolio.total):
            why = "Stopped before any document was scored." if self.stop.is_set() else "It has no rows."
            self.error = self.error or Notice(why)
        elif self.partial:
            cautions.insert(0, Notice(f"Stopped after {done:,} of {len(self._documents):,} documents."))

    def _limited(self, documents: Iterable[Document]) -> Iterator[Document]:
        size = 0
        for count, document in enumerate(documents, 1):
            advance(0)
            size += sum(map(len, document.sections)) if isinstance(document, Patent) else 0
            if count > MOST_ROWS or size > MOST_CHARACTERS:
                raise MsabertError(
                    f"This page takes up to {MOST_ROWS:,} documents and 1 GB of text. "
                    "Split the file, or use `msabert score`."
                )
            yield document


def columns_of(name: str, content: bytes, choices: Choices) -> Columns | None:
    """None for what is no table. Where two columns share a name, the first is offered."""
    if found := table_columns(io.BytesIO(content), name, choices):
        return found
    bare = table_columns(io.BytesIO(content), name, dict.fromkeys(("id", *SECTIONS), ""))
    return bare and match_columns(bare.names, tuple(choices.items()))


class Stopped(MsabertError):
    pass


def stopping_at(stop: threading.Event) -> AbstractContextManager[None]:
    """The work reports progress about once a second, and ends there once `stop` is set."""

    def check(_: int) -> None:
        if stop.is_set():
            raise Stopped("Stopped.")

    return progress_to(check)


def explained(error: Exception) -> Notice:
    """For the page. The log gets a fault's place, but not its message, which may quote the draft."""
    if isinstance(error, MsabertError):
        return error.notice
    logger.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return Notice(
        f"msabert failed on this ({type(error).__name__}). Its terminal shows where.", level="error"
    )
