"""`aliases.json`: the names that the user has given to other owners."""

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import Stored

FILE = "aliases.json"


class Aliases(Stored):
    origin: str = ""
    """The user's table, seen from the data folder."""
    rows: list[tuple[str, str]] = []
    """Its names and their owners, for when it is gone."""


def read_aliases(dataset: Dataset) -> Aliases:
    found = dataset.root.exists(FILE) and not dataset.root.is_foreign(FILE)
    return dataset.root.read_record(FILE, Aliases) if found else Aliases()


def write_aliases(dataset: Dataset, aliases: Aliases) -> None:
    if aliases != read_aliases(dataset):
        dataset.root.require_ours(FILE)
        dataset.root.write_record(FILE, aliases)
