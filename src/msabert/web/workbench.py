"""The parts of the pages: what the loaded runs and index say of a draft or a query."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from textwrap import shorten
from typing import Any

from msabert.notices import MsabertError, Notice, collected
from msabert.patent.amendments import marked_claims
from msabert.patent.record import Patent
from msabert.pipeline.actions import uploads
from msabert.pipeline.actions.lexicon import keywords
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.owners import owners
from msabert.pipeline.actions.score import only_scored, score
from msabert.pipeline.actions.search import landscape, search
from msabert.pipeline.views.chart_document import chart_document
from msabert.pipeline.views.html.citations import citation_tables
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.landscape import LandscapeView
from msabert.pipeline.views.html.listing import named_code, patent_link
from msabert.pipeline.views.html.owners import OwnersView
from msabert.pipeline.views.html.pages import render, render_part
from msabert.pipeline.views.report.build import gather_report, report_state
from msabert.pipeline.views.scores.document_page import answers, panels
from msabert.pipeline.views.tables import Table, row
from msabert.settings.operating import ServeSettings
from msabert.settings.resolve import validate
from msabert.settings.search import FilterOptions, LandscapeOptions, SearchOptions
from msabert.web.forms import Form

SEARCH_HITS = 30
CHART_HITS = 5


class Workbench:
    def __init__(self, settings: ServeSettings) -> None:
        self._settings = settings
        self.loaded = Loaded(settings.data, settings.run, settings.encoder, settings.precision)
        self._report: tuple[object, bytes] = None, b""
        if settings.run:
            self.loaded.scorer()

    def warm_up(self) -> None:
        with collected(private=True):
            for step in (self.answers, self.closest):
                with suppress(MsabertError):
                    step(
                        Form(title="A device", abstract="A device with a part.", claims="1. A device.")
                    )

    def lacking(self, *parts: str) -> list[Notice]:
        """How to get each of `runs` and `index` that is missing."""
        advice, loaded = [], self.loaded
        for part in parts:
            try:
                loaded.require_runs() if part == "runs" else loaded.indexed_patents
            except MsabertError as error:
                advice.append(error.notice)
        return advice

    @property
    def steps(self) -> dict[str, Callable[[Form], str]]:
        """The parts of a draft's page that can be made, in their order on it."""
        scoring, searching = not self.lacking("runs"), self.loaded.indexed
        steps = [
            (self.answers, scoring),
            (self.closest, searching),
            (self.claims, searching),
            (self.amended, True),
            (self.passages, scoring),
            (self.terms, self.loaded.dataset.exists()),
        ]
        return {step.__name__: step for step, possible in steps if possible}

    def answers(self, form: Form) -> str:
        with collected() as notices:
            found = answers(*self._scored(form.draft))
        return render_part("scores.html", "answers", found, notices)

    def passages(self, form: Form) -> str:
        return render_part("scores.html", "passages", panels(*self._scored(form.draft)))

    def closest(self, form: Form) -> str:
        with collected() as notices:
            [found] = search(self.loaded, SearchOptions(before=form.before or None), [form.draft])
        notices = [n for n in notices if n.topic != "claims"]  # Those stand with the chart.
        return render_part("hits.html", "found", found, self._view, notices)

    def claims(self, form: Form) -> str:
        found, notices = self._charted(form)
        view, faults = (
            replace(self._view, earlier=form.earlier),
            [n for n in notices if n.topic == "claims"],
        )
        return render_part("hits.html", "claims", found, view, faults)

    def chart_document(self, form: Form) -> bytes:
        found, notices = self._charted(form)
        return chart_document([found], notices, self.loaded.synthetic)

    def _charted(self, form: Form) -> tuple[Any, list[Notice]]:
        options = SearchOptions(before=form.before or None, top=CHART_HITS)
        with collected() as notices:
            [found] = search(
                self.loaded, options, [form.draft], charted=True, earlier=form.earlier or ()
            )
        return found, notices

    def amended(self, form: Form) -> str:
        """Empty while the claims are the first ones."""
        marked = marked_claims(form.first, form.claims) if form.first else []
        changed = any(kind != "same" for pieces in marked for kind, _ in pieces)
        return render_part("hits.html", "amended", form.first, marked) if changed else ""

    def terms(self, form: Form) -> str:
        draft = form.draft
        with collected() as notices:
            terms, query = keywords(self._settings.data, form.field, draft, self._settings)
        note = "For another search system. Read the query first: an alternative may name another part."
        table = Table(
            "Search terms", ["key term", "alternatives"], [row(*t) for t in terms.items()], note
        )
        return render_part("hits.html", "terms", table, query, notices)

    def search(self, form: Form) -> dict[str, str]:
        """Patents' numbers show each of these patents, and those closest to it."""
        options = validate(SearchOptions, form.limits | {"top": SEARCH_HITS})
        with collected() as cautions:
            patents = uploads.typed_patents(self.loaded, form.text)
        html = ""
        for own in patents or (None,):
            with collected() as notices:
                [found] = search(
                    self.loaded, options, None, None if own else form.text, [own.id] if own else []
                )
            told = notices if html else cautions + notices
            html += render_part("hits.html", "found", found, self._view, told, form.text, own)
        asked = ", ".join(patent.id for patent in patents) or form.text
        return {"html": html, "title": f"Search: {shorten(asked, 60)}"}

    def landscape(self, form: Form) -> dict[str, Any]:
        """`lists` has the numbers as the page's marks spell them."""
        options = validate(LandscapeOptions, form.limits | {"top": form.top or None})
        with collected() as notices:
            ins, outs = (uploads.typed_list(self.loaded, text) for text in (form.seeds, form.exclude))
            found = landscape(self.loaded, options, [*ins, *(d.draft for d in form.documents)], outs)
        view = LandscapeView(replace(found, earlier_topics=form.topics), self._view)
        html = b"".join(render("field.html", True, view=view, cautions=notices)).decode()
        return {"html": html, "title": view.title, "lists": {"seeds": ins, "exclude": outs}}

    def owners(self, form: Form) -> dict[str, str]:
        with collected() as notices:
            found = owners(self.loaded, validate(FilterOptions, form.limits))
        limits = form.model_dump(include={"cpc", "before", "after"}, exclude_defaults=True)
        view = OwnersView(found, SearchView(0, self.loaded.synthetic, live=True), limits)
        html = b"".join(render("holdings.html", True, view=view, cautions=notices)).decode()
        return {"html": html, "title": view.title}

    def patent_page(self, id: str) -> Iterable[bytes]:
        patent, synthetic = self.loaded.searcher.stored(id).patent, self.loaded.synthetic
        codes, found = [*map(named_code, patent.cpc[:1]), *patent.cpc[1:]], None
        with suppress(MsabertError):
            found = (*search(self.loaded, SearchOptions(), ids=[id]), self._view)
        facts = {"codes": codes, "link": patent_link(patent.id, synthetic), "synthetic": synthetic}
        cited = citation_tables(self.loaded.searcher, patent.id, self._view)
        return render("patent.html", True, patent=patent, found=found, citations=cited, **facts)

    def report_page(self) -> Iterable[bytes]:
        """Built again only when something that it shows has changed."""
        if (state := report_state(dataset := self.loaded.dataset.require())) != self._report[0]:
            self._report = state, b"".join(render("report.html", True, report=gather_report(dataset)))
        return [self._report[1]]

    @property
    def _view(self) -> SearchView:
        return SearchView(self.loaded.indexed_patents, self.loaded.synthetic, live=True)

    def _scored(self, patent: Patent) -> tuple[Any, Any]:
        scorer, batches = score(self.loaded, [patent])
        return scorer, only_scored(batches)
