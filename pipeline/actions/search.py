"""Search, landscapes and novelty."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from msabert.notices import MsabertError, Remedy, say
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.landscape.landscape import Landscape, map_field
from msabert.pipeline.search.landscape.seeds import Seeds, read_seeds
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.queries import typed_query
from msabert.pipeline.search.session import CAVEAT, Result, Search
from msabert.settings.search import LandscapeOptions, SearchOptions


def search(
    loaded: Loaded,
    options: SearchOptions,
    documents: Iterable[Patent | Skipped] | None = None,
    text: str | None = None,
    ids: Sequence[str] = (),
    charted: bool = False,
) -> Iterator[Result]:
    """A result for each query, as it is found. `charted` adds claim charts to any search."""
    if (documents is not None) + (text is not None) + bool(ids) != 1:
        raise MsabertError("Give one kind of query.", Remedy("That is documents, {text} or {patent}."))
    session = Search(options, charted)
    queries = documents or () if text is None else [typed_query(text, options.by_claim)]
    yield from session.results(loaded.searcher, queries, ids)
    if options.by_claim:
        say(CAVEAT)


def landscape(
    loaded: Loaded, options: LandscapeOptions, seeds: Seeds, exclude: Seeds = ()
) -> Landscape:
    searcher = loaded.searcher
    found = map_field(searcher, read_seeds(searcher, seeds), read_seeds(searcher, exclude), options)
    say(" ".join(found.sentences()))
    return found


def novelty(loaded: Loaded, min_pool: int) -> pa.Table:
    return novelty_table(loaded.searcher.index, min_pool)
