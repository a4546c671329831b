"""Small files that are read as one source, remembered so that a new file regroups none of the old."""

import re
from collections.abc import Sequence

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Stored, fingerprint
from msabert.storage.base.shards import HASH
from msabert.storage.patents.patents import SHARD_PATENTS, read_source


class FileBatch(Stored):
    members: list[str]


def assign_batches(dataset: Dataset, members: Sequence[str]) -> dict[str, list[str]]:
    """Map source keys to the `members` (file keys) that they hold, or will hold once read."""
    folder = dataset.parsed / "batches"
    left = dict.fromkeys(members)
    batches = {}
    for name in filter(re.compile(rf"{HASH}\.json").fullmatch, folder.names()):
        key = name.removesuffix(".json")
        asked = [member for member in folder.read_record(name, FileBatch).members if member in left]
        if asked and read_source(dataset, key):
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
