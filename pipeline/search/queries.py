"""The documents to search for, and the cut-off of each."""

from dataclasses import dataclass
from datetime import date

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns.values import parse_date
from msabert.storage.patents.patents import Patent

TEXT = "text"
"""The id, and the format, of a query that was typed."""
TEXT_CHARACTERS = 1_000_000
_OWN_DATES = ("priority", "filing", "publication")


@dataclass(frozen=True)
class Before:
    """`--before`: one day for all queries, or which of its own dates each query uses."""

    day: date | None = None
    kind: str | None = None

    @classmethod
    def parse(cls, typed: str | None) -> "Before":
        if typed is None:
            return cls()
        if (word := typed.strip().lower()) in _OWN_DATES:
            return cls(kind=word)
        # A table may count days as a spreadsheet does, but five typed digits are a slip.
        day = None if len(word) == 5 else parse_date(typed, None, "--before")
        if not day:
            raise MsabertError(
                f"--before {typed[:40]} is no date. Write YYYY-MM-DD, priority, filing or publication."
            )
        return cls(day)

    def of(self, patent: Patent) -> date | None:
        if self.kind == "priority":
            return patent.priority_date or patent.filing_date
        return getattr(patent, f"{self.kind}_date") if self.kind else self.day


def typed_query(text: str, as_claim: bool) -> Patent:
    if not any(map(str.isalnum, text)) or len(text) > TEXT_CHARACTERS:
        raise MsabertError(f"--text needs a word, and takes up to {TEXT_CHARACTERS:,} characters.")
    text = text.encode(errors="replace").decode()
    return Patent(TEXT, abstract="" if as_claim else text, claims=text if as_claim else "", format=TEXT)
