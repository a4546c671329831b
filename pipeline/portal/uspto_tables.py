"""Downloading the PatentsView tables and the newest fee events into a folder of the user's."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.pipeline.patentsview.table_files import (
    MAX_TABLE_BYTES,
    TABLES,
    TableFile,
    date_in_name,
    served_name,
    table_in_name,
    table_paths,
)
from msabert.pipeline.portal.bulk import list_files
from msabert.pipeline.portal.client import BadFileError, Portal
from msabert.pipeline.portal.downloads import zip_fault
from msabert.pipeline.portal.pacing import FILE_SECONDS
from msabert.pipeline.portal.plan import BYTES_A_SECOND
from msabert.storage.downloads import table_downloads
from msabert.storage.downloads.table_downloads import Download

PRODUCTS = ("PVGPATDIS", "PVPGPUBDIS", "PTMNFEE2")
MAX_ZIP_BYTES = 16 * 2**30


@dataclass(frozen=True)
class ListedTable:
    table: str
    name: str
    size: int
    url: str
    release: str
    """The listing's dates and size, in an order in which a later release sorts last."""


@dataclass
class TablePlan:
    due: list[ListedTable] = field(default_factory=list)
    held: int = 0
    warnings: list[str] = field(default_factory=list)

    def describe(self) -> str:
        size = sum(file.size for file in self.due)
        minutes = math.ceil((len(self.due) * FILE_SECONDS + size / BYTES_A_SECOND) / 60)
        text = (
            f"Plan: {len(self.due)} tables to download, about {size / 1e9:,.2f} GB and {minutes} min."
        )
        text += f" {self.held} are already held." if self.held else ""
        return "\n".join([text, *(f"  {f.name} ({f.size / 1e6:,.1f} MB)" for f in self.due)])


def fetch_tables(portal: Portal, folder: Path, dry_run: bool = False) -> list[str]:
    """Returns the names of the files that were downloaded, or that would be."""
    if folder.exists() and not folder.is_dir():
        raise MsabertError(f"{folder} is a file. Give --outcomes a folder.")
    if dry_run:
        return [file.name for file in _announced_plan(portal, folder).due]
    failures = []
    with table_downloads.downloading_into(folder):
        due = _announced_plan(portal, folder).due
        for file in due:
            try:
                _download(portal, folder, file)
            except BadFileError as error:
                failures.append(str(error))
    if failures:
        raise MsabertError(" ".join(failures))
    return [file.name for file in due]


def list_tables(portal: Portal) -> dict[str, ListedTable]:
    """The newest zip of each table. A name is used only if it is one of the tables' plain names."""
    files = []
    for file in (file for product in PRODUCTS for file in list_files(portal, product)):
        name, size = file.get("fileName") or "", int(file.get("fileSize") or 0)
        if (table := table_in_name(name)) and name.lower().endswith(".zip"):
            release = f"{file.get('fileDataToDate', '')} {file.get('fileReleaseDate', '')} {size}"
            files.append(ListedTable(table, name, size, file.get("fileDownloadURI") or "", release))
    return {f.table: f for f in sorted(files, key=lambda f: (date_in_name(f.name), f.release))}


def plan_tables(portal: Portal, folder: Path) -> TablePlan:
    if not (listed := list_tables(portal)):
        raise MsabertError(
            f"The portal lists none of the tables in its products {', '.join(PRODUCTS)}. Download "
            f"them from data.uspto.gov into {folder}."
        )
    plan, paths, ours = TablePlan(), table_paths(folder), dict(_our_files(folder))
    for table in TABLES:
        held = paths[table][0] if table in paths else None
        if not (file := listed.get(table)):
            if not held:
                plan.warnings.append(f"The portal does not list {served_name(table)}.")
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


def _announced_plan(portal: Portal, folder: Path) -> TablePlan:
    plan = plan_tables(portal, folder)
    say(plan.describe())
    for warning in plan.warnings:
        warn(warning)
    return plan


def _our_files(folder: Path) -> Iterator[tuple[Path, Download]]:
    """The files that are still as they were downloaded."""
    for name, download in table_downloads.read_downloads(folder).items():
        with suppress(MsabertError):
            table = table_in_name(name)
            if table and TableFile.at(folder / name, table).content == download.content:
                yield folder / name, download


def _download(portal: Portal, folder: Path, file: ListedTable) -> None:
    say(f"Downloading {file.name} ({file.size / 1e6:,.1f} MB).")
    with table_downloads.open_unfinished(folder) as target:
        fault = partial(zip_fault, file.name, limit=MAX_TABLE_BYTES)
        portal.download(file.url, file.name, target, MAX_ZIP_BYTES, fault)
    content = TableFile.at(Path(target.name), file.table).content
    outdated = [path.name for path, _ in _our_files(folder) if table_in_name(path.name) == file.table]
    download = Download(release=file.release, content=content)
    table_downloads.keep_download(folder, file.name, download, outdated)
