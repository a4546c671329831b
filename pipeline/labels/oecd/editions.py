"""Find the OECD's tables in a folder, loose or inside zip and 7z archives, and open them."""

import lzma
import re
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from msabert.errors import MsabertError
from msabert.pipeline.documents.files import MAX_UNPACKED_BYTES, file_name, open_file, open_zip, suffix

WAITING_YEARS = 8
"""Filings younger than this at an edition's date are often undecided and little cited."""
MAX_NESTING = 3
TRIADIC = ("core", "uspto", "cpc", "ipc")

_ARCHIVES = (".zip", ".7z")
_TABLE = re.compile(
    r"(?:.*[_ -])?(?:tpf_(core|uspto|cpc|ipc)|patent_(quality)_uspto(?:_indic)?)"
    r"(?: ?\(\d+\))?\.(?:txt|csv|tsv)"
)
_UNNEEDED = re.compile(
    r".*(?:tpf_(?:epo|jpo|pct|priority|applicants|inventors)|quality_epo\w*|cohort)\.\w+"
)
_EDITION = re.compile(r"(?<!\d)20\d\d(?:0[1-9]|1[0-2])(?!\d)")


@dataclass(frozen=True)
class OecdTable:
    route: tuple[str, ...]
    """A path, then the member's name in each archive on the way."""
    edition: str

    @property
    def name(self) -> str:
        return file_name(self.route[-1])

    @property
    def cut_off(self) -> int:
        """The last filing year that is old enough to be labelled."""
        return int(self.edition[:4]) - WAITING_YEARS


def find_tables(folder: str) -> dict[str, OecdTable]:
    """The tables by kind: `quality` and those of `TRIADIC`. Of equal copies, the least packed."""
    root = Path(folder)
    if not root.exists():
        raise MsabertError(
            f"{folder} does not exist. Point `--oecd` at the folder with the OECD's tables, "
            "or drop it with `--forget oecd`."
        )
    paths = [root] if root.is_file() else sorted(path for path in root.rglob("*") if path.is_file())
    found = defaultdict(list)
    for route in (route for path in paths for route in _routes((str(path),))):
        if named := _TABLE.fullmatch(file_name(route[-1]).lower()):
            found[named[1] or named[2]].append(OecdTable(route, _edition(route)))
    # The two data sets of one release can carry different months, so each is checked by itself.
    for kinds in (TRIADIC, ("quality",)):
        editions = {table.edition: table.name for kind in kinds for table in found.get(kind, ())}
        if len(editions) > 1:
            names = " and ".join(f"{edition} ({name})" for edition, name in sorted(editions.items()))
            raise MsabertError(f"{folder} holds more than one edition: {names}. Keep one of them.")
    missing = [name for name in ("Core", "USPTO") if name.lower() not in found]
    if len(missing) == 1 or (missing and "quality" not in found):
        wanted = " or ".join(f"YYYYMM_TPF_{name}.txt" for name in missing)
        if len(missing) == 2:
            wanted += " or YYYYMM_OECD_PATENT_QUALITY_USPTO_INDIC.txt"
        seen = ", ".join(path.name for path in paths[:6]) or "nothing"
        raise MsabertError(
            f"{folder} has no {wanted}, loose or in a .zip or .7z (found: {seen}). "
            "The tables are free on request at oe.cd/ipstats."
        )
    return {kind: min(tables, key=lambda t: len(t.route)) for kind, tables in found.items()}


@contextmanager
def open_route(route: tuple[str, ...]) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if len(route) == 1:
            yield stack.enter_context(open_file(route[0]))
            return
        archive = stack.enter_context(_archive(route[:-1]))
        if suffix(route[-2]) == ".zip":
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
def _archive(route: tuple[str, ...]) -> Iterator[Any]:
    name = route[-1]
    with open_route(route) as file:
        if suffix(name) == ".zip":
            with open_zip(file, name) as archive:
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


def _routes(route: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    name = file_name(route[-1]).lower()
    if name.startswith(".") or _UNNEEDED.fullmatch(name):
        return
    if suffix(name) not in _ARCHIVES:
        yield route
        return
    if len(route) > MAX_NESTING:
        raise MsabertError(f"{route[0]} nests archives more than {MAX_NESTING} deep. Unpack it first.")
    with _archive(route) as archive:
        members = archive.namelist()
    for member in members:
        yield from _routes((*route, member))


def _edition(route: tuple[str, ...]) -> str:
    """The table's own prefix, else that of its archive or its folder."""
    for part in reversed([*Path(route[0]).parts[-2:], *"/".join(route[1:]).split("/")]):
        if found := _EDITION.search(part):
            return found[0]
    raise MsabertError(
        f"{route[-1]} does not name its edition, which decides what is too recent to label. "
        f"Rename it as the OECD does, as in 202501_{file_name(route[-1])}."
    )
