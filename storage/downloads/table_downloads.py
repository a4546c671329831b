"""The folder of `--outcomes`. It is the user's, so a record there says which files msabert wrote."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msabert.notices import DamagedError, MsabertError, Remedy
from msabert.storage.base.folder import Folder, fingerprint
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


def read_downloads(folder: Path) -> dict[str, Download]:
    place = Folder(str(folder))
    place.require_ours(FILE)
    try:
        return place.read_record(FILE, Downloads).files if place.exists(FILE) else {}
    except DamagedError:
        raise MsabertError(f"{place.at(FILE)} is damaged. Delete it and run again.") from None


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
        (path := folder / f"{UNFINISHED}{md5 and '-'}{md5}").touch()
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
    kept = {file: entry for file, entry in read_downloads(folder).items() if file not in outdated}
    Folder(str(folder)).write_record(FILE, Downloads(files=kept | {name: download}))
    unfinished.rename(folder / name)
