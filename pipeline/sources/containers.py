"""A file that is packed with gzip, or is the one table in a zip."""

import gzip
import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from msabert.notices import MsabertError
from msabert.pipeline.sources import archives
from msabert.pipeline.sources.archives import MAX_UNPACKED_BYTES, open_zip, visible_members
from msabert.pipeline.sources.files import suffix
from msabert.pipeline.sources.formats.weekly_file import HEAD_BYTES, is_uspto

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls"),
    *(".jsonl", ".ndjson", ".json", ".parquet", ".dta"),
)
ZIP, GZIP, OLD_OFFICE, PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str]]:
    """The content from its start, and the ending that it has inside. Other files come as they are."""
    with ExitStack() as stack:
        inner, ending, head = file, suffix(name), peek(file)
        if head.startswith(GZIP):
            inner = io.BufferedReader(_Gunzipped(file, name))
            ending = suffix(name[:-3]) if ending == ".gz" else ending
        elif head.startswith(ZIP):
            archive = stack.enter_context(open_zip(file, name))
            if member := _lone_table(archive):
                inner, ending = stack.enter_context(archive.open(member)), suffix(member.filename)
        head = peek(inner)
        if inner is not file and (head.startswith((ZIP, PARQUET)) or ending == ".dta"):
            # These formats are read out of order, and each step back would unpack from the start.
            packed, inner = inner, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, inner)
            inner.seek(0)
        yield inner, ending


def peek(file: IO[bytes], size: int = 64) -> bytes:
    file.seek(0)
    head = file.read(size)
    file.seek(0)
    return head


def _lone_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """A note may lie beside it. The tables that come with USPTO text are only its reports."""
    members = visible_members(archive)
    tables = [member for member in members if suffix(member.filename) in TABLE_SUFFIXES]
    tables = tables or [member for member in members if suffix(member.filename) == ".txt"]
    if len(tables) != 1 or "[Content_Types].xml" in archive.namelist():
        return None
    for member in members:
        with archive.open(member) as file:
            if is_uspto(file.read(HEAD_BYTES)):
                return None
    return tables[0]


class _Gunzipped(io.RawIOBase):
    """gzip does not declare its size, so the limits are checked as it is read."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._packed, self._name = file, name
        self._content = gzip.GzipFile(fileobj=cast(io.BufferedIOBase, file), mode="rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._content.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._content.read(min(len(buffer), 2**20))
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise MsabertError(
                f"{self._name} is a truncated or damaged gzip file ({error}). Download it again."
            ) from None
        allowed = max(archives.ALWAYS_UNPACKED_BYTES, archives.MAX_PACKING_RATIO * self._packed.tell())
        if self._content.tell() > min(MAX_UNPACKED_BYTES, allowed):
            raise MsabertError(
                f"{self._name} unpacks past the limit of {MAX_UNPACKED_BYTES // 2**20:,} MB or "
                f"{archives.MAX_PACKING_RATIO} times its size. Split or unpack it."
            )
        buffer[: len(block)] = block
        return len(block)
