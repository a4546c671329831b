"""The encoder, runs and index that stay loaded, and what they say of a draft or a query."""

import io
import re
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from textwrap import shorten

from msabert.notices import MsabertError, collected
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.lexicon.suggestions import draft_query
from msabert.pipeline.models.scoring.best_runs import Ranking, columns_of
from msabert.pipeline.models.scoring.run_columns import reason
from msabert.pipeline.models.scoring.scorer import Scored, Scorer
from msabert.pipeline.search.landscape.landscape import map_field
from msabert.pipeline.search.landscape.seeds import Seed
from msabert.pipeline.search.queries import typed_query
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.search.session import Result, Search, open_searcher
from msabert.pipeline.sources.read import peek_table
from msabert.pipeline.sources.tables.lists import list_entries, looks_like_number
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.landscape import LandscapeView
from msabert.pipeline.views.html.listing import named_code, patent_link
from msabert.pipeline.views.html.pages import render, render_part
from msabert.pipeline.views.report.build import gather_report
from msabert.pipeline.views.scores.document_page import answers, document_page, panels
from msabert.pipeline.views.tables import Table, row
from msabert.settings.operating import ServeSettings
from msabert.settings.resolve import validate
from msabert.settings.search import LandscapeOptions, SearchOptions
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.index.index import folder_state, read_info
from msabert.storage.labels.labels import labels_state
from msabert.storage.runs.evaluations import list_evaluations
from msabert.storage.runs.runs import run_folders, runs_state
from msabert.web.forms import Form

SEARCH_HITS = 30
CHART_HITS = 5
_NUMBER = re.compile(r"[A-Za-z. ]{0,20}\d[\d,./ -]{4,20}[A-Za-z]?\d?")


