"""Opening a user's file, local or remote, with its faults put into words."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import fsspec
from fsspec.core import strip_protocol

from msabert.notices import MsabertError
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES

ENCODINGS = "utf-8 utf-8-sig utf-16 windows-1252 macroman gb18030 cp932 cp949 windows-1251"
HEAD_BYTES = 2**23
"""How much of a file shows its encoding."""


def filesystem(path: str) -> Any:
    try:
        return fsspec.filesystem(path.partition("://")[0] if "://" in path else "file")
    except (ImportError, ValueError) as error:
        raise MsabertError(f"Cannot open {path}: {error}") from None


def located(origin: str, paths: Iterable[str]) -> list[str]:
    """Sorted, and with the protocol of the path that they were found under."""
    fs = filesystem(origin)
    return sorted(fs.unstrip_protocol(path) if "://" in origin else path for path in paths)


def visible_files(folder: str) -> list[str]:
    depth = len(strip_protocol(folder))
    return located(
        folder, (path for path in filesystem(folder).find(folder) if "/." not in path[depth:])
    )


def file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def stem(name: str) -> str:
    name = re.sub(r"(?i)(\.[a-z]+)\.(?:gz|zip)$", r"\1", file_name(name))
    return name.rpartition(".")[0] or name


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


def text_encoding(file: IO[bytes]) -> str:
    import chardet

    file.seek(0)
    head, known = file.read(HEAD_BYTES), ENCODINGS.split()
    found = chardet.detect(
        head, max_bytes=HEAD_BYTES, include_encodings=known, no_match_encoding="utf-8"
    )
    return found["encoding"] or "utf-8"


@contextmanager
def as_text(file: IO[bytes], name: str, encoding: str) -> Iterator[IO[str]]:
    """The file from its start, with every kind of line end as a line feed."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding=encoding)
    try:
        yield text
    except UnicodeError:
        raise MsabertError(
            f"{name} is not UTF-8 text, or mixes encodings. Save it again as UTF-8."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def check_size(size: int, name: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise MsabertError(f"{name} is past the limit of {MAX_DOCUMENT_BYTES // 2**20} MB. Shorten it.")


def text_lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(MAX_DOCUMENT_BYTES):
        if len(line) == MAX_DOCUMENT_BYTES:
            raise MsabertError(
                f"{name} has a line past the limit of {MAX_DOCUMENT_BYTES // 2**20} MB. Shorten it."
            )
        yield line
