"""From the fields that any USPTO format gives, as written there, to a `Patent`."""

from collections.abc import Iterable
from datetime import date

from msabert.patent.codes import symbols
from msabert.patent.numbers import application_number, patent_id
from msabert.patent.record import Patent, Sections

MAX_DOCUMENT_BYTES = 64 * 2**20


class UnreadableError(Exception):
    """One document cannot be read. Documents are counted by `reason`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def require_within_limit(within: bool) -> None:
    if not within:
        raise UnreadableError("too large", f"the limit is {MAX_DOCUMENT_BYTES // 2**20} MB")


def make_patent(
    *,
    number: str,
    kind: str,
    application: str,
    filed: str,
    published: str,
    claimed: Iterable[str] = (),
    owners: Iterable[str] = (),
    sections: Sections,
    cpc: Iterable[str] = (),
    ipc: Iterable[str],
    granted: bool,
    format: str,
) -> Patent:
    """A bad code, date or application number is dropped; a bad number or no text loses the patent.

    `claimed` has the filing dates of the earlier applications whose benefit the patent claims.
    """
    identity = patent_id("US" + number)
    if identity is None:
        raise UnreadableError("no patent number", f"found {number[:40]!r}")
    if not any(sections):
        raise UnreadableError("no text")
    title, abstract, claims, description = sections
    cpc_codes, ipc_codes = symbols(cpc), symbols(ipc)
    return Patent(
        id=identity,
        kind=kind.strip() or None,
        application_number=application_number(application),
        title=" ".join(title.split()),
        abstract=abstract,
        claims=claims,
        description=description,
        cpc=cpc_codes or ipc_codes,
        ipc=ipc_codes,
        cpc_source="document" if cpc_codes else "ipc" if ipc_codes else None,
        priority_date=_priority(claimed, _day(filed)),
        filing_date=_day(filed),
        publication_date=_day(published),
        variant="granted" if granted else "as-filed",
        format=format,
        owners=tuple(dict.fromkeys(filter(None, (" ".join(name.split()) for name in owners)))),
    )


def _priority(claimed: Iterable[str], filed: date | None) -> date | None:
    """The earliest date claimed, else the filing date. A year such as 0199 is a misprint."""
    days = [day for day in map(_day, claimed) if day and day.year >= 1900]
    return min([*days, filed] if filed else days, default=None)


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        return None
