"""Turn the user's files into stored sources."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import islice

from msabert.notices import MsabertError
from msabert.patent.numbers import spelling_key
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.files import file_name, filesystem, open_file
from msabert.pipeline.sources.read import examine, group_files, read_documents, read_together
from msabert.pipeline.sources.remembered import fitting_columns, recall_columns
from msabert.pipeline.sources.tables.columns import Choices, meaning
from msabert.pipeline.sources.tables.joins import are_bulk
from msabert.pipeline.sources.tables.table_reader import json_files
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents.sources import (
    SourceRecord,
    assign_batches,
    read_source,
    stored_ids,
    write_source,
)

READER_VERSION = (1, 1)
"""Part of every source's key. Raising it has a file read again when it is next given, and no other."""
OWN_READER_VERSION = 4
"""The same, for tables and drafts alone."""
SMALL_BYTES = 1_000_000
MANY_FILES = 20


@dataclass(frozen=True)
class FileSource:
    """One file, tables that are joined, or a batch of small files."""

    key: str
    paths: tuple[str, ...]
    files: tuple[str, ...] = ()
    """The keys of the tables or the draft. Empty for USPTO text and for a batch."""
    columns: Mapping[str, Choices] = field(default_factory=dict)
    """For each table, what `--column` says of it."""
    selection: str = ""
    """The fingerprint of the ids that it is limited to."""
    fields: tuple[str, ...] = ()
    """The fields that its tables have a column for."""
    copies: tuple[str, ...] = ()
    """Other given paths of the same files."""

    @property
    def name(self) -> str:
        others = len(self.paths) - 1
        return file_name(self.paths[0]) + (f" and {others} more" if others else "")


def revision_of(name: str) -> int:
    """2 for `ipg260106_r2.zip`, 0 for an original."""
    match = re.search(r"\d_r(\d{1,3})(\.\w+)+$", name, re.IGNORECASE)
    return int(match[1]) if match else 0


def file_sources(
    dataset: Dataset,
    paths: Sequence[str],
    columns: Choices | None = None,
    wanted: Set[str] | None = None,
    force: bool = False,
) -> list[FileSource]:
    """A source per file, in order. Tables to be joined share one, and so do many small USPTO files.

    `wanted` chooses among the patents of a database's tables, and leaves other files whole.
    """
    identities = {path: _identify(path) for path in paths}
    unique = {key: path for path, (key, _) in identities.items()}
    paths = [path for path, (key, _) in identities.items() if unique[key] == path]
    copies = defaultdict(list)
    for path in sorted(identities.keys() - paths):
        copies[identities[path][0]].append(path)
    choices = recall_columns(dataset, paths, columns or {})
    examined = {path: examine(path, choices[path]) for path in paths}
    shapes = {path: shape for path, (_, shape) in examined.items() if shape}
    sources, small = {}, []
    for group in group_files(paths, shapes):
        path, (key, size) = group[0], identities[group[0]]
        source = FileSource(key, (path,))
        if not examined[path][0]:
            files = tuple(identities[member][0] for member in group)
            tables = {member: choices[member] for member in group if member in shapes}
            chosen = wanted is not None and are_bulk([shapes[member] for member in tables])
            selection = fingerprint(sorted(wanted or ())) if chosen else ""
            fitting = [fitting_columns(member, given) for member, given in tables.items()]
            key = fingerprint(files, fitting, selection, OWN_READER_VERSION)
            fields = tuple(sorted({name for member in tables for name in shapes[member].fields}))
            others = tuple(copy for file in files for copy in copies[file])
            source = FileSource(key, tuple(group), files, tables, selection, fields, others)
        sources[key] = source
        batchable = path.lower().endswith((".xml", ".txt")) and not (revision_of(path) or source.files)
        small += [key] if batchable and size < SMALL_BYTES else []
    batches = assign_batches(dataset, small, force) if len(small) > MANY_FILES else {}
    place = {key: index for index, key in enumerate(sources)}
    batched = {member for members in batches.values() for member in members}
    groups = {
        key: FileSource(key, tuple(sources[member].paths[0] for member in members))
        for key, members in batches.items()
    } | {key: source for key, source in sources.items() if key not in batched}
    # Batches keep their order, old before new, so that an edited file beats its earlier text.
    first = min((place[member] for member in batched), default=0)
    return sorted(groups.values(), key=lambda source: place.get(source.key, first))


def offer_choice(paths: Sequence[str], columns: Choices) -> bool:
    """Whether `file_sources` would choose among the patents of some of these files."""
    shapes = {path: shape for path in paths if (shape := examine(path, columns)[1])}
    return any(
        are_bulk([shapes[p] for p in group if p in shapes]) for group in group_files(paths, shapes)
    )


def ingest(
    dataset: Dataset, source: FileSource, wanted: Set[str] | None = None, force: bool = False
) -> SourceRecord:
    """`wanted` is what `file_sources` was given."""
    first = source.paths[0]
    if source.columns:
        documents = read_together(source.columns, wanted if source.selection else None)
    else:
        documents = read_documents(first) if len(source.paths) == 1 else _read_batch(source.paths)
    old = read_source(dataset, source.key) if force and source.files else None
    return write_source(
        dataset,
        source.key,
        source.name,
        _under_stored_ids(documents, dataset, old) if old else documents,
        revision_of(first),
        source.files,
        source.selection,
        force=force,
        fields=source.fields,
        prefix=old.prefix if old else "",
    )


def _under_stored_ids(
    documents: Iterator[Patent | Skipped], dataset: Dataset, old: SourceRecord
) -> Iterator[Patent | Skipped]:
    stored = {spelling_key(id.removeprefix(old.prefix)): id for id in stored_ids(dataset, old)}
    for each in documents:
        if isinstance(each, Patent):
            # An earlier release took an id cell as it was written, even a row counter.
            cells = (t for name, t in each.cells.items() if t and (meaning(name) or ("",))[0] == "id")
            known = (stored.get(spelling_key(id)) for id in (each.id, *islice(cells, 1)))
            each = replace(each, id=next(filter(None, known), each.id))
        yield each


def file_key(path: str) -> str:
    return _identify(path)[0]


def _identify(path: str) -> tuple[str, int]:
    """The file's key and size. Its name is in the key because rows carry it, as may their ids."""
    if filesystem(path).isdir(path):
        keys, sizes = zip(*map(_identify, json_files(path)), strict=True)
        return fingerprint(keys, file_name(path)), sum(sizes)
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
