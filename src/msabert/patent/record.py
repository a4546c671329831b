"""The patent record, and the note of a document that was left out."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, SkipValidation

from msabert.notices import warn

SECTIONS = ("title", "abstract", "claims", "description")
Sections = tuple[str, str, str, str]
Variant = Literal["granted", "as-filed", "own"]

NAMED = 10


class Formatted(NamedTuple):
    """A spreadsheet's number or date, and how it is shown, as in `$#,##0`."""

    value: object
    format: str


class WrittenRow(NamedTuple):
    headings: Sequence[str] = ()
    values: Sequence[object] = ()
    """There may be fewer or more of them than headings."""
    typed: bool = True
    """False for CSV and its kin, where nothing tells a number from a text."""


@dataclass(frozen=True, slots=True)
class Patent:
    """One document. A section that it lacks is the empty string."""

    id: str
    kind: str | None = None
    application_number: str | None = None
    title: str = ""
    abstract: str = ""
    claims: str = ""
    description: str = ""
    cpc: tuple[str, ...] = ()
    ipc: tuple[str, ...] = ()
    cpc_source: Literal["document", "api", "ipc"] | None = None
    filing_date: date | None = None
    publication_date: date | None = None
    variant: Variant = "own"
    format: str = ""
    source: str = ""
    priority_date: date | None = None
    owners: tuple[str, ...] = ()
    """Its assignees, or else its applicants."""
    family: str | None = None
    own_split: str | None = None
    """Both as the user's table gives them. The labels hold the split that counts."""
    cells: Mapping[str, str | None] = field(default_factory=dict, compare=False, repr=False)
    """For a table's row, its cells other than the four sections, by column. They are not stored."""
    written: WrittenRow = field(default=WrittenRow(), compare=False, repr=False)
    """Nor is the whole row."""

    @property
    def sections(self) -> Sections:
        return (self.title, self.abstract, self.claims, self.description)

    @property
    def earliest_date(self) -> date | None:
        """What prior art must precede."""
        return self.priority_date or self.filing_date or self.publication_date

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Patent":
        filled = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items() if v is not None}
        return cls(**filled)  # type: ignore[arg-type]

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in STORED_FIELDS}


STORED_FIELDS = [name for name in Patent.__dataclass_fields__ if name not in ("cells", "written")]
DATES = ("priority_date", "filing_date", "publication_date")


class Skipped(BaseModel, frozen=True):
    """A document that was left out. Documents are counted by `reason`, so keep it generic."""

    document: str
    reason: str
    detail: str = ""
    cells: Mapping[str, str | None] = Field(default={}, exclude=True, repr=False)
    written: SkipValidation[WrittenRow] = Field(default=WrittenRow(), exclude=True, repr=False)
    """Both as for a `Patent`."""

    @property
    def explanation(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason

    @classmethod
    def of(cls, patent: Patent, reason: str, detail: str = "") -> "Skipped":
        row: dict[str, Any] = {"cells": patent.cells, "written": patent.written}
        return cls(document=patent.id, reason=reason, detail=detail, **row)


Document = Patent | Skipped


def text_hash(sections: Sections) -> str:
    return hashlib.sha256("\0".join(sections).encode()).hexdigest()[:32]


def warn_by_reason(verb: str, documents: Iterable[Skipped]) -> None:
    """A line per reason, with its count and the first few names."""
    by_reason = defaultdict(list)
    for item in documents:
        by_reason[item.reason].append(item.document + (f" ({item.detail})" if item.detail else ""))
    for reason, names in by_reason.items():
        more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
        warn(f"{verb} {len(names):,}, {reason}: {', '.join(names[:NAMED])}{more}")
