"""`raw/`: the downloads, and the notes that say what to read from them and what they held."""

from collections.abc import Sequence
from datetime import date

from msabert.storage.dataset import Dataset
from msabert.storage.folder import Record, Stored
from msabert.storage.patents import Skipped
from msabert.storage.scores import csv_bytes

NOT_FOUND = "not-found.csv"


class Target(Record):
    """What becomes of one document."""

    id: str
    """The id to store it under: its grant's, if it stands in as the as-filed text."""
    cpc: tuple[str, ...] = ()
    """The API's symbols."""
    reported: bool = False
    """An earlier source has already counted it as unreadable."""


class Reading(Stored):
    """One source's worth of downloaded files. A worker is handed only the key."""

    key: str
    files: list[str]
    day: date | None = None
    """Set for a weekly file."""
    targets: dict[str, Target]
    whole: bool = False
    """Keep also the documents that are not among the targets."""


class WeekNumbers(Stored):
    """The lowest and highest number of each series (utility, D, RE...) in a weekly file."""

    day: date
    series: dict[str, tuple[int, int]]


def document_file(patent: str) -> str:
    return f"documents/{patent}.xml"


def write_reading(dataset: Dataset, reading: Reading) -> None:
    (dataset.raw / "readings").write_record(f"{reading.key}.json", reading, indent=None)


def read_reading(dataset: Dataset, key: str) -> Reading:
    return (dataset.raw / "readings").read_record(f"{key}.json", Reading)


def remove_reading(dataset: Dataset, key: str) -> None:
    (dataset.raw / "readings").remove(f"{key}.json")


def write_numbers(dataset: Dataset, file: str, numbers: WeekNumbers) -> None:
    (dataset.raw / "numbers").write_record(f"{file}.json", numbers, indent=None)


def read_numbers(dataset: Dataset) -> dict[str, WeekNumbers]:
    """By the name of the weekly file."""
    folder = dataset.raw / "numbers"
    return {n.removesuffix(".json"): folder.read_record(n, WeekNumbers) for n in folder.names(".json")}


def write_not_found(dataset: Dataset, missing: Sequence[Skipped]) -> str:
    """Replace the last fetch's list, which `--patents` can read again, and return its path."""
    if not missing:
        dataset.root.remove(NOT_FOUND)
    else:
        rows = [("id", "reason", "detail"), *((m.document, m.reason, m.detail) for m in missing)]
        dataset.root.write_bytes(NOT_FOUND, csv_bytes(rows))
    return dataset.root.at(NOT_FOUND)
