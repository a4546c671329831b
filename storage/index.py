"""`index/`: the patents' words and vectors, for search."""

from collections.abc import Iterator

from msabert.storage.dataset import Dataset
from msabert.storage.folder import Stored, Unit

PLACE = "index"
PATTERN = r"/index\.json"


class IndexInfo(Stored):
    pass


def units(dataset: Dataset) -> Iterator[Unit]:
    yield from ()
