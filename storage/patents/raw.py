"""`raw/`: the downloads, and the notes that say what to read from them and what they held."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from msabert.notices import ForeignFileError, warn
from msabert.patent.record import Skipped
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit, record_units
from msabert.storage.base.records import Record, Stored
from msabert.storage.base.scores import csv_bytes
from msabert.storage.base.shards import HASH

NOT_FOUND = "not-found.csv"
WEEKLY_FILE = r"(?i:[a-z]{2,8}(\d\d)?(\d{6})(?:_wk\d\d?)?(?:_r\d{1,3})?\.zip)"
PATTERN = (
    rf"/({WEEKLY_FILE}|documents/US[A-Z]*\d+\.xml|readings/{HASH}\.json|numbers/{WEEKLY_FILE}\.json)"
)
_HEADER = ("id", "reason", "detail")


class FetchTarget(Record):
    """What becomes of one document."""

    id: str
    """The id to store it under: its grant's, if it stands in as the as-filed text."""
    cpc: tuple[str, ...] = ()
    """The API's symbols."""
    reported: bool = False
    """An earlier source has already counted it as unreadable."""


class ReadJob(Stored):
    """One source's worth of downloaded files. A worker is handed only the key."""

    key: str
    files: list[str]
    day: date | None = None
    """Set for a weekly file."""
    targets: dict[str, FetchTarget]
    whole: bool = False
    """Keep also the documents that are not among the targets."""


class WeekNumbers(Stored):
    """The lowest and highest number of each series (utility, D, RE...) in a weekly file."""

    day: date
    series: dict[str, tuple[int, int]]


def document_file(patent: str) -> str:
    return f"documents/{patent}.xml"


def write_reading(dataset: Dataset, reading: ReadJob) -> None:
    (dataset.raw / "readings").write_record(f"{reading.key}.json", reading, indent=None)


def has_reading(dataset: Dataset, key: str) -> bool:
    return (dataset.raw / "readings").exists(f"{key}.json")


def read_reading(dataset: Dataset, key: str) -> ReadJob:
    return (dataset.raw / "readings").read_record(f"{key}.json", ReadJob)


def remove_reading(dataset: Dataset, key: str) -> None:
    (dataset.raw / "readings").remove(f"{key}.json")


def write_numbers(dataset: Dataset, file: str, numbers: WeekNumbers) -> None:
    (dataset.raw / "numbers").write_record(f"{file}.json", numbers, indent=None)


def read_numbers(dataset: Dataset) -> dict[str, WeekNumbers]:
    """By the name of the weekly file."""
    folder = dataset.raw / "numbers"
    names = filter(re.compile(rf"{WEEKLY_FILE}\.json").fullmatch, folder.names())
    return {name.removesuffix(".json"): folder.read_record(name, WeekNumbers) for name in names}


def write_not_found(dataset: Dataset, missing: Sequence[Skipped]) -> str:
    """Replace the last fetch's list, which `--patents` can read again, and return its path."""
    if is_foreign_list(dataset.root, NOT_FOUND):
        warn(str(ForeignFileError(dataset.root.at(NOT_FOUND))))
        return "the warnings above"
    if not missing:
        dataset.root.remove(NOT_FOUND)
    else:
        rows = [_HEADER, *((m.document, m.reason, m.detail) for m in missing)]
        dataset.root.write_bytes(NOT_FOUND, csv_bytes(rows))
    return dataset.root.at(NOT_FOUND)


def is_foreign_list(folder: Folder, name: str) -> bool:
    return folder.exists(name) and not folder.read_bytes(name).startswith(csv_bytes([_HEADER]))


def units(dataset: Dataset) -> Iterator[Unit]:
    """The notes only. A download is checked each time that it is used, and fetched again if unsound."""
    yield from record_units(dataset.raw / "readings", rf"{HASH}\.json", ReadJob)
    yield from record_units(dataset.raw / "numbers", rf"{WEEKLY_FILE}\.json", WeekNumbers)
