"""What `verify` checks of the index."""

from collections.abc import Iterator
from functools import partial

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Unit
from msabert.storage.index.index import INFO, index_folder, is_manifest, own_files, read_info


def units(dataset: Dataset) -> Iterator[Unit]:
    """The index is one unit: it is made again from the stored embeddings."""
    folder = index_folder(dataset)
    if files := sorted(own_files(folder), key=lambda path: path != INFO):
        yield Unit(partial(_check, dataset, files), tuple(map(folder.at, files)))


def _check(dataset: Dataset, files: list[str]) -> None:
    folder, info = index_folder(dataset), read_info(dataset)
    for path, sha256 in info.files.items() if info else ():
        if info and (path in files or not info.updating) and folder.checksum_of(path) != sha256:
            raise DamagedError(folder.at(path))
    if not info or info.updating:  # What an unfinished build wrote has no checksums yet.
        from msabert.storage.index.table import open_table

        for name in {path.partition(".")[0] for path in files if is_manifest(path)}:
            open_table(folder, name).head(1)
