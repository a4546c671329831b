"""`data-frames/`: the data frames that were given from Python, kept as tables for later stages."""

import re
from collections.abc import Iterator
from functools import partial

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import checksum
from msabert.storage.base.folder import Folder, Unit

PLACE = "data-frames"
NAME = r"frame-[0-9a-f]{8}\.jsonl"
"""The rows as they were given, named by their checksum. They have no format of ours."""


def keep_frame(dataset: Dataset, lines: bytes) -> str:
    """Equal frames get one path, so that rows without an id match between `files` and `labels`."""
    folder, name = dataset.root / PLACE, _name(lines)
    dataset.start()
    folder.write_bytes(name, lines)
    return folder.at(name)


def units(dataset: Dataset) -> Iterator[Unit]:
    folder = dataset.root / PLACE
    for name in filter(re.compile(NAME).fullmatch, folder.names()):
        yield Unit(partial(_check, folder, name), (folder.at(name),))


def _name(lines: bytes) -> str:
    return f"frame-{checksum(lines)[:8]}.jsonl"


def _check(folder: Folder, name: str) -> None:
    if _name(folder.read_bytes(name)) != name:
        raise DamagedError(folder.at(name))
