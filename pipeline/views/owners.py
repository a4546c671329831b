"""Owners, one's competitors and a comparison of two, as tables for a terminal or a page."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

import numpy as np
import pyarrow as pa

from msabert.pipeline.search.owners.comparison import BOTH, LOPSIDED, Comparison
from msabert.pipeline.search.searcher import Hit
from msabert.pipeline.views.hits import short
from msabert.pipeline.views.tables import Cell, Row, Table, cell, row
from msabert.pipeline.views.years import Dating
from msabert.storage.index.table import NO_DAY

SHOWN = 25
"""Owners in a terminal."""


def owner_lines(owners: pa.Table) -> Iterator[str]:
    shown = owners.slice(0, SHOWN).select([n for n in owners.column_names if n != "spellings"])
    yield from Table("", shown.column_names, [row(*r.values()) for r in shown.to_pylist()]).lines()


def comparison_lines(found: Comparison) -> Iterator[str]:
    pairs = pair_table(found, lambda hit: (f"{hit.id} {short(hit.title, 36)}",))
    for table in (*topic_tables(found), year_table(found), pairs):
        yield from ("", table.title, *(table.lines() if table.rows else [table.note]))


def topic_tables(found: Comparison) -> list[Table]:
    """The shared topics, and a table for each other kind that there is."""
    sizes = list(map(len, found.rows))
    most = max(n / size for share in found.shares for n, size in zip(share.counts, sizes, strict=True))
    rows: dict[str, list[Row]] = {BOTH: []}
    for share in found.shares:
        counts = (cell(n, n / size / most) for n, size in zip(share.counts, sizes, strict=True))
        topic = Cell(found.topics.names[share.topic], filters="topic")
        rows.setdefault(share.held, []).append(row(topic, *counts))
    note = (
        "Topics are groups of these two owners' patents, named by words of the titles. One is mostly "
        f"an owner's if it takes at least {LOPSIDED} times as large a share of that portfolio."
    )
    notes = {BOTH: note if rows[BOTH] else f"There is none. {note}"}
    return [
        Table(f"Topics held {held}", ["topic", *found.names], own, notes.get(held, ""))
        for held, own in rows.items()
    ]


def year_table(found: Comparison) -> Table:
    """Of all their patents."""
    portfolios = found.portfolios
    places = list(map(portfolios.places, found.owners))
    both, published = np.concatenate(places), portfolios.searcher.index.facts.published
    dating = Dating(*(int((days[both] < NO_DAY).sum()) for days in (portfolios.filed, published)))
    days = [(portfolios.filed if dating.by_filing else published)[own] for own in places]
    years = [_years(own[own < NO_DAY]) for own in days]
    if not len(dated := np.concatenate(years)):
        return Table(dating.title, [], [], dating.note(len(both)))
    counts = np.array([np.bincount(own - dated.min(), minlength=np.ptp(dated) + 1) for own in years])
    rows = [
        row(str(year), *(cell(count, count / counts.max()) for count in own))
        for year, own in enumerate(counts.T.tolist(), dated.min())
    ]
    return Table(dating.title, ["year", *found.names], rows, dating.note(len(both)), fill="bar")


def pair_table(found: Comparison, named: Callable[[Hit], Sequence[Cell | str]]) -> Table:
    rows = [row(value, *named(first), *named(second)) for first, second, value in found.pairs]
    note = (
        "Here similarity compares two patents' text and codes, from about 0 to 1. No patent is in two "
        "pairs. A close pair is something to read, and no sign of infringement."
    )
    titled = bool(rows) and len(rows[0].cells) > 3
    headings = [text for name in found.names for text in ([name, "title"] if titled else [name])]
    return Table(
        "The closest pairs", ["similarity", *headings], rows, note if rows else "There is none."
    )


def _years(days: np.ndarray) -> np.ndarray:
    return (days - date(1970, 1, 1).toordinal()).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
