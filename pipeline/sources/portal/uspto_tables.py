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
    CITED_APPLICATIONS,
    FEES,
    MAX_TABLE_BYTES,
    TABLES,
    TableFile,
    date_in_name,
    kind_of,
    served_name,
    table_in_name,
    table_paths,
)
from msabert.pipeline.sources.portal import archive
from msabert.pipeline.sources.portal.archive import Archive, ArchivedFile, md5_of
from msabert.pipeline.sources.portal.bulk import zip_fault
from msabert.pipeline.sources.portal.client import FILE_SECONDS, BadFileError, Portal
from msabert.pipeline.sources.portal.listings import (
    MD5,
    ListedTable,
    list_tables,
    or_by_hand,
    unlisted,
    where_to_find,
)
from msabert.pipeline.sources.portal.plan import BYTES_A_SECOND
from msabert.storage.downloads import table_downloads
from msabert.storage.downloads.table_downloads import Download

MAX_ZIP_BYTES = 16 * 2**30
DISPENSABLE = {
    FEES: "Fee events are not in the {place}, so there are no renewals (us-renewed-8y).{key}",
    CITED_APPLICATIONS: "The {place} does not list {name}, so only citations of grants are counted.",
}
"""The tables without which a download goes ahead, and what is said then."""


@dataclass
class TablePlan:
    due: list[ListedTable] = field(default_factory=list)
    held: int = 0
    warnings: list[str] = field(default_factory=list)
    by_hand: dict[Path, ListedTable | None] = field(default_factory=dict)
    """The zips that the user has put there, with what the listing says of them."""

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
        if dry_run:
            return [file.name for file in plan.due]
        for path, listed in plan.by_hand.items():
            _check(origin, folder, path, listed)
        with or_by_hand(origin, folder, [file.table for file in plan.due]):
            for file in plan.due:
                try:
                    _download(origin, folder, file)
                except BadFileError as error:
                    failures.append(str(error))
            for failure in failures[:-1]:
                warn(failure)
            if failures:
                raise MsabertError(failures[-1])
    return [file.name for file in plan.due]


def origins_in(folder: Path) -> set[str]:
    """Where msabert has downloaded this folder's tables from."""
    files = table_downloads.read_downloads(folder).files.values()
    return {"archive" if file.release.startswith(MD5) else "portal" for file in files}


def plan_tables(origin: Portal | Archive, folder: Path, tables: Sequence[str] = TABLES) -> TablePlan:
    plan, paths, ours = TablePlan(), table_paths(folder), dict(_our_files(folder))
    # A record never changes, so the archive is asked about a held table only if another is chosen.
    chosen = origin.chosen if isinstance(origin, Archive) else None
    asked = [t for t in tables if chosen is None or t not in paths or kind_of(t) in chosen]
    with or_by_hand(origin, folder, asked):
        try:
            listed = list_tables(origin, asked)
        except BadFileError as refusal:  # All that is needed may have come by hand.
            if chosen or not DISPENSABLE.keys() >= set(asked):
                raise
            listed = {}
            warn(str(refusal))
    absent = [table for table in tables if table not in paths and table not in listed]
    if needed := [table for table in absent if table not in DISPENSABLE]:
        raise unlisted(origin, folder, needed)
    place, key = ("portal", "") if chosen is None else ("archive", " They need a USPTO key.")
    plan.warnings = [DISPENSABLE[t].format(place=place, name=served_name(t), key=key) for t in absent]
    for table in (table for table in tables if table not in absent):
        held, file = paths[table][0] if table in paths else None, listed.get(table)
        if file and table in asked and (not held or _replaces(file, held, ours.get(held))):
            plan.due.append(file)
            continue
        plan.held += 1
        if held and held not in ours and held.suffix.lower() == ".zip":
            plan.by_hand[held] = file
    return plan


def _replaces(file: ListedTable, held: Path, ours: Download | None) -> bool:
    """The archive is older than the portal, and never replaces its tables."""
    if date_in_name(held.name) < date_in_name(file.name):
        return True
    if not ours or held.name != file.name or ours.release == file.release:
        return False
    return ours.release.startswith(MD5) or not file.release.startswith(MD5)


def _check(origin: Portal | Archive, folder: Path, path: Path, listed: ListedTable | None) -> None:
    """A file of the user's, once: by the archive's MD5, or else by the zip's own checksums."""
    if not table_downloads.is_checked(folder, path):
        with path.open("rb") as file:
            md5 = md5_of(file)
            same = listed is not None and listed.release == MD5 + md5
            if not same and (fault := zip_fault(path.name, file, MAX_TABLE_BYTES)):
                again = where_to_find(origin, [str(table_in_name(path.name))])
                raise MsabertError(
                    f"{path} cannot be used: {fault}. msabert did not write it, so it is left.",
                    Remedy("Move it away and run again, or replace it with {0}.", again),
                )
        say(f"{path.name} is sound{', and has the listed MD5' if same else ''}.")
        table_downloads.note_checked(folder, path, md5)
    if listed and listed.name == path.name and listed.size not in (0, path.stat().st_size):
        warn(
            f"{path} has {path.stat().st_size:,} bytes and the listed one has {listed.size:,}: it is "
            "of another release. msabert did not write it as it is now, so it is left. Move it away "
            "to get the listed one."
        )


def _our_files(folder: Path) -> Iterator[tuple[Path, Download]]:
    """The files that are still as they were downloaded."""
    for name, download in table_downloads.read_downloads(folder).files.items():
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
