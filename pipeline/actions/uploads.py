"""What a page's user drops or pastes. It stays in memory."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd

from msabert.notices import MsabertError, collected, tell, warn
from msabert.patent.numbers import application_number, is_number
from msabert.patent.record import SECTIONS, Document, Patent
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.landscape.seeds import MOST_SEEDS, name_of, seeds_in
from msabert.pipeline.sources.drafts.drafts import read_draft, typed_claims
from msabert.pipeline.sources.read import peek_table, read_open_file, table_columns
from msabert.pipeline.sources.tables.columns import listing
from msabert.pipeline.sources.tables.lists import list_entries, looks_like_number, on_line
from msabert.pipeline.sources.tables.user_tables import frame_documents

_CLAIM = re.compile(
    r"\s*(?:(?:claim )?\d+[.):]|(?:an?|the) .{0,300}?\b(?:compris|consist|wherein))", re.I | re.S
)
MOST_TYPED_PATENTS = 10


def lone_document(name: str, content: bytes) -> Patent | None:
    """None for a table, or a file of several documents."""
    if table_columns(io.BytesIO(content), name, None):
        return None
    if not (first := list(islice(read_open_file(io.BytesIO(content), name), 2))):
        raise MsabertError(f"There are no documents in {name}.")
    return first[0] if len(first) == 1 and isinstance(first[0], Patent) else None


def record_documents(records: list[dict[str, Any]]) -> Iterator[Document]:
    return frame_documents(pd.DataFrame(records, dtype=object))


def typed_draft(id: str, sections: dict[str, str], **facts: Any) -> Patent:
    texts = {name: sections.get(name, "").strip() for name in SECTIONS}
    if not any(texts.values()):
        raise MsabertError("The draft is empty. Fill at least one section.")
    claims = typed_claims(texts["claims"], "The claims") if texts["claims"] else ""
    facts |= texts | {"claims": claims}
    return Patent(id, **facts)


def pasted_draft(text: str) -> Patent:
    """Text without headings is a claim if it reads like one, and else an abstract."""
    name, draft = "The pasted text", None
    with collected() as notices, suppress(MsabertError):
        draft = read_draft(io.BytesIO(text.encode(errors="replace")), name, "markdown")
    if draft and any(draft.sections[1:3]):
        for notice in notices:
            tell(notice)
        return draft
    section = "claims" if _CLAIM.match(text) else "abstract"
    warn(f"{name} has no heading Abstract or Claims, so all of it was taken as the {section}.")
    return typed_draft("draft", {section: text})


def typed_patents(loaded: Loaded, text: str) -> list[Patent]:
    """The folder's patents, if the text is a list of their numbers. Empty for any other text."""
    searcher, whole = loaded.searcher, text.strip().strip('.,;:()"“” ')
    if searcher.holds(whole):
        return [searcher.stored(whole).patent]
    lines = [on_line(line.strip()) for line in text.splitlines() if line.strip()]
    entries = list(dict.fromkeys(entry for listed, _ in lines for entry in listed))
    if not entries:
        return []
    held = [entry for entry, place in zip(entries, searcher.places(entries), strict=True) if place >= 0]
    others = [piece for _, rest in lines for piece in rest] + [e for e in entries if e not in held]
    numbers = [entry for entry in entries if is_number(entry) or application_number(entry)]
    if any(re.search(r"[^\W\d]{4}", piece) and not looks_like_number(piece) for piece in others):
        if named := listing(entry for entry in held if entry in numbers):
            warn(f"The text was searched as words. To see {named}, give only the number.")
        return []
    if not held and (numbers or (whole.replace(",", "").isdigit() and looks_like_number(whole))):
        raise MsabertError(
            f"This folder has no patent {listing(others)}. Search with its text instead."
        )
    if held and others:
        warn(f"This folder has no patent {listing(others)}.")
    if len(held) > MOST_TYPED_PATENTS:
        raise MsabertError(
            f"Search takes up to {MOST_TYPED_PATENTS} numbers. For more, draw a landscape."
        )
    return list({(patent := searcher.stored(id).patent).id: patent for id in held}.values())


def typed_list(loaded: Loaded, text: str) -> list[str]:
    """The entries, and those that the folder holds by their ids."""
    if not text.strip():
        return []
    with peek_table(io.BytesIO(text.encode(errors="replace")), "The list", None) as table:
        entries = [entry for _, entry in list_entries(table) if entry]
    if len(entries) > MOST_SEEDS:
        return entries
    places = loaded.searcher.places(entries)
    ids = iter(loaded.searcher.index.take(places[places >= 0])["id"].to_pylist())
    return [next(ids) if place >= 0 else entry for entry, place in zip(entries, places, strict=True)]


def dropped_seeds(loaded: Loaded, name: str, content: bytes) -> tuple[list[str], list[Patent]]:
    """The ids in a file, and whole those of its documents that the folder lacks."""
    seeds = seeds_in(loaded.searcher, io.BytesIO(content), name, {})
    known = loaded.searcher.places(list(map(name_of, seeds))) >= 0
    own = [
        s for s, is_known in zip(seeds, known, strict=True) if isinstance(s, Patent) and not is_known
    ]
    absent = {patent.id for patent in own}
    return [id for id in map(name_of, seeds) if id not in absent], own
