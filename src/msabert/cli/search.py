"""`msabert search`, `landscape` and `msabert novelty`."""

from collections.abc import Iterable
from itertools import islice

from msabert.notices import MsabertError, collected, say
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.queries import typed_query
from msabert.pipeline.search.session import CAVEAT, Result, Search, open_searcher
from msabert.pipeline.sources.read import expand, file_documents
from msabert.pipeline.views.hits import SHOWN, hit_table, result_lines, result_table
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.pages import render
from msabert.settings.search import LandscapeSettings, NoveltySettings, SearchSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.scores import table_format, write_scores
from msabert.storage.upkeep.outputs import check_outputs, locate, refuse_input, write_page

PAGE_QUERIES = 50


def search(settings: SearchSettings) -> None:
    with collected() as cautions:
        _search(settings, cautions)


def _search(settings: SearchSettings, cautions: list[str]) -> None:
    files, dataset = expand(settings.files), Dataset.at(settings.data)
    check_outputs(settings.out, settings.explain, files)
    session = Search(settings, charted=bool(settings.explain))
    documents: Iterable[Patent | Skipped] = file_documents(files, settings.columns)
    if settings.text is not None:
        documents = [typed_query(settings.text, settings.by_claim)]
    if settings.explain:
        documents = list(islice(documents, PAGE_QUERIES + 1))
        if len(settings.patent) + len(documents) > PAGE_QUERIES:
            raise MsabertError(f"--explain shows up to {PAGE_QUERIES} queries. For more, use --out.")
    searcher = open_searcher(dataset)
    results: Iterable[Result] = session.results(searcher, documents, settings.patent)
    if settings.explain:
        results = list(results)
    if settings.out:
        write_scores(*locate(settings.out), (result_table(r, settings.by_claim) for r in results))
        say(f"Wrote {settings.out}")
    else:
        for result in results:
            print(*result_lines(result, settings.by_claim), sep="\n", flush=True)
    if settings.explain:
        view = SearchView(searcher.info.patents, dataset.info().synthetic)
        write_page(
            settings.explain, render("search.html", results=results, view=view, cautions=cautions)
        )
    if settings.by_claim:
        say(CAVEAT)


def landscape(settings: LandscapeSettings) -> None:
    from msabert.pipeline.search.landscape.landscape import map_field
    from msabert.pipeline.search.landscape.seeds import seeds_in_files
    from msabert.pipeline.views.html.landscape import LandscapeView

    check_outputs(settings.out, settings.explain, expand([*settings.seeds, *settings.exclude]))
    with collected() as cautions:
        searcher = open_searcher(dataset := Dataset.at(settings.data))
        seeds, exclude = (
            seeds_in_files(searcher, paths, settings.columns)
            for paths in (settings.seeds, settings.exclude)
        )
        found = map_field(searcher, seeds, exclude, settings)
    say(" ".join(found.sentences()))
    if settings.out:
        refuse_input(dataset, settings.out)
        write_scores(*locate(settings.out), [found.table()])
        say(f"Wrote {settings.out}")
    elif found.hits:
        print(*hit_table(found.hits).lines(SHOWN), sep="\n")
    if settings.explain:
        view = LandscapeView(found, SearchView(searcher.info.patents, dataset.info().synthetic))
        write_page(settings.explain, render("landscape.html", view=view, cautions=cautions))


def novelty(settings: NoveltySettings) -> None:
    folder, name = locate(settings.out)
    table_format(name)
    refuse_input(dataset := Dataset.at(settings.data).require(), settings.out)
    table = novelty_table(open_searcher(dataset).index, settings.min_pool)
    write_scores(folder, name, [table])
    measured = len(table) - table["novelty"].null_count
    say(f"Wrote {len(table):,} rows to {settings.out}; {measured:,} have a novelty.")
