"""`msabert search`, `landscape` and `novelty`."""

from collections.abc import Iterable
from itertools import islice

from msabert.notices import MsabertError, Remedy, collected, say
from msabert.patent.record import Document
from msabert.pipeline.actions import search as actions
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.owners import use_aliases
from msabert.pipeline.search.landscape.seeds import SeedFile
from msabert.pipeline.search.session import Result
from msabert.pipeline.sources.read import expand, file_documents
from msabert.pipeline.views.chart_document import chart_document
from msabert.pipeline.views.hits import landscape_lines, result_lines, result_table
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.landscape import LandscapeView
from msabert.pipeline.views.html.pages import render
from msabert.settings.search import LandscapeSettings, NoveltySettings, SearchSettings
from msabert.storage.upkeep.outputs import check_outputs, refuse_input, write_out, write_page

PAGE_QUERIES = 50


def search(settings: SearchSettings) -> None:
    loaded, files = Loaded(settings.data, precision=settings.precision), expand(settings.files)
    check_outputs(settings.out, settings.explain, [*files, settings.aliases], word=True)
    use_aliases(loaded, settings.aliases)
    with collected() as notices:
        documents: Iterable[Document] = file_documents(files, settings.columns)
        if settings.explain:
            documents = list(islice(documents, PAGE_QUERIES + 1))
            if len(settings.patent) + len(documents) > PAGE_QUERIES:
                raise MsabertError(
                    f"A page shows up to {PAGE_QUERIES} queries.", Remedy("For more, use {out}.")
                )
        queries = documents if files else None, settings.text, settings.patent
        results: Iterable[Result] = actions.search(loaded, settings, *queries, bool(settings.explain))
        results = list(results) if settings.explain else results
        if settings.out:
            write_out(settings.out, (result_table(result, settings.by_claim) for result in results))
        else:
            for result in results:
                print(*result_lines(result, settings.by_claim), sep="\n", flush=True)
    if settings.explain and settings.explain.lower().endswith(".docx"):
        write_page(settings.explain, [chart_document(list(results), notices, loaded.synthetic)])
    elif settings.explain:
        view = SearchView(loaded.indexed_patents, loaded.synthetic)
        write_page(
            settings.explain, render("search.html", results=results, view=view, cautions=notices)
        )


def landscape(settings: LandscapeSettings) -> None:
    loaded = Loaded(settings.data, precision=settings.precision)
    check_outputs(
        settings.out,
        settings.explain,
        [*expand([*settings.seeds, *settings.exclude]), settings.aliases],
    )
    use_aliases(loaded, settings.aliases)
    seeds, exclude = (
        [SeedFile(p, settings.columns) for p in paths] for paths in (settings.seeds, settings.exclude)
    )
    with collected() as notices:
        found = actions.landscape(loaded, settings, seeds, exclude)
    if settings.explain:
        view = LandscapeView(found, SearchView(loaded.indexed_patents, loaded.synthetic))
        write_page(settings.explain, render("landscape.html", view=view, cautions=notices))
    if settings.out:
        refuse_input(loaded.dataset, settings.out)
        write_out(settings.out, [found.table()])
    else:
        print(*landscape_lines(found), sep="\n")


def novelty(settings: NoveltySettings) -> None:
    check_outputs(settings.out, None, ())
    refuse_input((loaded := Loaded(settings.data)).dataset.require(), settings.out)
    write_out(settings.out, [table := actions.novelty(loaded, settings.min_pool)])
    say(f"Of {len(table):,} rows, {len(table) - table['novelty'].null_count:,} have a novelty.")
