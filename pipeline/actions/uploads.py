"""What a page's user drops or pastes. It stays in memory."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd

from msabert.notices import MsabertError, collected, tell, warn
from msabert.patent.record import SECTIONS, Document, Patent
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.landscape.seeds import name_of, seeds_in
from msabert.pipeline.sources.drafts.drafts import read_draft, typed_claims
from msabert.pipeline.sources.read import peek_table, read_open_file, table_columns
from msabert.pipeline.sources.tables.lists import list_entries, looks_like_number
from msabert.pipeline.sources.tables.user_tables import frame_documents

_CLAIM = re.compile(
    r"\s*(?:(?:claim )?\d+[.):]|(?:an?|the) .{0,300}?\b(?:compris|consist|wherein))", re.I | re.S
)
_ADDRESS = re.compile(r"(?:https?://)?patents\.google\.com/patent/(\w+)\S*")
_NUMBER = re.compile(r"[A-Za-z. ]{0,20}\d[\d,./ -]{4,20}[A-Za-z]?\d?")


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


def typed_patent(loaded: Loaded, text: str) -> Patent | None:
    """The folder's patent, if the text is its number as people paste one. None for any other text."""
    number = _ADDRESS.sub(r"\1", text.strip()).strip('.,;:()"“” ')
    if loaded.searcher.holds(number):
        return loaded.searcher.stored(number).patent
    if _NUMBER.fullmatch(number) and looks_like_number(number):
        raise MsabertError(f"This folder has no patent {number}. Search with its text instead.")
    return None


def typed_list(text: str) -> list[str]:
    if not text.strip():
        return []
    with peek_table(io.BytesIO(text.encode(errors="replace")), "The list", None) as table:
        return [entry for _, entry in list_entries(table) if entry]


def dropped_seeds(loaded: Loaded, name: str, content: bytes) -> tuple[list[str], list[Patent]]:
    """The ids in a file, and whole those of its documents that the folder lacks."""
    seeds = seeds_in(loaded.searcher, io.BytesIO(content), name, {})
    known = loaded.searcher.places(list(map(name_of, seeds))) >= 0
    own = [
        s for s, is_known in zip(seeds, known, strict=True) if isinstance(s, Patent) and not is_known
    ]
    absent = {patent.id for patent in own}
    return [id for id in map(name_of, seeds) if id not in absent], own
