"""A table's row, and the id that it gets."""

import re
from dataclasses import dataclass
from itertools import takewhile

from msabert.notices import Notice, Remedy
from msabert.patent.numbers import (
    ABROAD,
    foreign_number,
    is_number,
    is_own_id,
    patent_id,
    split_numbers,
    unwrapped,
)
from msabert.patent.record import SECTIONS, WrittenRow
from msabert.pipeline.sources.tables.columns import SOMEONES_COUNTRY, Cells, Columns, plain
from msabert.pipeline.sources.tables.records import unlisted
from msabert.pipeline.sources.tables.values import is_missing

_OTHER_NUMBERS = re.compile("appl|cit|prior|famil|parent|ref", re.IGNORECASE)
_US = ("US", "USA", "U.S.", "USPTO", "UNITED STATES")
_WITH_OFFICE = re.compile(r"[A-Z]{2}[ /-]?[A-Z]{0,2}\d[\d,/-]{3}")
_REMARK = re.compile(r"(?m) \[[^]]{0,40}\]$| \d{4}-\d\d-\d\d\b[^;|\n]*")


@dataclass(frozen=True, slots=True)
class TableRow:
    place: str
    """Where the user finds it, such as `line 7`."""
    cells: Cells
    columns: Columns
    numbered: str
    """Its id if it has none of its own: the file's name and the row's place, as in `docs-3`."""
    fault: str | None = None
    written: WrittenRow = WrittenRow()  # noqa: RUF009
    sheet: str = ""
    """Its sheet, if the workbook has several that are read."""
    prefix: str = ""
    """Before an own id that an earlier sheet gives to another text."""

    def filled(self, field: str) -> list[tuple[str, str]]:
        """The column and text of each of the field's cells that says anything, the best first."""
        cells = ((name, unlisted(self.cells[name])) for name in self.columns.fields.get(field, ()))
        return [(name, text) for name, text in cells if text and not is_missing(text)]

    def text(self, field: str) -> str:
        return next((text for _, text in self.filled(field)), "")

    def numbers(self) -> list[str]:
        """What the row offers as its number, the best first. Bare digits take the row's country."""
        found = [one_number(text) for text in filter(None, map(unlisted, self._number_cells()))]
        found += [number for _, link in self.filled("link") if (number := unwrapped(link)) != link]
        found = [_with_country(text, self.text("country")) for text in found]
        if len(found) > 1 and found[0].isdigit() and len(found[0]) < 7:
            # A row counter gives way to a patent's number.
            found.sort(key=lambda text: not is_number(text))
        return found

    @property
    def id(self) -> str:
        """A US number in its stored form, another id as it is, or else `numbered`."""
        found = self.numbers()
        if found and self.columns.patentsview and re.fullmatch(r"(?:H|PP)\d+", found[0]):
            # Elsewhere, so short a number is somebody's own id.
            return patent_id("US" + found[0]) or found[0]
        return patent_id(found[0]) or self.prefix + found[0] if found else self.numbered

    @property
    def sure_id(self) -> str:
        """For a malformed row. Its cells may have slipped, but not those before the first text."""
        before = takewhile(lambda name: name not in self.columns.of(*SECTIONS, "owners"), self.cells)
        first = self.columns.of("id")[:1]
        is_sure = (
            first and first[0] in before and (next(iter(self.cells)) in first or not is_own_id(self.id))
        )
        return self.id if is_sure else self.numbered

    def older_ids(self) -> list[str]:
        """The ids under which an earlier release may have stored this row."""
        cells = self._number_cells()[:1]
        countries = [t for name, t in self.cells.items() if t and plain(name) in SOMEONES_COUNTRY]
        # Only its text can show that a numbered row is the one that was read.
        numbered = [self.numbered] if self.text("title") or self.text("abstract") else []
        abroad = (f"{country.upper()} {number}" for country in countries for number in cells)
        return [*cells, *numbered, *abroad]

    def country_notice(self) -> Notice | None:
        """How to overrule what was made of a `country` column, if that decides this row's id."""
        bare = any(
            text[0].isdigit() and (patent_id(text) or _with_country(text, self.text("country")) != text)
            for text in self._number_cells()[:1]
        )
        for name, text in self.cells.items() if bare and "country" not in self.columns.chosen else ():
            if plain(name) not in SOMEONES_COUNTRY or (text or "US").upper() in _US:
                continue
            if name in self.columns.of("country"):
                remedy = Remedy("If it is not, give {column}.", column="country=")
                return Notice(f"{name} is taken for the patent office.", remedy, "columns", "info")
            if "country" not in self.columns.fields:
                remedy = Remedy("If they are not, give {column}.", column=f"country={name}")
                return Notice("The numbers are taken for US ones.", remedy, "columns", "info")
        return None

    def _number_cells(self) -> list[str]:
        found = []
        for name in self.columns.fields.get("id", ()):
            # Patentscope's Application Id starts with the office. Bare digits there are no patent.
            serial = name[:4].lower() == "appl" and "id" not in self.columns.chosen
            if (text := self.cells[name]) and not (serial and not _WITH_OFFICE.match(text)):
                found.append(text)
        if found or "id" in self.columns.chosen:
            return found
        name, first = next(iter(self.cells.items()), ("", None))
        is_us = first and first[:2].upper() == "US" and patent_id(one_number(first))
        return [first] if first and is_us and not _OTHER_NUMBERS.search(name) else []


def numbers_in(text: str) -> list[str]:
    """The numbers of a cell that lists a patent's or a family's publications; else the cell itself."""
    if not re.search(r"[\s,;|，、；]", text) or patent_id(text) or unwrapped(text) != text:
        return [unwrapped(text)]
    # Orbit pads its numbers to one width.
    found = split_numbers(re.sub(r"(?<=\d) {2,}(?=[A-Z]\d?\b)", "", _REMARK.sub("", text)))
    numbers = [piece for piece in found if patent_id(piece) or _WITH_OFFICE.match(piece)]
    # `1234567 rev 2` and `1234567 rev 3` are two ids of somebody's own.
    is_own = (
        len(found) > 1 and len(numbers) == 1 and text[0].isdigit() and not re.search("[;|,\n]", text)
    )
    return numbers if numbers and numbers[0] == found[0] and not is_own else [text]


def one_number(text: str) -> str:
    """Of several numbers the US grant, else the US publication, else the first."""
    numbers = numbers_in(text)
    if len(numbers) == 1:
        return numbers[0]
    foreign = any(map(ABROAD.match, numbers))

    def rank(number: str) -> int:
        identity = None if foreign and number[0].isdigit() else patent_id(number)
        return 2 if not identity else len(identity) == len("US20160000123")

    return min(numbers, key=rank)


def _with_country(number: str, country: str) -> str:
    if not (country and country.upper() not in _US and number[0].isdigit()):
        return number
    if patent_id(number):
        return f"{country.upper()} {number}"
    return joined if foreign_number(joined := country.upper() + number) else number
