"""The folder of `--outcomes`. It is the user's, so a record there says which files msabert wrote."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from msabert.notices import DamagedError, MsabertError, Remedy
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder
from msabert.storage.base.records import Record, Stored
from msabert.storage.downloads.quota import user_cache
from msabert.storage.upkeep.locks import locked

FILE = "msabert-downloads.json"
UNFINISHED = ".msabert-download.partial"


class Download(Record):
    release: str
    """What the listing said of the file. It changes when the file does."""
    content: str
    """The fingerprint of the zip's checksums. A file with another is not ours."""


class Downloads(Stored):
    files: dict[str, Download] = {}
    checked: dict[str, str] = {}
    """The `_state` in which each of the user's own files was found sound. They stay the user's."""


def read_downloads(folder: Path) -> Downloads:
    place = Folder(str(folder))
    place.require_ours(FILE)
    try:
        return place.read_record(FILE, Downloads) if place.exists(FILE) else Downloads()
    except DamagedError:
        raise MsabertError(f"{place.at(FILE)} is damaged. Delete it and run again.") from None


def is_checked(folder: Path, path: Path) -> bool:
    return read_downloads(folder).checked.get(path.name) == _state(path)


def note_checked(folder: Path, path: Path, md5: str) -> None:
    """Our unfinished download of the same file is of no more use."""
    record = read_downloads(folder)
    record = record.model_copy(update={"checked": record.checked | {path.name: _state(path)}})
    with suppress(OSError):  # In a folder that may only be read, the file is checked each time.
        Folder(str(folder)).write_record(FILE, record)
        _unfinished(folder, md5).unlink(missing_ok=True)


def _state(path: Path) -> str:
    return fingerprint(path.stat().st_size, path.stat().st_mtime_ns)


def _unfinished(folder: Path, md5: str) -> Path:
    return folder / f"{UNFINISHED}{md5 and '-'}{md5}"


@contextmanager
def downloading_into(folder: Path) -> Iterator[None]:
    """One writer at a time. The lock lies in the cache, to leave nothing among the user's files."""
    lock = Folder(str(user_cache() / "outcomes" / fingerprint(os.path.realpath(folder))))
    with locked(lock, Folder(str(folder))):
        try:
            yield
        finally:
            if (folder / UNFINISHED).exists():
                (folder / UNFINISHED).unlink()


def open_unfinished(folder: Path, md5: str = "") -> IO[bytes]:
    """The start of a file whose checksum is known stays for the next run, which goes on from there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (path := _unfinished(folder, md5)).touch()
        return path.open("r+b" if md5 else "w+b")
    except OSError as error:
        raise MsabertError(
            f"Cannot write in {folder}: {error.strerror}.", Remedy("Check {outcomes}.")
        ) from None


def keep_download(unfinished: Path, name: str, download: Download, outdated: list[str]) -> None:
    """Give the unfinished file its name, in the place of our `outdated` files.

    In this order, a kill at any point leaves no file of ours that the record does not know.
    """
    folder = unfinished.parent
    for old in outdated:
        (folder / old).unlink(missing_ok=True)
    if os.path.lexists(folder / name):
        raise MsabertError(f"{folder / name} was not written by msabert, and is left. Move it away.")
    record = read_downloads(folder)
    files = {file: entry for file, entry in record.files.items() if file not in outdated}
    Folder(str(folder)).write_record(
        FILE, Downloads(files=files | {name: download}, checked=record.checked)
    )
    unfinished.rename(folder / name)
