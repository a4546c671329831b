"""`us-outcomes/`: the outcomes of all US patents, joined once for each edition of the tables."""

from collections.abc import Iterator

from msabert.storage.dataset import Dataset
from msabert.storage.folder import Stored, Unit
from msabert.storage.shards import HASH

PLACE = "us-outcomes"
PATTERN = rf"/{HASH}\.(json|parquet)"


class Edition(Stored):
    pass


def units(dataset: Dataset) -> Iterator[Unit]:
    yield from ()
