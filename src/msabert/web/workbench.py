"""The encoder, runs and index that stay loaded, and what they say of a draft or a query."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from pydantic import BaseModel, Field

from msabert.errors import MsabertError
from msabert.notices import collected
from msabert.pipeline.formats.numbers import patent_id
from msabert.pipeline.html.hits import SearchView
from msabert.pipeline.html.names import named_code, patent_link
from msabert.pipeline.html.pages import render, render_part
from msabert.pipeline.lexicon import fields
from msabert.pipeline.lexicon.synonyms.keywords import draft_query
from msabert.pipeline.metrics.figures import selection_score
from msabert.pipeline.scoring.scorer import Scored, Scorer
from msabert.pipeline.scoring.table import reason
from msabert.pipeline.scoring.views.document_page import answers, document_page, panels
from msabert.pipeline.search.queries import TEXT_CHARACTERS, typed_query
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.search.session import Result, Search, checked_info
from msabert.pipeline.tables import Table, row
from msabert.pipeline.training.data.problem import current_data
from msabert.settings.operating import ServeSettings
from msabert.settings.search import SearchOptions
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import read_info
from msabert.storage.patents.patents import SECTIONS, Patent, Skipped
from msabert.storage.runs.runs import Run, list_runs

SEARCH_HITS = 30
CHART_HITS = 5


class Form(BaseModel):
    """What the forms send: a draft's sections or a query's text, and the filters."""

    title: str = Field(default="", max_length=TEXT_CHARACTERS)
    abstract: str = Field(default="", max_length=TEXT_CHARACTERS)
    claims: str = Field(default="", max_length=TEXT_CHARACTERS)
    description: str = Field(default="", max_length=5 * TEXT_CHARACTERS)
    text: str = ""
    cpc: str = ""
    before: str = ""

    @property
    def field(self) -> fields.Field:
        return fields.Field.parse(self.cpc) if self.cpc.strip() else fields.Field()

    @property
    def draft(self) -> Patent:
        title, abstract, claims, description = (getattr(self, name).strip() for name in SECTIONS)
        if not (title or abstract or claims or description):
            raise MsabertError("The draft is empty. Fill at least one section.")
        codes = (self.field.code,) if len(self.field.code) >= 4 else ()
        return Patent("draft", None, None, title, abstract, claims, description, cpc=codes)


class Workbench:
    def __init__(self, settings: ServeSettings) -> None:
        self.dataset, self._settings = Dataset.at(settings.data), settings
        runs = settings.run or [str(run.folder) for run in _best_runs(self.dataset.require())]
        self._scorer = Scorer(runs, settings.encoder) if runs else None
        self._searcher: Searcher | None = None
        self._opening = threading.Lock()

    def warm_up(self) -> None:
        with collected(private=True):
            for step in (self.answers, self.closest):
                with suppress(MsabertError):
                    step(
                        Form(title="A device", abstract="A device with a part.", claims="1. A device.")
                    )

    @property
    def scorer(self) -> Scorer:
        if not self._scorer:
            raise MsabertError(
                "There is no trained model, so nothing can be scored. To get one, run "
                f"`msabert train --data {self.dataset} --task TASK`, and start `msabert serve` again."
            )
        return self._scorer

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
        info = checked_info(self.dataset)
        with self._opening:
            if not self._searcher or self._searcher.info.files != info.files:
                self._searcher = Searcher(self.dataset, info)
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
        scoring, searching = bool(self._scorer), self.indexed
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
            scored = self._scored(form.draft)
        return render_part("scores.html", "answers", answers(self.scorer, scored), cautions)

    def passages(self, form: Form) -> str:
        return render_part("scores.html", "passages", panels(self.scorer, self._scored(form.draft)))

    def closest(self, form: Form) -> str:
        with collected() as cautions:
            found = self._search(SearchOptions(before=form.before or None), [form.draft])
        return render_part("hits.html", "found", *found, cautions)

    def claims(self, form: Form) -> str:
        options = SearchOptions(before=form.before or None, top=CHART_HITS)
        found = self._search(options, [form.draft], charted=True)
        return "<h2>Claim by claim</h2>" + render_part("hits.html", "charts", *found)

    def terms(self, form: Form) -> str:
        terms, query = draft_query(self.dataset, form.field, form.draft, self._settings.meaning_encoder)
        note = "For another search system. Read the query first: an alternative may name another part."
        table = Table(
            "Search terms", ["key term", "alternatives"], [row(*t) for t in terms.items()], note
        )
        return render_part("hits.html", "terms", table, query)

    def search(self, form: Form) -> str:
        """Text that is a patent's id searches for that patent."""
        codes = [form.cpc] if form.cpc.strip() else []
        options = SearchOptions(before=form.before or None, cpc=codes, top=SEARCH_HITS)
        with collected() as cautions:
            if self.searcher.holds(form.text) or patent_id(form.text.strip()):
                found = self._search(options, ids=[form.text])
            else:
                found = self._search(options, [typed_query(form.text, as_claim=False)])
        return render_part("hits.html", "found", *found, cautions)

    def patent_page(self, id: str) -> Iterable[bytes]:
        patent, synthetic = self.searcher.stored(id).patent, self.dataset.info().synthetic
        codes = [*map(named_code, patent.cpc[:1]), *patent.cpc[1:]]
        link = patent_link(patent.id, synthetic)
        return render("patent.html", True, patent=patent, codes=codes, link=link, synthetic=synthetic)

    def explanation_page(self, patent: Patent) -> Iterable[bytes]:
        with collected() as cautions:
            return document_page(self.scorer, self._scored(patent), cautions, live=True)

    def _scored(self, patent: Patent) -> Scored:
        [scored] = self.scorer.score([patent])
        if isinstance(skipped := scored.documents[0], Skipped):
            raise MsabertError(f"This cannot be scored: {reason(skipped)}.")
        return scored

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
        return result, SearchView(searcher.info.patents, synthetic, search.fields, live=True)


def _best_runs(dataset: Dataset) -> list[Run]:
    """For each task, the best on validation among runs that can be compared.

    Those are the runs of today's data, or else of the most data. A draft has no controls, so of
    these the runs with the fewest count. Of equals, the one that was refitted on all labels wins.
    """
    runs = list_runs(dataset)
    current = current_data(dataset, (run.config.task for run in runs))

    def rank(run: Run) -> tuple[object, ...]:
        config, controls = run.config, [control.name for control in run.config.controls]
        data = config.data == current.get(config.task), run.metrics.train_patents, config.data
        score = selection_score(config.target, run.metrics.validation)
        return *data, -len(controls), controls, score, config.refit

    best = {run.config.task: run for run in sorted(runs, key=rank)}
    return [best[task] for task in sorted(best, key=lambda task: (task.startswith("cpc-"), task))]
