"""The bulk route's weekly files: listing them, and getting each into `raw/` once, and whole."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import IO, Any

from rich.filesize import decimal

from msabert.notices import MsabertError, say, warn
from msabert.pipeline.sources.archives import MAX_UNPACKED_BYTES, open_zip
from msabert.pipeline.sources.formats.weekly_file import HEAD_BYTES, is_uspto, root_tag
from msabert.pipeline.sources.ingest import revision_of
from msabert.pipeline.sources.portal.client import Portal
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.raw import WEEKLY_FILE, document_file

FIRST_GRANTS = date(1976, 1, 1)
FIRST_XML = date(2002, 1, 1)
_NAME = re.compile(WEEKLY_FILE, re.ASCII)

MAX_WEEK_BYTES = 4 * 2**30
MAX_SINGLE_BYTES = 2**30
_HTML = "the answer is an HTML page"


@dataclass(frozen=True, order=True)
class Week:
    day: date
    name: str
    size: int
    url: str


def is_publication(patent: str) -> bool:
    return re.fullmatch(r"US20\d{9}", patent) is not None


def day_in_name(name: str) -> date | None:
    """The day of `ipg230509.zip` or `pftaps19800101_wk01.zip`; None for any other kind of name."""
    with suppress(ValueError):
        if found := _NAME.fullmatch(name):
            return date.fromisoformat((found[1] or "20") + found[2])
    return None


def list_weeks(portal: Portal, first: date, last: date, applications: bool = False) -> dict[date, Week]:
    """The weekly files of grants, or of applications, from `first` to `last`, oldest first."""
    files = []
    if applications:
        files += list_files(portal, "APPXML", first, last)
    else:
        if first < FIRST_XML:
            # This product is listed as yearly, so its files may be dated by their year.
            files += list_files(portal, "PTGRAPS", date(first.year, 1, 1), date(last.year, 12, 31))
        if last >= FIRST_XML:
            files += list_files(portal, "PTGRXML", first, last)
    return {day: week for day, week in current_weeks(files).items() if first <= day <= last}


def current_weeks(files: Iterable[dict[str, Any]]) -> dict[date, Week]:
    weeks = [
        Week(day, file["fileName"], int(file.get("fileSize") or 0), file.get("fileDownloadURI") or "")
        for file in files
        if file.get("fileTypeText") == "Data" and (day := day_in_name(file.get("fileName") or ""))
    ]
    return {week.day: week for week in sorted(weeks, key=lambda w: (w.day, revision_of(w.name)))}


def list_files(
    portal: Portal, product: str, first: date | None = None, last: date | None = None
) -> list[dict[str, Any]]:
    files: dict[str, dict[str, Any]] = {}
    while True:
        answer = portal.json(
            f"/datasets/products/{product}",
            fileDataFromDate=first,
            fileDataToDate=last,
            offset=len(files) or None,
        )
        bag = (answer.get("bulkDataProductBag") or [{}])[0].get("productFileBag") or {}
        before = len(files)
        files |= {file.get("fileDownloadURI"): file for file in bag.get("fileDataBag") or ()}
        if len(files) == before or len(files) >= bag.get("count", 0):
            return list(files.values())


def download_week(portal: Portal, dataset: Dataset, week: Week) -> None:
    if _download(portal, dataset, week.url, week.name, MAX_WEEK_BYTES, partial(zip_fault, week.name)):
        size = dataset.raw.size(week.name)
        say(f"Downloaded {week.name} ({decimal(size)}).")
        # The zip's own checksums have passed, which is better evidence than the listing.
        if week.size and size != week.size:
            warn(f"{week.name} is intact at {size:,} bytes, but is listed with {week.size:,}.")


def download_document(portal: Portal, dataset: Dataset, patent: str, url: str) -> None:
    _download(portal, dataset, url, document_file(patent), MAX_SINGLE_BYTES, _xml_fault)


def _download(
    portal: Portal,
    dataset: Dataset,
    url: str,
    name: str,
    limit: int,
    fault: Callable[[IO[bytes]], str | None],
) -> bool:
    """False if a sound copy was there already."""
    if dataset.raw.exists(name):
        with dataset.raw.open(name) as held:
            if not (problem := fault(held)):
                return False
        warn(f"Downloading {dataset.raw.at(name)} again: {problem}.")
    with tempfile.TemporaryFile() as file:
        portal.download(url, name.rpartition("/")[2], file, limit, fault)
        file.seek(0)
        with dataset.raw.writing(name) as target:
            shutil.copyfileobj(file, target, 2**20)
    return True


def _head(file: IO[bytes]) -> tuple[bytes, str]:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    return head, root_tag(head) or ""


def zip_fault(name: str, file: IO[bytes], limit: int = MAX_UNPACKED_BYTES) -> str | None:
    if _head(file)[1].lower() == "html":
        return _HTML
    try:
        with open_zip(file, name, limit) as archive:
            return "the zip fails its checksum" if archive.testzip() else None
    except MsabertError as error:
        return str(error).partition(". ")[0]


def _xml_fault(file: IO[bytes]) -> str | None:
    head, root = _head(file)
    if not is_uspto(head):
        return _HTML if root.lower() == "html" else "it is no USPTO document"
    file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
    closed = re.search(rf"</(?:{re.escape(root)}|sequence-cwu)\s*>".encode(), file.read())
    return None if closed else "the document is cut short"
