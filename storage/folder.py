"""A folder on a disk or in an object store, whose files appear whole or not at all."""

import hashlib
import io
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, ValidationError

from msabert.errors import DamagedError, MsabertError

FORMAT_VERSION = 1
PARTIAL = ".partial-"


class Record(BaseModel):
    """A frozen value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, protected_namespaces=(), ser_json_inf_nan="null")


class Stored(Record):
    """The top level of a stored file."""

    format_version: int = FORMAT_VERSION


S = TypeVar("S", bound=Stored)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(*values: object) -> str:
    """A short name that is the same for the same JSON-like values."""
    return checksum(json.dumps(values, sort_keys=True, default=str).encode())[:24]


def parse_record(kind: type[S], content: bytes, where: str) -> S:
    try:
        version = Stored.model_validate_json(content).format_version
        if version > FORMAT_VERSION:
            raise MsabertError(
                f"{where} has format version {version}, and this msabert reads up to "
                f"{FORMAT_VERSION}. Upgrade msabert."
            )
        return kind.model_validate_json(content)
    except ValidationError:
        raise DamagedError(where) from None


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
            return fsspec.filesystem(self.url.partition("://")[0], use_listings_cache=False)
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

    def remove(self, name: str = "") -> None:
        with suppress(FileNotFoundError):
            if self.is_local and os.path.isfile(self.at(name)):
                os.unlink(self.at(name))
            else:
                self.fs.rm(self.at(name), recursive=True)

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

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """Stream into a file that gets its name only if the block ends without an error."""
        if not self.is_local:
            with self.fs.open(self.at(name), "wb", autocommit=False) as upload:
                yield upload
            upload.commit()
            return
        with self._renamed_to(name) as partial, partial.open("wb") as file:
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
        with self._renamed_to(name) as partial:
            try:
                os.link(source, partial)
            except OSError:
                self.fs.cp_file(source, str(partial))

    def read_record(self, name: str, kind: type[S]) -> S:
        return parse_record(kind, self.read_bytes(name), self.at(name))

    def write_record(self, name: str, record: Stored, indent: int | None = 2) -> None:
        self.write_bytes(name, record.model_dump_json(indent=indent).encode() + b"\n")

    def read_table(
        self, name: str, columns: list[str] | None = None, sha256: str | None = None
    ) -> pa.Table:
        try:
            source = io.BytesIO(self.read_bytes(name, sha256)) if sha256 else self.open(name)
            with source:
                return pq.ParquetFile(source, page_checksum_verification=True).read(columns)
        except (pa.ArrowException, OSError):
            raise DamagedError(self.at(name)) from None

    def write_table(self, name: str, table: pa.Table) -> str:
        """Write Parquet that carries the format version, and return its checksum."""
        metadata = {**(table.schema.metadata or {}), b"format_version": b"%d" % FORMAT_VERSION}
        sink = io.BytesIO()
        pq.write_table(
            table.replace_schema_metadata(metadata),
            sink,
            compression="zstd",
            write_page_checksum=True,
        )
        return self.write_bytes(name, sink.getvalue())

    @contextmanager
    def _renamed_to(self, name: str) -> Iterator[Path]:
        target = Path(self.at(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(PARTIAL + uuid.uuid4().hex)
        try:
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
