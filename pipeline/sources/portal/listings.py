"""Which of the USPTO's tables the portal or the archive offers, and where a person finds them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.sources.patentsview.table_files import (
    BY_YEAR,
    FEES,
    NEEDS,
    date_in_name,
    kind_of,
    served_name,
    table_in_name,
    table_paths,
    text_kinds,
)
from msabert.pipeline.sources.portal.archive import Archive, ArchivedFile
from msabert.pipeline.sources.portal.bulk import list_files
from msabert.pipeline.sources.portal.client import Portal

MD5 = "md5:"
PORTAL_PAGES = "https://data.uspto.gov/bulkdata/datasets"


@dataclass(frozen=True)
class ListedTable:
    table: str
    name: str
    size: int
    release: str
    """The portal's dates and size, so that a later release sorts last; or the archive's checksum."""
    source: str | ArchivedFile
    """The portal's address, or the archive's file."""


def product_of(table: str) -> str:
    if table == FEES or table.startswith("pg_"):
        return "PTMNFEE2" if table == FEES else "PVPGPUBDIS"
    return "PVGPATDIS" if kind_of(table) == "tables" else "PVGPATTXT"


def list_tables(origin: Portal | Archive, tables: Sequence[str]) -> dict[str, ListedTable]:
    """The newest zip of each table that lies with one of these. Only plain names are taken."""
    if isinstance(origin, Archive):
        records = sorted({origin.record_of(table) for table in tables if table != FEES})
        found = (item for record in records for item in origin.files(record).items())
        return {table: ListedTable(table, f.name, f.size, MD5 + f.md5, f) for table, f in found}
    files, products = [], sorted(set(map(product_of, tables)))
    for file in (file for product in products for file in list_files(origin, product)):
        name, size = file.get("fileName") or "", int(file.get("fileSize") or 0)
        if (table := table_in_name(name)) and name.lower().endswith(".zip"):
            release = f"{file.get('fileDataToDate', '')} {file.get('fileReleaseDate', '')} {size}"
            files.append(ListedTable(table, name, size, release, file.get("fileDownloadURI") or ""))
    return {f.table: f for f in sorted(files, key=lambda f: (date_in_name(f.name), f.release))}


def where_to_find(origin: Portal | Archive, tables: Iterable[str]) -> str:
    pages = defaultdict(list)
    for table in tables:
        on_portal = f"{PORTAL_PAGES}/{product_of(table).lower()}"
        pages[origin.page(table) if isinstance(origin, Archive) else on_portal].append(table)
    return "; ".join(f"{', '.join(map(served_name, some))} at {page}" for page, some in pages.items())


@contextmanager
def or_by_hand(origin: Portal | Archive, folder: Path, tables: Sequence[str]) -> Iterator[None]:
    """An error in this block also says how to get those of the tables that are still missing."""
    try:
        yield
    except MsabertError as error:
        held = [*table_paths(folder), *([FEES] if isinstance(origin, Archive) else [])]
        if error.notice.remedy or not (missing := [table for table in tables if table not in held]):
            raise
        advice = "You can also download {0} in a browser. Put them into {1} and run again."
        raise MsabertError(str(error), Remedy(advice, where_to_find(origin, missing), folder)) from None


def unlisted(origin: Portal | Archive, folder: Path, tables: Sequence[str]) -> MsabertError:
    lost = [column.replace("_", "-") for column, needs in NEEDS.items() if set(needs) & set(tables)]
    archived = isinstance(origin, Archive)
    other = "Name another record with {record}" if archived else "Try {origin}"
    return MsabertError(
        f"The {'archive' if archived else 'portal'} does not list {where_to_find(origin, tables)}, so "
        "the download was not begun." + (f" That is needed for {', '.join(lost)}." if lost else ""),
        Remedy(
            other + ", or put what is missing into {0}. To do without it, download the other tables "
            "into a new folder by hand, and only name that with {outcomes}.",
            folder,
            **({} if archived else {"origin": "archive"}),
        ),
    )


def require_text(
    origin: Portal | Archive, folder: Path, sections: Sequence[str], span: range | None
) -> None:
    """Stop now if the years' text, which is downloaded last, is not to be had.

    Which years are needed is not known yet. So only a gap counts, or no text at all in `span`.
    """
    held = table_paths(folder)
    for kind in text_kinds(sections):
        if any(kind_of(table) == kind for table in held):
            continue
        name = BY_YEAR[kind].format
        with or_by_hand(origin, folder, [name("YEAR")]):
            listed = list_tables(origin, [name("YEAR")])
        years = [int(table[-4:]) for table in listed if kind_of(table) == kind]
        covered = range(min(years), max(years) + 1) if years else range(0)
        if not any(year in (span or covered) for year in covered):
            raise unlisted(origin, folder, [name(span[0] if span else "YEAR")])
        if gaps := [name(year) for year in span or () if year in covered and year not in years]:
            raise unlisted(origin, folder, gaps)
