"""Search, landscapes and novelty, and a week's patents that are close to a watched file's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import pyarrow as pa

from msabert.notices import MsabertError, Remedy, say
from msabert.patent.amendments import Charted
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.landscape.landscape import Landscape, map_field
from msabert.pipeline.search.landscape.seeds import Seed, Seeds, name_of, read_seeds, seeds_in_files
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.queries import typed_query
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.search.session import CAVEAT, Result, Search
from msabert.pipeline.sources.files import file_name, stem
from msabert.pipeline.views.hits import PASSAGE, result_table
from msabert.pipeline.views.tables import inert_markdown, markdown_table
from msabert.settings.search import LandscapeOptions, SearchOptions
from msabert.storage.patents.weekly import write_week_watch

SHOWN = 50


def search(
    loaded: Loaded,
    options: SearchOptions,
    documents: Iterable[Patent | Skipped] | None = None,
    text: str | None = None,
    ids: Sequence[str] = (),
    charted: bool = False,
    earlier: Sequence[Charted] = (),
) -> Iterator[Result]:
    """A result for each query, as it is found. `charted` adds claim charts to any search."""
    if (documents is not None) + (text is not None) + bool(ids) != 1:
        raise MsabertError("Give one kind of query.", Remedy("That is documents, {text} or {patent}."))
    session = Search(options, charted, earlier)
    queries = documents or () if text is None else [typed_query(text, options.by_claim)]
    yield from session.results(loaded.searcher, queries, ids)
    if options.by_claim:
        say(CAVEAT)


def landscape(
    loaded: Loaded, options: LandscapeOptions, seeds: Seeds, exclude: Seeds = ()
) -> Landscape:
    searcher = loaded.searcher
    found = map_field(searcher, read_seeds(searcher, seeds), read_seeds(searcher, exclude), options)
    asked = "The column `ask` numbers the patents to mark next." if found.asked else ""
    say(" ".join([*found.sentences(), found.advice, asked]).strip())
    return found


def novelty(loaded: Loaded, min_pool: int) -> pa.Table:
    return novelty_table(loaded.searcher.index, min_pool)


def watch_week(searcher: Searcher, path: str, name: str, day: date) -> str:
    """Write the week's table, and return its best rows as Markdown."""
    table = close_in_week(searcher, seeds_in_files(searcher, [path], {}), day)
    written = write_week_watch(searcher.dataset, day, name, table)
    say(f"{len(table):,} patents of {day} are close to {file_name(path)}: {written}")
    columns = ["id", "title", "owners", "score"]
    rows = [list(row.values()) for row in table.select(columns).slice(0, SHOWN).to_pylist()]
    return "\n\n".join(
        [
            f"{len(table):,} patents of {day} are close to {inert_markdown(file_name(path))}."
            + (" They are synthetic." if searcher.dataset.info().synthetic else "")
            + (f" These are the first {SHOWN}." if len(table) > SHOWN else ""),
            markdown_table(columns, rows),
            f"The table: {inert_markdown(written)}",
        ]
    )


def watch_names(paths: Sequence[str]) -> dict[str, str]:
    """A name for each file's tables. Files whose names are alike get a number."""
    stems = [re.sub("[^a-z0-9]+", "-", stem(path).lower())[:50].strip("-") or "watch" for path in paths]
    return {
        path: name + (f"-{n + 1}" if name in stems[:n] else "")
        for n, (path, name) in enumerate(zip(paths, stems, strict=True))
    }


def close_in_week(searcher: Searcher, seeds: Sequence[Seed], day: date) -> pa.Table:
    """For one document, the ten closest. For several, those above their landscape's cut."""
    week = {"after": str(day), "before": str(day + timedelta(1))}
    if len(seeds) > 1:
        found = map_field(searcher, seeds, [], LandscapeOptions.model_validate(week))
        return found.without_seeds().table().drop_columns(["seed", "ask"])
    documents = [seed for seed in seeds if not isinstance(seed, str)]
    ids = [] if documents else list(map(name_of, seeds))
    [result] = Search(SearchOptions.model_validate(week)).results(searcher, documents, ids)
    return result_table(replace(result, novelty=None), False).drop_columns(
        ["before", "prior_art", *PASSAGE, "novelty", "novelty_percentile", "earlier_patents"]
    )
