"""`msabert search` and `msabert novelty`."""

import os
from collections.abc import Iterable, Iterator, Sequence

from msabert.errors import MsabertError
from msabert.notices import say
from msabert.pipeline.documents.read import expand
from msabert.pipeline.html.pages import render
from msabert.pipeline.search.charts import WELL
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.queries import file_queries, typed_query
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.search.session import CAVEAT, Result, Search, checked_info
from msabert.pipeline.search.tables import result_lines, result_table
from msabert.settings.search import NoveltySettings, SearchSettings
from msabert.storage.dataset import Dataset
from msabert.storage.index_table import IndexReader
from msabert.storage.scores import locate, table_format, write_scores

PAGE_QUERIES = 50


def search(settings: SearchSettings) -> None:
    files, dataset = expand(settings.files), Dataset.at(settings.data)
    _check_outputs(settings, files)
    session = Search(settings, charted=bool(settings.explain))
    typed = [] if settings.text is None else [typed_query(settings.text, settings.by_claim)]
    if settings.explain:
        _check_page_size(len(settings.patent), file_queries(files))
    searcher = Searcher(dataset, checked_info(dataset))
    results: Iterable[Result] = session.results(searcher, typed or file_queries(files), settings.patent)
    if settings.explain:
        results = list(results)
    if settings.out:
        write_scores(*locate(settings.out), (result_table(r, settings.by_claim) for r in results))
        say(f"Wrote {settings.out}")
    else:
        for result in results:
            print(*result_lines(result, settings.by_claim), sep="\n", flush=True)
    if settings.explain:
        page = render(
            "search.html",
            results=results,
            patents=searcher.info.patents,
            fields=session.fields,
            synthetic=dataset.info().synthetic,
            well=WELL,
        )
        folder, name = locate(settings.explain)
        with folder.writing(name) as file:
            file.writelines(page)
        say(f"Wrote {settings.explain}")
    if settings.by_claim:
        say(CAVEAT)


def novelty(settings: NoveltySettings) -> None:
    folder, name = locate(settings.out)
    table_format(name)
    dataset = Dataset.at(settings.data)
    table = novelty_table(IndexReader(dataset, checked_info(dataset)), settings.min_pool)
    write_scores(folder, name, [table])
    measured = len(table) - table["novelty"].null_count
    say(f"Wrote {len(table):,} rows to {settings.out}; {measured:,} have a novelty.")


def _check_outputs(settings: SearchSettings, files: Sequence[str]) -> None:
    if settings.out:
        table_format(locate(settings.out)[1])
    if settings.explain and not locate(settings.explain)[1].lower().endswith((".html", ".htm")):
        raise MsabertError(f"--explain {settings.explain} names the page to write. End it in .html.")
    inputs = set(map(os.path.realpath, files))
    for output in filter(None, (settings.out, settings.explain)):
        if os.path.realpath(output) in inputs:
            raise MsabertError(f"{output} is also an input, and would be lost. Write to another file.")


def _check_page_size(stored: int, documents: Iterator[object]) -> None:
    if stored + sum(1 for _ in zip(range(PAGE_QUERIES + 1), documents, strict=False)) > PAGE_QUERIES:
        raise MsabertError(f"--explain shows up to {PAGE_QUERIES} queries. For more, use --out.")