class Workbench:
    def __init__(self, settings: ServeSettings) -> None:
        self.dataset, self._settings = Dataset.at(settings.data), settings
        self._ranking: Ranking | None = None
        self._scorers: dict[tuple[str, ...], Scorer] = {}
        self._runs: str | None = None
        self._report: tuple[object, bytes] = None, b""
        self._searcher: Searcher | None = None
        self._opening = threading.Lock()
        self._loaded()

    def warm_up(self) -> None:
        with collected(private=True):
            for step in (self.answers, self.closest):
                with suppress(MsabertError):
                    step(
                        Form(title="A device", abstract="A device with a part.", claims="1. A device.")
                    )

    def _loaded(self, columns: Collection[str] = ()) -> Scorer | None:
        """Runs that are trained or removed meanwhile are taken up."""
        named = self._settings.run
        with self._opening:
            state = runs_state(list(map(Folder, named)) or run_folders(self.dataset.runs))
            if state != self._runs:
                self._ranking = None if named else Ranking(self.dataset)
                self._scorers, self._runs = {}, state
            best = self._ranking.best(columns) if self._ranking else []
            if (runs := (*named, *(str(run.folder) for run in best))) and runs not in self._scorers:
                self._scorers[runs] = Scorer(runs, self._settings.encoder)
            return self._scorers.get(runs)

    def scorer_for(self, columns: Collection[str]) -> Scorer:
        if not (scorer := self._loaded(columns)):
            raise MsabertError(
                "There is no trained model, so nothing can be scored. To get one, run "
                f"`msabert train --data {self.dataset} --task TASK`, and load this page again."
            )
        return scorer

    @property
    def scorer(self) -> Scorer:
        """For a document that has only its text."""
        return self.scorer_for(())

    @property
    def indexed(self) -> bool:
        return self.dataset.exists() and read_info(self.dataset) is not None

    @property
    def searcher(self) -> Searcher:
        """An index that is built or updated meanwhile is taken up."""
        if not self.indexed:
            raise MsabertError(
                "There is no search index, so no patents can be found. To get one, run "
                f"`msabert build-index --data {self.dataset}`, and load this page again."
            )
        with self._opening:
            self._searcher = open_searcher(self.dataset, self._searcher)
            return self._searcher

    def lacking(self, *parts: str) -> list[str]:
        """How to get each of `scorer` and `searcher` that is missing."""
        advice = []
        for part in parts:
            try:
                getattr(self, part)
            except MsabertError as error:
                advice.append(str(error))
        return advice

    @property
    def steps(self) -> dict[str, Callable[[Form], str]]:
        """The parts of a draft's page that can be made, the quickest first."""
        scoring, searching = not self.lacking("scorer"), self.indexed
        steps = [
            (self.answers, scoring),
            (self.closest, searching),
            (self.passages, scoring),
            (self.claims, searching),
            (self.terms, self.dataset.exists()),
        ]
        return {step.__name__: step for step, possible in steps if possible}

    def answers(self, form: Form) -> str:
        with collected() as cautions:
            scorer = self.scorer_for(columns_of(draft := form.draft))
            found = answers(scorer, _scored(scorer, draft))
        return render_part("scores.html", "answers", found, cautions)

    def passages(self, form: Form) -> str:
        scorer = self.scorer_for(columns_of(draft := form.draft))
        return render_part("scores.html", "passages", panels(scorer, _scored(scorer, draft)))

    def closest(self, form: Form) -> str:
        draft = form.draft  # The claims' faults stand with the chart.
        with collected() as cautions:
            found = self._search(SearchOptions(before=form.before or None), [draft])
        return render_part("hits.html", "found", *found, cautions)

    def claims(self, form: Form) -> str:
        options = SearchOptions(before=form.before or None, top=CHART_HITS)
        with collected() as cautions:
            found = self._search(options, [form.draft], charted=True)
        faults = render_part("parts.html", "warnings", [text for text in cautions if "laim" in text])
        return f"<h2>Claim by claim</h2>{faults}" + render_part("hits.html", "charts", *found)

    def terms(self, form: Form) -> str:
        draft, encoder = form.draft, self._settings.meaning_encoder
        with collected() as cautions:
            terms, query = draft_query(self.dataset, form.field, draft, encoder)
        note = "For another search system. Read the query first: an alternative may name another part."
        table = Table(
            "Search terms", ["key term", "alternatives"], [row(*t) for t in terms.items()], note
        )
        return render_part("hits.html", "terms", table, query, cautions)

    def search(self, form: Form) -> dict[str, str]:
        """A patent's number shows that patent, and those closest to it."""
        options, own = validate(SearchOptions, form.limits | {"top": SEARCH_HITS}), None
        with collected() as cautions:
            if self.searcher.holds(number := form.number):
                own = self.searcher.stored(number).patent
                found = self._search(options, ids=[number])
            elif _NUMBER.fullmatch(number) and looks_like_number(number):
                raise MsabertError(f"This folder has no patent {number}. Search with its text instead.")
            else:
                found = self._search(options, [typed_query(form.text, as_claim=False)])
        html = render_part("hits.html", "found", *found, cautions, form.text, own)
        return {"html": html, "title": f"Search: {own.id if own else shorten(form.text, 60)}"}

    def landscape(self, form: Form) -> dict[str, str]:
        options = validate(LandscapeOptions, form.limits | {"top": form.top or None})
        seeds: list[Seed] = [*_typed_list(form.seeds), *(document.draft for document in form.documents)]
        with collected() as cautions:
            found = map_field(searcher := self.searcher, seeds, _typed_list(form.exclude), options)
        synthetic = self.dataset.info().synthetic
        view = LandscapeView(found, SearchView(searcher.info.patents, synthetic, live=True))
        html = b"".join(render("field.html", True, view=view, cautions=cautions)).decode()
        return {"html": html, "title": view.title}

    def patent_page(self, id: str) -> Iterable[bytes]:
        patent, synthetic = self.searcher.stored(id).patent, self.dataset.info().synthetic
        codes, found = [*map(named_code, patent.cpc[:1]), *patent.cpc[1:]], None
        with suppress(MsabertError):
            found = self._search(SearchOptions(), ids=[id])
        facts = {"codes": codes, "link": patent_link(patent.id, synthetic), "synthetic": synthetic}
        return render("patent.html", True, patent=patent, found=found, **facts)

    def report_page(self) -> Iterable[bytes]:
        """Built again only when something that it shows has changed."""
        dataset = self.dataset.require()
        runs = runs_state(run_folders(dataset.runs))
        state = runs, folder_state(dataset), labels_state(dataset), repr(list_evaluations(dataset))
        if state != self._report[0]:
            self._report = state, b"".join(render("report.html", True, report=gather_report(dataset)))
        return [self._report[1]]

    def _search(
        self,
        options: SearchOptions,
        documents: Iterable[Patent] = (),
        ids: Iterable[str] = (),
        charted: bool = False,
    ) -> tuple[Result, SearchView]:
        search, searcher = Search(options, charted), self.searcher
        [result] = search.results(searcher, documents, ids)
        synthetic = self.dataset.info().synthetic
        return result, SearchView(searcher.info.patents, synthetic, live=True)


def explanation_page(scorer: Scorer, patent: Patent) -> Iterable[bytes]:
    with collected() as cautions:
        return document_page(scorer, _scored(scorer, patent), cautions, live=True)


def _scored(scorer: Scorer, patent: Patent) -> Scored:
    [scored] = scorer.score([patent])
    if isinstance(skipped := scored.documents[0], Skipped):
        raise MsabertError(f"This cannot be scored: {reason(skipped)}.")
    return scored


def _typed_list(text: str) -> list[str]:
    if not text.strip():
        return []
    with peek_table(io.BytesIO(text.encode(errors="replace")), "The list", None) as table:
        return [entry for _, entry in list_entries(table) if entry]
