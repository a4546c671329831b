"""Files inside zip and 7z archives, opened within limits."""

import lzma
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from msabert.notices import MsabertError
from msabert.pipeline.sources.files import file_name, open_file, suffix

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_PACKING_RATIO = 500
"""Patent text packs about 6 to 1, and a week unpacks to about 1 GB."""
ALWAYS_UNPACKED_BYTES = 2**26
MAX_NESTING = 3
MAX_XML_BYTES, MAX_XML_ELEMENTS = 2**26, 1_500_000
"""For the parts of a Word file or workbook that are parsed whole, all together."""
Route = tuple[str, ...]
"""A path, then the member's name in each archive on the way."""


@contextmanager
def open_zip(file: IO[bytes], name: str, limit: int = MAX_UNPACKED_BYTES) -> Iterator[zipfile.ZipFile]:
    """`zipfile` stops at a member's declared size, so checking the declarations is enough."""
    try:
        with _zip_file(file) as archive:
            members = archive.infolist()
            unpacked = sum(member.file_size for member in members)
            packed = sum(member.compress_size for member in members)
            if unpacked > min(limit, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)):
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


def _zip_file(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from None
    if any(member.header_offset < 0 for member in archive.infolist()):
        raise zipfile.BadZipFile("a file lies before its start")
    return archive


def check_parts(
    archive: zipfile.ZipFile, name: str, parts: Iterable[zipfile.ZipInfo], scale: int = 1
) -> None:
    """An XML element takes some hundred bytes of memory, however well it packs."""
    size = elements = 0
    for part in parts:
        with archive.open(part) as file:
            if (head := file.read(512)).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] not in b"<":
                continue
            size, elements = size + part.file_size, elements + head.count(b"<")
            while size <= scale * MAX_XML_BYTES and (block := file.read(2**22)):
                elements += block.count(b"<") - block.count(b"</")
        if size > scale * MAX_XML_BYTES or elements > scale * MAX_XML_ELEMENTS:
            raise MsabertError(
                f"{name} unpacks past the limit of {scale * MAX_XML_BYTES >> 20} MB or "
                f"{scale * MAX_XML_ELEMENTS:,} elements of XML, in {part.filename}. Shorten it."
            )


def visible_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    named = (member for member in archive.infolist() if not member.filename.endswith("/"))
    return [member for member in named if not file_name(member.filename).startswith(".")]


@contextmanager
def open_route(route: Route, limit: int = MAX_UNPACKED_BYTES) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if len(route) == 1:
            yield stack.enter_context(open_file(route[0]))
            return
        archive = stack.enter_context(open_archive(route[:-1], limit))
        if suffix(route[-2]) != ".7z":
            yield stack.enter_context(archive.open(route[-1]))
            return
        # py7zr only pushes bytes, so a member goes through the disk rather than through memory.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="msabert-"))
        archive.extract(scratch, [route[-1]])
        unpacked = [p for p in Path(scratch).rglob("*") if p.is_file() and not p.is_symlink()]
        if len(unpacked) != 1:
            raise MsabertError(f"{route[-1]} in {route[-2]} is not one plain file. Unpack it first.")
        yield stack.enter_context(unpacked[0].open("rb"))


@contextmanager
def open_archive(route: Route, limit: int = MAX_UNPACKED_BYTES) -> Iterator[Any]:
    name = route[-1]
    with open_route(route) as file:
        if suffix(name) != ".7z":
            with open_zip(file, name, limit) as archive:
                yield archive
            return
        import py7zr
        from py7zr.exceptions import ArchiveError, PasswordRequired

        try:
            with py7zr.SevenZipFile(file) as packed:
                if sum(member.uncompressed for member in packed.list()) > MAX_UNPACKED_BYTES:
                    raise MsabertError(
                        f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Unpack it first."
                    )
                yield packed
        except PasswordRequired:
            raise MsabertError(f"{name} is protected by a password. Unpack it first.") from None
        except (ArchiveError, lzma.LZMAError, EOFError, struct.error) as error:
            raise MsabertError(
                f"{name} is a truncated or damaged 7z archive ({error}). Download it again."
            ) from None


def routes(route: Route, unneeded: re.Pattern[str]) -> Iterator[Route]:
    name = file_name(route[-1]).lower()
    if name.startswith(".") or unneeded.fullmatch(name):
        return
    if suffix(name) not in (".zip", ".7z"):
        yield route
        return
    if len(route) > MAX_NESTING:
        raise MsabertError(f"{route[0]} nests archives more than {MAX_NESTING} deep. Unpack it first.")
    with open_archive(route) as archive:
        members = archive.namelist()
    for member in members:
        yield from routes((*route, member), unneeded)
