"""Downloading the PatentsView tables and the newest fee events into a folder of the user's."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.pipeline.sources.patentsview.table_files import (
    FEES,
    MAX_TABLE_BYTES,
    NEEDS,
    TABLES,
    TableFile,
    date_in_name,
    served_name,
    table_in_name,
    table_paths,
)
from msabert.pipeline.sources.portal import archive
from msabert.pipeline.sources.portal.archive import Archive, ArchivedFile, record_of
from msabert.pipeline.sources.portal.bulk import list_files, zip_fault
from msabert.pipeline.sources.portal.client import FILE_SECONDS, BadFileError, Portal
from msabert.pipeline.sources.portal.plan import BYTES_A_SECOND
from msabert.storage.downloads import table_downloads
from msabert.storage.downloads.table_downloads import Download

PRODUCTS = ("PVGPATDIS", "PVPGPUBDIS", "PTMNFEE2")
MD5 = "md5:"
MAX_ZIP_BYTES = 16 * 2**30


@dataclass(frozen=True)
class ListedTable:
    table: str
    name: str
    size: int
    release: str
    """The portal's dates and size, so that a later release sorts last; or the archive's checksum."""
    source: str | ArchivedFile
    """The portal's address, or the archive's file."""


@dataclass
class TablePlan:
    due: list[ListedTable] = field(default_factory=list)
    held: int = 0
    warnings: list[str] = field(default_factory=list)

    def describe(self) -> str:
        size, archived = sum(f.size for f in self.due), any(f.release.startswith(MD5) for f in self.due)
        seconds = len(self.due) * FILE_SECONDS + size / (
            archive.BYTES_A_SECOND if archived else BYTES_A_SECOND
        )
        text = f"Plan: {len(self.due)} tables to download{' from the archive' if archived else ''}, "
        text += f"about {decimal(size)} and {math.ceil(seconds / 60)} min."
        text += f" {self.held} are already held." if self.held else ""
        return "\n".join([text, *(f"  {f.name} ({decimal(f.size)})" for f in self.due)])


def fetch_tables(
    origin: Portal | Archive, folder: Path, dry_run: bool = False, tables: Sequence[str] = TABLES
) -> list[str]:
    """Returns the names of the files that were downloaded, or that would be."""
    if folder.exists() and not folder.is_dir():
        raise MsabertError(f"{folder} is a file.", Remedy("Give {outcomes} a folder."))
    failures = []
    with nullcontext() if dry_run else table_downloads.downloading_into(folder):
        say((plan := plan_tables(origin, folder, tables)).describe())
        for warning in plan.warnings:
            warn(warning)
        for file in () if dry_run else plan.due:
            try:
                _download(origin, folder, file)
            except BadFileError as error:
                failures.append(str(error))
    if failures:
        raise MsabertError(" ".join(failures))
    return [file.name for file in plan.due]


def came_from_archive(folder: Path) -> bool:
    return any(file.release.startswith(MD5) for file in table_downloads.read_downloads(folder).values())


def list_archived(origin: Archive, tables: Sequence[str]) -> dict[str, ListedTable]:
    files = (
        item for record in sorted(set(map(record_of, tables))) for item in origin.files(record).items()
    )
    return {table: ListedTable(table, f.name, f.size, MD5 + f.md5, f) for table, f in files}


def list_tables(portal: Portal) -> dict[str, ListedTable]:
    """The newest zip of each table. A name is used only if it is one of the tables' plain names."""
    files = []
    for file in (file for product in PRODUCTS for file in list_files(portal, product)):
        name, size = file.get("fileName") or "", int(file.get("fileSize") or 0)
        if (table := table_in_name(name)) and name.lower().endswith(".zip"):
            release = f"{file.get('fileDataToDate', '')} {file.get('fileReleaseDate', '')} {size}"
            files.append(ListedTable(table, name, size, release, file.get("fileDownloadURI") or ""))
    return {f.table: f for f in sorted(files, key=lambda f: (date_in_name(f.name), f.release))}


def plan_tables(origin: Portal | Archive, folder: Path, tables: Sequence[str] = TABLES) -> TablePlan:
    plan, paths, ours = TablePlan(), table_paths(folder), dict(_our_files(folder))
    if isinstance(origin, Archive):
        # Its records never change, and are older than the portal's tables: it replaces nothing.
        place, absent = "archive", [table for table in tables if table not in paths]
        listed, ours = list_archived(origin, [table for table in absent if table != FEES]), {}
        plan.held, tables = len(tables) - len(absent), absent
    else:
        place, listed = "portal", list_tables(origin)
        if not listed:
            raise MsabertError(
                f"The portal lists none of the tables in its products {', '.join(PRODUCTS)}. Download "
                f"them from data.uspto.gov into {folder}."
            )
    for table in tables:
        held = paths[table][0] if table in paths else None
        if not (file := listed.get(table)):
            plan.warnings += [] if held else [_unlisted(place, table)]
        elif (
            not held
            or date_in_name(held.name) < date_in_name(file.name)
            or (held in ours and held.name == file.name and ours[held].release != file.release)
        ):
            plan.due.append(file)
        elif held not in ours and held.name == file.name and file.size not in (0, held.stat().st_size):
            plan.warnings.append(
                f"{held} has {held.stat().st_size:,} bytes and the portal's has {file.size:,}: it is "
                "of another release, or cut short. msabert did not write it as it is now, so it is "
                "left. Move it away to get the portal's."
            )
        else:
            plan.held += 1
    return plan


def _unlisted(place: str, table: str) -> str:
    if (place, table) == ("archive", FEES):
        return "Fee events are not in the archive, so renewals (us-renewed-8y) need a USPTO key."
    lost = ", ".join(column.replace("_", "-") for column, needs in NEEDS.items() if table in needs)
    return f"The {place} does not list {served_name(table)}." + (
        f" It is needed for {lost}." if lost else ""
    )


def _our_files(folder: Path) -> Iterator[tuple[Path, Download]]:
    """The files that are still as they were downloaded."""
    for name, download in table_downloads.read_downloads(folder).items():
        with suppress(MsabertError):
            table = table_in_name(name)
            if table and TableFile.at(folder / name, table).content == download.content:
                yield folder / name, download


def _download(origin: Portal | Archive, folder: Path, file: ListedTable) -> None:
    say(f"Downloading {file.name} ({decimal(file.size)}).")
    if isinstance(origin, Archive) and isinstance(file.source, ArchivedFile):
        with table_downloads.open_unfinished(folder, file.source.md5) as target:
            origin.download(file.source, target)
    elif isinstance(origin, Portal):
        with table_downloads.open_unfinished(folder) as target:
            fault = partial(zip_fault, file.name, limit=MAX_TABLE_BYTES)
            origin.download(str(file.source), file.name, target, MAX_ZIP_BYTES, fault)
    content = TableFile.at(Path(target.name), file.table).content
    outdated = [path.name for path, _ in _our_files(folder) if table_in_name(path.name) == file.table]
    download = Download(release=file.release, content=content)
    table_downloads.keep_download(Path(target.name), file.name, download, outdated)
