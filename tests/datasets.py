"""Small synthetic data folders for tests."""

import random

from msabert.patent.record import Patent
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source

WORDS = "a the valve battery signal layer protein engine fiber wall method device of with".split()  # noqa: SIM905


def store_patents(path, patents, revision=0):
    """Add the patents to the data folder at `path` as one source."""
    dataset, patents = Dataset.at(path), list(patents)
    key = fingerprint([patent.row() for patent in patents], revision)
    write_source(dataset, key, "synthetic", patents, revision)
    add_sources(dataset, [key])
    return dataset


def prose(words, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def random_patents(count, first=0, description=60):
    return [
        Patent(
            id=f"US{9_000_000 + n}",
            title=prose(4, 4 * n),
            abstract=prose(20 + n % 7, 4 * n + 1),
            claims=prose(30 + n % 11, 4 * n + 2),
            description=prose(description + n % 13, 4 * n + 3),
            cpc=("ABCH"[n % 4] + "01M4/13",),
        )
        for n in range(first, first + count)
    ]
