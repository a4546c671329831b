"""The documents to search for, and the cut-off of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from msabert.notices import MsabertError, Remedy
from msabert.patent.fields import Field
from msabert.patent.record import Patent
from msabert.pipeline.sources.tables.values import parse_date
from msabert.settings.search import FilterOptions, SearchOptions
from msabert.storage.index.table import NO_DAY, Facts, Filter

TEXT = "text"
"""The id, and the format, of a query that was typed."""
TEXT_CHARACTERS = 1_000_000
PUBLISHED, FILED = "published before", "filed before"
EARLIEST = "earliest"
"""The date that a query takes unless another is named. A query without one has no cut-off."""
_OWN_DATES = ("priority", "filing", "publication")


@dataclass(frozen=True)
class Limits:
    """Which patents may be found."""

    fields: tuple[Field, ...] = ()
    after: date | None = None
    before: date | None = None
    own_date: str | None = None
    """Which of its own dates each query takes for `before`."""
    or_filed: bool = False
    """Whether a patent that was filed before `before` counts too, as it may in law."""
    owners: tuple[str, ...] = ()

    @classmethod
    def parse(cls, options: FilterOptions) -> "Limits":
        owners = dict.fromkeys(" ".join(name.split()) for name in options.owner)
        return replace(cls._dated(options), owners=tuple(owners))

    @classmethod
    def _dated(cls, options: FilterOptions) -> "Limits":
        fields, word = tuple(dict.fromkeys(map(Field.parse, options.cpc))), options.before or ""
        after = _day(options.after, "after")
        if not isinstance(options, SearchOptions):
            return cls(fields, after, _day(options.before, "before"))
        if (own := word.strip().lower()) == "none":
            return cls(fields, after)
        if options.before is None or own in _OWN_DATES:
            return cls(fields, after, own_date=own or EARLIEST, or_filed=own != "publication")
        day = _day(options.before, "before", ", priority, filing, publication or none")
        # Two days name a span of publication.
        return cls(fields, after, day, or_filed=not after)

    def of(self, patent: Patent) -> "Limits":
        day = getattr(patent, f"{self.own_date}_date") if self.own_date else self.before
        fallback = patent.filing_date if self.own_date == "priority" else None
        return replace(self, before=day or fallback)

    def filter(self) -> Filter:
        before, after = (day.toordinal() if day else None for day in (self.before, self.after))
        prefixes = tuple(field.prefix for field in self.fields)
        return Filter(before, prefixes, after, self.or_filed, self.owners)

    def standing(self, published: date | None) -> str | None:
        """Why a hit counts as earlier."""
        if not self.before:
            return None
        return PUBLISHED if published and published < self.before else FILED

    def __str__(self) -> str:
        """To follow "patents"."""
        days = [f"published on or after {self.after}"] if self.after else []
        verb = "published or filed " if self.or_filed else ("published " if not self.after else "")
        days += [f"{verb}before {self.before}"] if self.before else []
        codes = " or ".join(field.prefix for field in self.fields)
        under = f" with a code that starts with {codes}" if codes else ""
        held = f" of {' or '.join(self.owners)}" if self.owners else ""
        return held + under + (f"{',' if codes else ''} {' and '.join(days)}" if days else "")

    def unknown(self, facts: Facts) -> Iterator[str]:
        unknown = (facts.published == NO_DAY) & ((facts.earliest == NO_DAY) | (not self.or_filed))
        if (self.after or self.before) and (undated := unknown.sum()):
            yield f"{undated:,} patents have no publication date"
        if self.fields and (uncoded := (facts.section == 0).sum()):
            yield f"{uncoded:,} patents have no CPC code"


def _day(typed: str | None, name: str, others: str = "") -> date | None:
    if typed is None:
        return None
    # A table may count days as a spreadsheet does, but five typed digits are a slip.
    if len(typed.strip()) != 5 and (day := parse_date(typed, None, f"The day {name}")):
        return day
    raise MsabertError(
        f"{typed[:40]} is no date. Write YYYY-MM-DD.", Remedy(f"{{{name}}} takes a day{others}.")
    )


def typed_query(text: str, as_claim: bool) -> Patent:
    if not any(map(str.isalnum, text)) or len(text) > TEXT_CHARACTERS:
        raise MsabertError(f"A search needs a word, and takes up to {TEXT_CHARACTERS:,} characters.")
    text = text.encode(errors="replace").decode()
    return Patent(TEXT, abstract="" if as_claim else text, claims=text if as_claim else "", format=TEXT)
