"""A patent from a table's row. A value that cannot be read is left empty, and counted."""

import html
import re
from collections import Counter
from datetime import date

from msabert.notices import MsabertError, Remedy, say, tell, warn
from msabert.patent.claims_text import claim_number, one_claim_a_line, tidy_lines
from msabert.patent.codes import exported_symbols, fullest
from msabert.patent.numbers import (
    ABROAD,
    application_number,
    foreign_application,
    foreign_number,
    patent_id,
)
from msabert.patent.record import DATES, SECTIONS, Patent, Skipped
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES
from msabert.pipeline.sources.tables.columns import Columns, claim_column, listing
from msabert.pipeline.sources.tables.rows import TableRow, numbers_in, one_number
from msabert.pipeline.sources.tables.table_reader import TableFile
from msabert.pipeline.sources.tables.values import century_before, day_comes_first, parse_date

FIRST_PATENT = date(1790, 1, 1)
# Orbit heads each family member's text with its number, and Patentscope each language with its code.
_MEMBER = re.compile(r"(?m)^\(([A-Z]{2,4}[\d/-]{6,16} ?[A-Z]?\d?)\)")
_LANGUAGE = re.compile(r"(?:^|(?<=\s))[(\[](EN|FR|DE|ES|PT|IT|RU|JA|ZH|KO|AR)[)\]]")
_ENTITY = re.compile(r"&#?\w{1,10};")
_POWER = re.compile(r"(?i)(?<=\d)<sup>(?=[-−+]?\d)")
_TAG = re.compile(
    r"""<(/?)([a-z][\w:-]*+)((?:\s++[\w:-]++=(?:"[^"<]*+"|'[^'<]*+'|\w++))*+)\s*+(/?)>""", re.I
)
_BREAKS = {"p", "br", "div", "li", "tr", "row", "heading", "claim", "claim-text", "h1", "h2", "h3"}
_PATENT_TAGS = {"abstract", "description", "claim-ref", "figref", "maths", "chemistry", "span", "a"}
_SPACES = {"img", "td", "th", "entry", "maths", "chemistry"}
_FORMATS = {"sub", "sup", "b", "i", "u", "em", "strong"}
_OWNER_REMARK = re.compile(r"\([A-Z]{4}-[\w-]+\)|\[[A-Z]{2}\]|\(\d{4}-\d\d-\d\d\)")
_WHOLE_DATE = re.compile(r"(?<![\w/.-])(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d{8})(?![\w/-])")


