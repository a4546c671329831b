"""The bulk route's listings: one file for each week, in its highest revision."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from msabert.pipeline.sources.ingest import revision_of
from msabert.pipeline.sources.portal.client import Portal
from msabert.storage.patents.raw import WEEKLY_FILE

FIRST_GRANTS = date(1976, 1, 1)
FIRST_XML = date(2002, 1, 1)
_NAME = re.compile(WEEKLY_FILE, re.ASCII)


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
