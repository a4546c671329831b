"""Small files that are read as one source, remembered so that a new file regroups none of the old."""

import re
from collections.abc import Sequence

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import fingerprint
from msabert.storage.base.records import Stored
from msabert.storage.base.shards import HASH
from msabert.storage.patents.sources import SHARD_PATENTS, read_source


class FileBatch(Stored):
    members: list[str]


def assign_batches(
    dataset: Dataset, members: Sequence[str], force: bool = False
) -> dict[str, list[str]]:
    """Map source keys to the `members` (file keys) that they hold, or will hold once read.

    With `force`, a batch is taken only if all its files are given, as it will be read from those.
    """
    folder = dataset.parsed / "batches"
    left = dict.fromkeys(members)
    batches = {}
    for name in filter(re.compile(rf"{HASH}\.json").fullmatch, folder.names()):
        key = name.removesuffix(".json")
        held = folder.read_record(name, FileBatch).members
        asked = [member for member in held if member in left]
        if asked and read_source(dataset, key) and not (force and asked != held):
            batches[key] = asked
            for member in asked:
                del left[member]
    rest = list(left)
    for start in range(0, len(rest), SHARD_PATENTS):
        group = rest[start : start + SHARD_PATENTS]
        key = fingerprint("batch", group)
        folder.write_record(f"{key}.json", FileBatch(members=group), indent=None)
        batches[key] = group
    return batches