class RowReader:
    """Show it every row of a table with `survey`, then take each row's `document`, then `report`."""

    def __init__(self, table: TableFile) -> None:
        self.table = table
        self._names: dict[str, None] = {}
        self._last: Columns | None = None
        self._fault = ""
        self._day_first: set[bool | None] = set()
        self._unread: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    @property
    def columns(self) -> Columns:
        return self.table.match(tuple(self._names))

    def survey(self, row: TableRow) -> None:
        """Learn the table's columns, and whether its dates put the day first."""
        if row.fault and not self._fault:
            self._fault = f"In {row.place}, {row.fault}."
        if row.columns is not self._last:
            self._last = row.columns
            self._names.update(dict.fromkeys(row.cells))
        for name in row.columns.of(*DATES):
            self._day_first.add(day_comes_first([row.cells[name]]))

    def describe(self, alone: bool = True) -> None:
        """Say what became of each column, or refuse a table that holds no document."""
        name, columns = self.table.name, self.columns
        if not columns.names:
            cause = self._fault or "It needs a header, and a row a document."
            raise MsabertError(f"{name} has no readable rows. {cause}")
        if alone:
            self.table.warn_of_choices(columns.names)
        if alone and not columns.of(*SECTIONS):
            raise MsabertError(
                f"{name} has no title, abstract, claims or description column (found: "
                f"{listing(columns.names)}).",
                Remedy(
                    "Name one with {column}. A list of numbers is no table of text.",
                    column="abstract=NAME",
                ),
            )
        text, remedy = f"{name}: {columns.describe()}. {self.table.sheets_note}".strip(), None
        if unused := columns.unused():
            text, remedy = (
                f"{text} Not used: {unused}.",
                Remedy("To use one, give {column}.", column="FIELD=NAME"),
            )
        say(text, remedy, "columns")
        if self.table.country_notice:
            tell(self.table.country_notice)
        if sheets := listing(self.table.unread_sheets):
            warn(
                f"{name}: these sheets have text, but are hidden or unlike the others, and were not "
                f"read: {sheets}. Save each as a file of its own."
            )

    def document(self, row: TableRow) -> Patent | Skipped:
        """The patent may lack text, which another table may give."""
        where = f"{self.table.name}, {row.place}"
        read = row.columns.of(*SECTIONS)
        others = {name: text for name, text in row.cells.items() if name not in read or _is_count(text)}
        if row.fault:
            unread = Patent(row.sure_id, cells=others, written=row.written)
            return Skipped.of(unread, "malformed row", f"{where}: {row.fault}")
        identity = row.id
        texts = [section_text(row, section, identity) for section in SECTIONS]
        if sum(map(len, texts)) > MAX_DOCUMENT_BYTES:
            return Skipped.of(Patent(identity, cells=others, written=row.written), "too large", where)
        title, abstract, claims, description = map(tidy_lines, texts)
        if claims and row.text("claim_number") and claim_number(claims[0]) is None:
            claims = [" ".join(claims)]
        cpc, ipc = self._codes(row, "cpc"), self._codes(row, "ipc")
        borrowed = not cpc or row.cells.get("cpc_source") == "ipc"
        priority, filing, publication = self._dates(row)
        return Patent(
            id=identity,
            kind=row.text("kind").upper() or None,
            application_number=self._application(row, identity),
            title=" ".join(title),
            abstract="\n".join(abstract),
            claims=one_claim_a_line(claims),
            description="\n".join(description),
            cpc=cpc or ipc,
            ipc=ipc,
            cpc_source=("ipc" if borrowed else "document") if cpc or ipc else None,
            filing_date=filing,
            publication_date=publication,
            priority_date=priority,
            family=family_in(row.text("family")),
            own_split=row.text("split") or None,
            owners=owners_in(row.text("owners")),
            cells=others,
            written=row.written,
            format=f"own-{self.table.kind}" if self.table.kind.isalpha() else "own-csv",
            source=f"{self.table.name}, sheet {row.sheet}" if row.sheet else self.table.name,
        )

    def report(self) -> None:
        for column, count in self._unread.items():
            values = "1 value is" if count == 1 else f"{count:,} values are"
            warn(
                f"{self.table.name}, column {column}: {values} not readable and left out. "
                f"The first is in {self._examples[column]}"
            )

    def _pass_over(self, row: TableRow, column: str, why: str) -> None:
        self._unread[column] += 1
        self._examples.setdefault(column, f"{row.place}: {why}")

    def _codes(self, row: TableRow, field: str) -> tuple[str, ...]:
        found = []
        for column, text in row.filled(field):
            codes, unread = exported_symbols(text, column)
            found += codes
            for piece in unread:
                self._pass_over(row, column, f"{piece[:40]!r} is no code, such as A47J 27/21.")
        return fullest(found) if found else ()

    def _application(self, row: TableRow, identity: str) -> str | None:
        """Another office's number may look like a US one."""
        is_us, foreign = identity.startswith("US"), foreign_number(identity)
        for column, text in row.filled("application_number"):
            if foreign:
                return foreign_application(text, foreign.office)
            if not is_us and (ABROAD.match(identity) and re.search(r"\d{6}", identity)):
                return None
            if found := next(filter(None, map(application_number, re.split(r"[;|\n]", text))), None):
                return found
            if is_us:
                self._pass_over(row, column, f"{text[:40]!r} is no US number, such as 15/458,258.")
        return None

    def _dates(self, row: TableRow) -> list[date | None]:
        """In the order of `DATES`. The year of publication, if given, settles the century."""
        days = [self._date(row, field) for field in DATES]
        year = row.text("publication_year")
        if (last := days[-1]) and year == str(last.year - 100):
            last = century_before(last)
        return [century_before(d) if d and last and d.year > last.year + 70 else d for d in days]

    def _date(self, row: TableRow, field: str) -> date | None:
        shown = self._day_first - {None}
        day_first = shown.pop() if len(shown) == 1 else None
        # BigQuery writes 0 for a date that it does not know.
        for column, text in (cell for cell in row.filled(field) if cell[1] != "0"):
            try:
                pieces = _WHOLE_DATE.findall(text) if len(text) > 16 else ()
                days = [parse_date(t, day_first, "", past=True) for t in pieces or [text]]
            except MsabertError as error:
                self._pass_over(row, column, str(error).removeprefix(": "))
                continue
            if known := [
                d for d in days if d and d >= FIRST_PATENT and d.year <= date.today().year + 1
            ]:
                numbers = numbers_in(row.text("id")) if len(known) > 1 else []
                # Several publication dates run parallel to the publication numbers.
                if field == "publication_date" and len(numbers) == len(known):
                    return known[numbers.index(one_number(row.text("id")))]
                return min(known)
            self._pass_over(row, column, f"{text[:40]!r} is no patent's date. Write it as YYYY-MM-DD.")
        return None


