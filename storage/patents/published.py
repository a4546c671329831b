"""`patents/`, which shows exactly the rows that the catalogue has chosen."""

import re
from collections.abc import Iterator
from functools import partial

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Unit, record_units
from msabert.storage.base.records import Stored
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import SHARD

INDEX = "_index.json"
PUBLISHED = rf"{SHARD}-[0-9a-f]{{6}}\.parquet"


class PatentIndex(Stored):
    """The checksum of each file in `patents/`."""

    files: dict[str, str] = {}


def read_index(dataset: Dataset) -> PatentIndex:
    found = dataset.patents.exists(INDEX)
    return dataset.patents.read_record(INDEX, PatentIndex) if found else PatentIndex()


def publish(catalogue: Catalogue) -> list[str]:
    """Bring `patents/` in line with the catalogue. A wholly current shard is linked, not copied.

    Returns the files that it removed.
    """
    dataset = catalogue.dataset
    present = {name for name in dataset.patents.names() if re.fullmatch(PUBLISHED, name)}
    old = read_index(dataset).files
    files = {}
    for shard, positions in catalogue.by_shard():
        rows = catalogue.rows[positions].tolist()
        name = f"{shard}-{fingerprint(rows)[:6]}.parquet"
        if name in present and name in old:
            files[name] = old[name]
        elif len(rows) == len((manifest := patents.read_manifest(dataset, shard)).ids):
            dataset.patents.link(name, dataset.parsed.at(f"{shard}.parquet"))
            files[name] = manifest.sha256
        else:
            table = patents.read_shard(dataset, shard).take(rows)
            files[name] = dataset.patents.write_table(name, table)
    if files != old:
        dataset.patents.write_record(INDEX, PatentIndex(files=files))
    for name in (stale := sorted(present - files.keys())):
        dataset.patents.remove(name)
    return list(map(dataset.patents.at, stale))


def published_units(dataset: Dataset) -> Iterator[Unit]:
    yield from record_units(dataset.patents, INDEX, PatentIndex)
    for name, sha256 in read_index(dataset).files.items():
        yield Unit(partial(dataset.patents.read_bytes, name, sha256), (dataset.patents.at(name),))
