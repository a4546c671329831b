"""Turn the user's files into stored sources."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msabert.errors import MsabertError
from msabert.pipeline.documents.files import file_name, open_file
from msabert.pipeline.documents.read import read_documents
from msabert.storage.batches import assign_batches
from msabert.storage.dataset import Dataset
from msabert.storage.folder import fingerprint
from msabert.storage.patents import Patent, Skipped, SourceRecord, write_source

READER_VERSION = (1, 1)
"""Part of every source's key. Raising it has a file read again when it is next given, and no other."""
SMALL_BYTES = 1_000_000
MANY_FILES = 20


@dataclass(frozen=True)
class FileSource:
    """One file, or a batch of small ones."""

    key: str
    paths: tuple[str, ...]

    @property
    def name(self) -> str:
        others = len(self.paths) - 1
        return file_name(self.paths[0]) + (f" and {others} more" if others else "")


def revision_of(name: str) -> int:
    """2 for `ipg260106_r2.zip`, 0 for an original."""
    match = re.search(r"\d_r(\d{1,3})(\.\w+)+$", name, re.IGNORECASE)
    return int(match[1]) if match else 0


def file_sources(dataset: Dataset, paths: Sequence[str]) -> list[FileSource]:
    """A source per file, in order. Where there are many small USPTO files, they share sources."""
    files: dict[str, str] = {}
    small = []
    for path in paths:
        key, size = _identify(path)
        files.pop(key, None)
        files[key] = path
        if size < SMALL_BYTES and path.lower().endswith((".xml", ".txt")) and not revision_of(path):
            small.append(key)
    batches = assign_batches(dataset, small) if len(small) > MANY_FILES else {}
    place = {key: index for index, key in enumerate(files)}
    batched = {member for members in batches.values() for member in members}
    groups = batches | {key: [key] for key in files if key not in batched}
    # Batches keep their order, old before new, so that an edited file beats its earlier text.
    first = min((place[member] for member in batched), default=0)
    order = sorted(groups, key=lambda key: place.get(key, first))
    return [FileSource(key, tuple(files[member] for member in groups[key])) for key in order]


def ingest(dataset: Dataset, source: FileSource) -> SourceRecord:
    first = source.paths[0]
    documents = read_documents(first) if len(source.paths) == 1 else _read_batch(source.paths)
    return write_source(dataset, source.key, source.name, documents, revision_of(first))


def ingest_file(dataset: Dataset, path: str) -> SourceRecord:
    """Store one file's patents. They count once its key is given to `add_sources`."""
    return ingest(dataset, file_sources(dataset, [str(path)])[0])


def _identify(path: str) -> tuple[str, int]:
    """The file's key and size. Its name is in the key because rows carry it, as may their ids."""
    with open_file(path) as file:
        digest = hashlib.sha256()
        while block := file.read(2**20):
            digest.update(block)
        return fingerprint(digest.hexdigest(), file_name(path), READER_VERSION), file.tell()


def _read_batch(paths: Sequence[str]) -> Iterator[Patent | Skipped]:
    for path in paths:
        try:
            yield from read_documents(path)
        except MsabertError as error:
            yield Skipped(document=file_name(path), reason="unreadable file", detail=str(error))
