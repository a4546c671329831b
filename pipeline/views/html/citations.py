"""A patent's citations, as the tables of a page."""

from msabert.pipeline.search.citations import Citations
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.tables import Table, row

SHOWN = 200


def citation_note(citations: Citations) -> str:
    until = f" until {citations.until}" if citations.until else ""
    return (
        "Only citations between patents of this folder count. They come from PatentsView's tables of "
        f"what US grants cited{until}."
    )


def citation_tables(searcher: Searcher, id: str, view: SearchView) -> tuple[list[Table], str]:
    """What it cites and what cites it, and their note. None without the USPTO's table."""
    if not (citations := Citations.of(searcher)):
        return [], ""
    tables = []
    for title, hits in (("It cites", citations.cites(id)), ("It is cited by", citations.cited_by(id))):
        rows = [
            row(*view.named(hit), str(hit.published or ""), "; ".join(hit.owners))
            for hit in hits[:SHOWN]
        ]
        count = f"{len(hits):,}" if hits else "none"
        note = f"These are the {SHOWN} latest." if len(hits) > SHOWN else ""
        headings = ["id", "title", "published", "owners"]
        tables.append(Table(f"{title} {count} of the folder's patents", headings, rows, note))
    return tables, citation_note(citations)
