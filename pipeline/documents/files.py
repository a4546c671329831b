"""Opening a user's file, local or remote, with its faults put into words."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import fsspec

from msabert.errors import MsabertError
from msabert.pipeline.formats.record import MAX_DOCUMENT_BYTES

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_PACKING_RATIO = 500
"""Patent text packs about 6 to 1, and a week unpacks to about 1 GB."""


def filesystem(path: str) -> Any:
    try:
        return fsspec.filesystem(path.partition("://")[0] if "://" in path else "file")
    except (ImportError, ValueError) as error:
        raise MsabertError(f"Cannot open {path}: {error}") from None


def file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def stem(name: str) -> str:
    return file_name(name).rpartition(".")[0] or file_name(name)


def suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if "." in file_name(name) else ""


@contextmanager
def open_file(path: str) -> Iterator[IO[bytes]]:
    try:
        file = filesystem(path).open(path, "rb") if "://" in path else open(path, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise MsabertError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise MsabertError(f"Cannot read {path}: {error.strerror or error}.") from None
    with file:
        if not file.seekable():
            raise MsabertError(f"{path} is a pipe. Save its content to a file, and name that.")
        yield file


@contextmanager
def open_zip(file: IO[bytes], name: str, limit: int = MAX_UNPACKED_BYTES) -> Iterator[zipfile.ZipFile]:
    """`zipfile` stops at a member's declared size, so checking the declarations is enough."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            unpacked = sum(member.file_size for member in members)
            packed = sum(member.compress_size for member in members)
            if unpacked > min(limit, max(2**26, MAX_PACKING_RATIO * packed)):
                raise MsabertError(
                    f"{name} unpacks to {unpacked / 2**20:,.0f} MB, past the limit of "
                    f"{limit // 2**20:,} MB or {MAX_PACKING_RATIO} times its size. Split or unpack it."
                )
            if any(member.flag_bits & 1 for member in members):
                raise MsabertError(f"{name} is protected by a password. Unpack it first.")
            yield archive
    except NotImplementedError:
        raise MsabertError(f"{name} uses an unusual kind of compression. Unpack it first.") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise MsabertError(
            f"{name} is a truncated or damaged zip ({error}). Download or save it again."
        ) from None


@contextmanager
def as_text(file: IO[bytes], name: str) -> Iterator[IO[str]]:
    """The file from its start as UTF-8, with every kind of line end as a line feed."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        yield text
    except UnicodeDecodeError:
        raise MsabertError(
            f"{name} is not UTF-8 text. Save it again with the UTF-8 encoding."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def text_lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(MAX_DOCUMENT_BYTES):
        if len(line) == MAX_DOCUMENT_BYTES:
            raise MsabertError(
                f"{name} has a line past the limit of {MAX_DOCUMENT_BYTES // 2**20} MB. Shorten it."
            )
        yield line
