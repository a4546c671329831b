"""A folder on a disk or in an object store, whose files appear whole or not at all."""

import hashlib
import io
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.core import strip_protocol

from msabert.notices import DamagedError, ForeignFileError, MsabertError
from msabert.storage.base.fingerprints import checksum
from msabert.storage.base.records import MARK, S, Stored, parse_record

RECORD = b"msabert"
PARTIAL = ".partial-"
PRIVATE = ".msabert-private"
"""What is made beside a file of this name is closed to other users."""
BATCH_ROWS = 8192
GROUP_ROWS = 2**17
"""Of a Parquet file. Writing and reading hold a whole group in memory."""


@dataclass(frozen=True)
class Unit:
    """Files that are made, checked and dropped together."""

    check: Callable[[], object]
    """Raises `DamagedError`."""
    files: tuple[str, ...]
    """What a repair removes, the marker of completeness first."""
    remedy: str = ""
    """Given only where it says more than the part's own."""


@dataclass(frozen=True)
class Folder:
    url: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.at(name))

    def __str__(self) -> str:
        return self.url

    def __reduce__(self) -> tuple[type["Folder"], tuple[str]]:
        return Folder, (self.url,)

    @cached_property
    def fs(self) -> Any:
        if self.is_local:
            return fsspec.filesystem("file")
        try:
            # Other processes write here, so a cached listing would be stale.
            protocol = self.url.partition("://")[0]
            pool = {"config_kwargs": {"max_pool_connections": 64}} if protocol == "s3" else {}
            return fsspec.filesystem(protocol, use_listings_cache=False, **pool)
        except (ImportError, ValueError) as error:
            raise MsabertError(f"Cannot open {self.url}: {error}") from None

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def at(self, name: str) -> str:
        return f"{self.url.rstrip('/')}/{name}" if name else self.url

    def exists(self, name: str = "") -> bool:
        return bool(self.fs.exists(self.at(name)))

    def size(self, name: str) -> int:
        return int(self.fs.size(self.at(name)))

    def names(self, suffix: str = "") -> list[str]:
        """The finished files and folders directly in here, sorted."""
        try:
            paths = self.fs.ls(self.url, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        found = (path.rstrip("/").rpartition("/")[2] for path in paths)
        return sorted(n for n in found if n.endswith(suffix) and not n.startswith("."))

    def files(self, name: str = "") -> list[str]:
        """The path, from here, of every file at or below `name`."""
        depth = len(strip_protocol(self.url).rstrip("/")) + 1
        return sorted(path[depth:] for path in self.fs.find(self.at(name)))

    def sizes(self) -> dict[str, int]:
        """The bytes of every file in or below it. A second name of a file takes none."""
        depth, seen, sizes = len(strip_protocol(self.url).rstrip("/")) + 1, set(), {}
        if self.is_local:
            found = _local_files(strip_protocol(self.url))
        else:
            found = ((p, info["size"], p) for p, info in self.fs.find(self.url, detail=True).items())
        for path, size, identity in sorted(found):
            sizes[path[depth:]] = 0 if identity in seen else size
            seen.add(identity)
        return sizes

    def remove(self, name: str = "") -> None:
        """Remove one file, or a folder that is empty. Nothing here deletes a tree."""
        with suppress(FileNotFoundError):
            if not (self.is_local and os.path.isdir(self.at(name))):
                self.fs.rm_file(self.at(name))
            elif not os.listdir(self.at(name)):
                os.rmdir(self.at(name))

    def is_foreign(self, name: str) -> bool:
        """Whether this JSON, Parquet or safetensors file is there and lacks our mark.

        A file of ours that is cut short still counts as ours.
        """
        if not self.fs.isfile(self.at(name)):
            return self.exists(name)
        with self.open(name) as file:
            start = file.read(2**16)
            if not name.endswith(".parquet"):
                return f'"{MARK}"'.encode() not in start
            try:
                return MARK.encode() not in (pq.ParquetFile(file).schema_arrow.metadata or {})
            except (pa.ArrowException, OSError):
                return not start.startswith(b"PAR1")

    def require_ours(self, name: str) -> None:
        """Call it before writing under a name that anyone might choose."""
        if self.is_foreign(name):
            raise ForeignFileError(self.at(name))

    def open(self, name: str) -> IO[bytes]:
        try:
            file: IO[bytes] = self.fs.open(self.at(name), "rb")
        except FileNotFoundError:
            raise DamagedError(self.at(name)) from None
        return file

    def read_bytes(self, name: str, sha256: str | None = None) -> bytes:
        try:
            content: bytes = self.fs.cat_file(self.at(name))
        except FileNotFoundError:
            raise DamagedError(self.at(name)) from None
        if sha256 and checksum(content) != sha256:
            raise DamagedError(self.at(name))
        return content

    def read_range(self, name: str, start: int, end: int) -> bytes:
        if not self.is_local:
            return bytes(self.fs.cat_file(self.at(name), start=start, end=end))
        descriptor = os.open(self.at(name), os.O_RDONLY)  # A file object costs more than a short read.
        try:
            return os.pread(descriptor, end - start, start)
        finally:
            os.close(descriptor)

    @contextmanager
    def writing(self, name: str, private: bool = False) -> Iterator[IO[bytes]]:
        """Stream into a file that gets its name only if the block ends without an error.

        Other users cannot read a `private` one, unless they could read the file that it replaces.
        """
        if not self.is_local:
            with self.fs.open(self.at(name), "wb", autocommit=False) as upload:
                yield upload
            upload.commit()
            return
        with self._renamed_to(name) as unfinished:
            target = Path(self.at(name))
            mode = target.stat().st_mode if private and target.exists() else 0o600 if private else 0o666
            unfinished.touch(mode & _allowed(target) & 0o666)
            with unfinished.open("wb") as file:
                yield file

    def write_bytes(self, name: str, content: bytes) -> str:
        """Write a file and return its checksum."""
        if self.is_local:
            with self.writing(name) as file:
                file.write(content)
        else:
            self.fs.pipe_file(self.at(name), content)
        return checksum(content)

    def link(self, name: str, source: str) -> None:
        """Give the file at `source` a second name here, without a second copy where possible."""
        if not self.is_local:
            self.fs.cp_file(source, self.at(name))
            return
        with self._renamed_to(name) as unfinished:
            try:
                os.link(source, unfinished)
            except OSError:
                self.fs.cp_file(source, str(unfinished))

    def read_record(self, name: str, kind: type[S]) -> S:
        return parse_record(kind, self.read_bytes(name), self.at(name))

    def write_record(self, name: str, record: Stored, indent: int | None = 2) -> str:
        content = record.model_dump_json(indent=indent, by_alias=True)
        return self.write_bytes(name, content.encode() + b"\n")

    def read_table(
        self, name: str, columns: list[str] | None = None, sha256: str | None = None
    ) -> pa.Table:
        try:
            source = io.BytesIO(self.read_bytes(name, sha256)) if sha256 else self.open(name)
            with source:
                file = pq.ParquetFile(source, page_checksum_verification=True)
                return file.read(columns, use_threads=file.metadata.num_rows > BATCH_ROWS)
        except (pa.ArrowException, OSError):
            raise DamagedError(self.at(name)) from None

    def read_described(
        self, name: str, kind: type[S], columns: list[str] | None = None
    ) -> tuple[pa.Table, S]:
        """A table, and the record that `write_table` put in its metadata."""
        table = self.read_table(name, columns)
        if RECORD not in (metadata := table.schema.metadata or {}):
            raise ForeignFileError(self.at(name))
        return table, parse_record(kind, metadata[RECORD], self.at(name))

    def read_batches(self, name: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        try:
            with self.open(name) as source:
                file = pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
                for group in range(file.num_row_groups):
                    yield from file.iter_batches(BATCH_ROWS, [group], columns)
        except (pa.ArrowException, OSError):
            raise DamagedError(self.at(name)) from None

    def checksum_of(self, name: str) -> str:
        with self.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def write_table(
        self, name: str, table: pa.Table, record: Stored | None = None, version: int = 1
    ) -> str:
        """Write Parquet that carries its format version and any record. Returns its checksum."""
        sink = io.BytesIO()
        _write_parquet(sink, [table], record, version)
        return self.write_bytes(name, sink.getvalue())

    def write_tables(
        self, name: str, tables: Iterable[pa.Table], version: int = 1, record: Stored | None = None
    ) -> str:
        """The same, for a table that comes in pieces and need not fit in memory."""
        with self.writing(name) as file:
            _write_parquet(file, tables, record, version)
        return self.checksum_of(name)

    @contextmanager
    def _renamed_to(self, name: str) -> Iterator[Path]:
        target = Path(self.at(name))
        make_folder(target.parent)
        unfinished = target.with_name(PARTIAL + uuid.uuid4().hex)
        try:
            yield unfinished
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)


def _local_files(folder: str, top: bool = True) -> Iterator[tuple[str, int, object]]:
    """Path, size and inode, far sooner than fsspec gives them. A part may be a link to a folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=top):
                yield from _local_files(entry.path, top=False)
                continue
            with suppress(FileNotFoundError):
                stat = entry.stat(follow_symlinks=False)
                yield entry.path, stat.st_size, (stat.st_dev, stat.st_ino)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(_allowed(path), exist_ok=True)


def make_private(path: Path) -> None:
    """Close a new data folder to other users. If the user made the folder, it stays as it is,
    and only what msabert puts into it is closed.
    """
    make_folder(path.parent)
    path.mkdir(0o700, exist_ok=True)
    if path.stat().st_mode & 0o077:
        (path / PRIVATE).touch()


def _allowed(path: Path) -> int:
    return 0o700 if (path.parent / PRIVATE).exists() else 0o777


def _write_parquet(
    file: IO[bytes], tables: Iterable[pa.Table], record: Stored | None, version: int
) -> None:
    pieces = iter(tables)
    first = next(pieces)
    metadata = {**(first.schema.metadata or {}), MARK: str(record.VERSION if record else version)}
    if record:
        metadata[RECORD] = record.model_dump_json()
    schema = first.schema.with_metadata(metadata)
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        for table in chain([first], pieces):
            writer.write_table(table, GROUP_ROWS)


def remove_files(urls: Iterable[str], top: Folder) -> None:
    """In this order, and then the folders below `top` that this has emptied."""
    parents: set[str] = set()
    for url in urls:
        Folder(url).remove()
        while (url := url.rpartition("/")[0]).startswith(top.at("_")[:-1]):
            parents.add(url)
    for parent in sorted(parents, reverse=True) if top.is_local else ():
        Folder(parent).remove()


def record_units(folder: Folder, pattern: str, kind: type[Stored]) -> Iterator[Unit]:
    """A unit for each JSON file in `folder` whose name matches."""
    for name in folder.names():
        if re.fullmatch(pattern, name):
            yield Unit(partial(folder.read_record, name, kind), (folder.at(name),))
