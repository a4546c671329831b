"""A search's results as a table, and as lines for a terminal."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa

from msabert.pipeline.search import novelty
from msabert.pipeline.search.charts import ClaimChart, Match
from msabert.pipeline.search.landscape.landscape import Landscape
from msabert.pipeline.search.queries import FILED, Limits
from msabert.pipeline.search.searcher import HIT_COLUMNS, Hit, hit_row
from msabert.pipeline.search.session import Result
from msabert.pipeline.views.tables import Cell, Table, row
from msabert.terminal import one_line

PASSAGE = dict.fromkeys(("passage", "passage_in"), pa.string())
_ELEMENT = {
    "element": pa.int64(),
    "element_text": pa.string(),
    **PASSAGE,
    "match": pa.float64(),
    "matches_well": pa.bool_(),
    "missing_words": pa.string(),
}
_QUERY = {"before": pa.string(), "searched": pa.int64(), **novelty.COLUMNS}
WIDTH = 90
SHOWN = (0, 1, 5, 3, 2, 6)
"""A terminal's columns of `hit_table`."""


def result_table(result: Result, by_claim: bool) -> pa.Table:
    """A row for each hit, or with `by_claim` for each claim, hit and element."""
    shared: dict[str, Any] = {
        "query": result.query.id,
        "before": result.limits.before and str(result.limits.before),
        "searched": result.searched,
    }
    if found := result.novelty:
        values = (found.distance, found.percentile, found.earlier)
        shared |= dict(zip(novelty.COLUMNS, values, strict=True))
    if by_claim:
        rows = [line for chart in result.charts for line in _chart_rows(chart)]
        columns = {"claim": pa.int64(), **HIT_COLUMNS, **_ELEMENT}
    else:
        rows = [hit_row(hit, rank) | _passage(hit) for rank, hit in enumerate(result.hits, 1)]
        columns = HIT_COLUMNS
    for line in rows:
        published = line["publication_date"] and date.fromisoformat(line["publication_date"])
        line["prior_art"] = result.limits.standing(published)
    last = dict.fromkeys(("owners", "prior_art"), pa.string()) | PASSAGE
    schema = pa.schema({"query": pa.string(), **columns, **_QUERY, **last})
    return pa.Table.from_pylist([shared | line for line in rows], schema)


def _passage(hit: Hit) -> dict[str, str]:
    return {"passage": hit.passage.text, "passage_in": hit.passage.place} if hit.passage else {}


def judgement(match: Match) -> str:
    """Its value, and what else keeps it from being good."""
    return f"{match.value:.2f}" + (f", lacks {', '.join(match.missing)}" if match.missing else "")


def result_frame(results: Iterable[Result], by_claim: bool) -> pd.DataFrame:
    return pa.concat_tables(result_table(result, by_claim) for result in results).to_pandas()


def dated(hit: Hit, limits: Limits | None) -> str:
    """Its publication date, marked if only its filing makes it earlier."""
    if not limits or limits.standing(hit.published) != FILED:
        return str(hit.published or "")
    return f"{hit.published or ''} ({FILED}: {hit.earliest})".strip()


def hit_table(
    hits: Sequence[Hit],
    limits: Limits | None = None,
    named: Callable[[Hit], Sequence[Cell | str]] | None = None,
) -> Table:
    """`named` gives a page's cells for the id and the title."""
    names = map(named or (lambda hit: (hit.id, short(hit.title))), hits)
    owned = any(hit.owners for hit in hits)
    rows = [
        row(
            rank,
            *name,
            dated(hit, limits),
            hit.cpc,
            hit.score,
            *(["; ".join(hit.owners)] if owned else []),
        )
        for rank, (hit, name) in enumerate(zip(hits, names, strict=True), 1)
    ]
    headings = ["rank", "id", "title", "published", "CPC/IPC", "score", *(["owners"] if owned else [])]
    return Table("Closest patents", headings, rows)


def landscape_lines(found: Landscape) -> Iterator[str]:
    """The listed patents, and then the ones to mark next."""
    if found.hits:
        table = hit_table(found.hits, named=lambda hit: (hit.id, _as_seed(hit, found)))
        yield from table.lines(SHOWN)
    if found.asked:
        yield from ("", "Mark these next, as seeds or as exclusions:")
        table = hit_table(found.asked)
        yield from replace(table, headings=["ask", *table.headings[1:]]).lines(SHOWN)


def _as_seed(hit: Hit, found: Landscape) -> str:
    return short("(seed) " * (hit.id in found.seed_ids) + hit.title)


def result_lines(result: Result, by_claim: bool) -> Iterator[str]:
    query = result.query
    yield one_line(query.id) + (f": {short(query.title)}" if query.title else "")
    yield f"Searched {result.searched:,} patents{result.limits}."
    if result.novelty:
        yield str(result.novelty)
    if not by_claim:
        heading, *lines = hit_table(result.hits, result.limits).lines(SHOWN)
        yield from ("", heading)
        for hit, line in zip(result.hits, lines, strict=True):
            yield line
            if hit.passage:
                yield from _indented(f"{hit.passage.place}: {hit.passage.text}")
    for chart in result.charts if by_claim else ():
        yield from (
            "",
            f"Claim {chart.claim.number}",
            *(() if chart.root else hit_table(chart.hits, result.limits).lines(SHOWN)),
            chart.verdict,
        )
        for number, element in enumerate(chart.elements, 1):
            yield f"  [{number}] {short(element.text)}"
            best = element.ranked[0]
            where = f"{one_line(best.hit.id)}, {best.passage.place} ({judgement(best)})"
            if best.good:
                yield f"      {where}: {short(best.passage.text)}"
            else:
                yield f"      NO GOOD MATCH. The closest is {where}."
            for lead in element.leads:
                yield from _indented(f"Lead: {lead.hit.id} ({judgement(lead)}): {lead.passage.text}")
    yield ""


def _chart_rows(chart: ClaimChart) -> Iterator[dict[str, Any]]:
    """A patent that was found for one element alone has no rank, and no score for the claim."""
    numbered = list(enumerate(chart.elements, 1))
    cells: list[tuple[int | None, int, Any]] = [
        (rank + 1, n, element.matches[rank])
        for rank in range(len(chart.hits))
        for n, element in numbered
    ]
    cells += [(None, n, lead) for n, element in numbered for lead in element.leads]
    for rank, n, match in cells:
        passage = match.passage
        values = (
            n,
            chart.elements[n - 1].text,
            passage.text,
            passage.place,
            match.value,
            match.good,
            " ".join(match.missing),
        )
        found = hit_row(match.hit, rank) | ({} if rank else {"score": None})
        yield {"claim": chart.claim.number, **found, **dict(zip(_ELEMENT, values, strict=True))}


def _indented(text: str) -> list[str]:
    return [f"      {line}" for line in textwrap.wrap(one_line(text), WIDTH)]


def short(text: str, width: int = WIDTH) -> str:
    return one_line(text if len(text) <= width else f"{text[: width - 1]}…")
