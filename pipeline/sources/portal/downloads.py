"""Getting a file into `raw/`: once, and only when it is whole. The USPTO publishes no checksums."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO

from rich.filesize import decimal

from msabert.notices import MsabertError, say, warn
from msabert.pipeline.sources.archives import MAX_UNPACKED_BYTES, open_zip
from msabert.pipeline.sources.formats.weekly_file import HEAD_BYTES, is_uspto, root_tag
from msabert.pipeline.sources.portal.bulk import Week
from msabert.pipeline.sources.portal.client import Portal
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.raw import document_file

MAX_WEEK_BYTES = 4 * 2**30
MAX_SINGLE_BYTES = 2**30
_HTML = "the answer is an HTML page"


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