def family_in(cell: str) -> str | None:
    """A number, or a list of members in any order. Databases write 0 or -1 for none."""
    names = {"".join(name.upper().split()).removesuffix(".0") for name in re.split(r"[;|\n]", cell)}
    return ";".join(sorted(names - {"", "0", "-1"})) or None


def owners_in(cell: str) -> tuple[str, ...]:
    """Without the countries and dates that databases add. A comma is part of a name."""
    names = (" ".join(_OWNER_REMARK.sub("", name).split()) for name in re.split(r"[;|\n]", cell))
    return tuple(dict.fromkeys(filter(None, names)))


def section_text(row: TableRow, section: str, identity: str) -> str:
    cells = [
        (name, text) for name, text in row.filled(section) if section != "claims" or not _is_count(text)
    ]
    text = cells[0][1] if cells else ""
    if section == "claims" and cells and claim_column(cells[0][0]):
        text = "\n".join(t if claim_number(t) else f"{claim_column(name)}. {t}" for name, t in cells)
    for _ in range(2):  # Some exports escape their text twice.
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    text = _without_tags(text) if "<" in text else text
    if _MEMBER.match(text):
        numbers, texts = (parts := _MEMBER.split(text))[1::2], parts[2::2]
        ids = list(map(patent_id, numbers))
        text = texts[ids.index(identity) if identity in ids else 0].strip()
    if _LANGUAGE.match(text):
        languages, texts = (parts := _LANGUAGE.split(text))[1::2], parts[2::2]
        text = texts[languages.index("EN") if "EN" in languages else 0].strip()
    return text


def _without_tags(text: str) -> str:
    """Not every `<` opens a tag: `a<b and c>d` stays, and so does a lone `<name>`.

    Text without a tag of layout only speaks of other tags, so it keeps them.
    """
    closed = {tag[2].lower() for tag in _TAG.finditer(text) if tag[1]}
    marked_up = any(tag[2].lower() in _BREAKS | _PATENT_TAGS for tag in _TAG.finditer(text))

    def replacement(tag: re.Match[str]) -> str:
        if (name := tag[2].lower()) not in _FORMATS and not marked_up:
            return tag[0]
        if name in _BREAKS or name in _SPACES:
            return "\n" if name in _BREAKS else " "
        return "" if tag[3] or tag[4] or name in closed or name in _FORMATS else tag[0]

    return _TAG.sub(replacement, _POWER.sub("^", text))


def _is_count(text: str | None) -> bool:
    """A `claims` column may hold their number."""
    return text is not None and len(text) < 7 and text.removesuffix(".0").isdigit()
