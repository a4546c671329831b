"""PatentsView's tables on Zenodo, which needs no key and is never sent one."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from time import monotonic
from typing import IO

import requests

from msabert.notices import MsabertError, say
from msabert.pipeline.sources.patentsview.table_files import kind_of, table_in_name
from msabert.pipeline.sources.portal.client import (
    BadFileError,
    TryAgain,
    origin_of,
    pause_after,
    retrying,
)
from msabert.settings.fetch import RECORDS

OFFICIAL_URL = "https://zenodo.org"
BYTES_A_SECOND = 1e6
TIMEOUTS = (30, 120)
REPORT_SECONDS = 30
RANGE_TRIES = 3
"""So many answers in a row must ignore `Range` before the stored bytes are waited through again."""


@dataclass(frozen=True)
class ArchivedFile:
    record: int
    name: str
    size: int
    md5: str


def md5_of(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "md5").hexdigest()  # type: ignore[call-overload]


class Archive:
    def __init__(self, chosen: Mapping[str, int] | None = None) -> None:
        """`chosen` replaces some of `RECORDS`."""
        self.chosen = dict(chosen or {})
        self.url = (os.environ.get("MSABERT_ARCHIVE_URL") or OFFICIAL_URL).strip().rstrip("/")
        if not origin_of(self.url):
            raise MsabertError(f"MSABERT_ARCHIVE_URL is no web address. It looks like {OFFICIAL_URL}.")
        self._session = requests.Session()
        # Zenodo throttles the default agent of `requests`, and asks for one that says what it does.
        about = f"{OFFICIAL_URL}/records/{RECORDS['tables']}"
        agent = f"msabert/{version('msabert')} (patent research; {about})"
        self._session.headers.update({"User-Agent": agent, "Accept-Encoding": "identity"})
        self._ignored = 0

    def record_of(self, table: str) -> int:
        return (RECORDS | self.chosen)[kind_of(table)]

    def page(self, table: str) -> str:
        """Where a person can download it."""
        return f"{self.url}/records/{self.record_of(table)}"

    def files(self, record: int) -> dict[str, ArchivedFile]:
        """By table. Only plain names are taken from the listing, and none of its links."""

        def attempt(_: int) -> dict[str, ArchivedFile]:
            with self._get(f"record {record}", f"/api/records/{record}") as response:
                try:
                    listed = [
                        ArchivedFile(
                            record, f["key"], int(f["size"]), f["checksum"].removeprefix("md5:")
                        )
                        for f in response.json()["files"]
                    ]
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise TryAgain("the answer is no listing of files", outage=True) from None
            zips = (
                f for f in listed if f.name.endswith(".zip") and re.fullmatch("[0-9a-f]{32}", f.md5)
            )
            return {table: file for file in zips if (table := table_in_name(file.name))}

        return retrying(f"record {record}", self.url, attempt)

    def download(self, file: ArchivedFile, target: IO[bytes]) -> None:
        """Complete `target`, which may hold the file's start."""
        mismatches = 0

        def attempt(tried: int) -> None:
            nonlocal mismatches
            if target.seek(0, os.SEEK_END) < file.size:
                self._stream(file, target, by_page=tried % 3 == 2)
            if target.tell() < file.size:
                raise TryAgain("the file came only in part", outage=True)
            if md5_of(target) != file.md5:
                target.truncate(target.seek(0))
                if (mismatches := mismatches + 1) > 1:
                    raise BadFileError(
                        f"{file.name} came twice with another size or MD5 than is listed."
                    )
                raise TryAgain("it has another size or MD5 than is listed")

        retrying(file.name, self.url, attempt, lambda: target.seek(0, os.SEEK_END))

    def _stream(self, file: ArchivedFile, target: IO[bytes], by_page: bool) -> None:
        """The page's link has worked at times when the API's has not."""
        path, start = f"/records/{file.record}/files/{file.name}", target.tell()
        asked = {"Range": f"bytes={start}-"} if start else {}
        path = f"{path}?download=1" if by_page else f"/api{path}/content"
        with self._get(file.name, path, asked, by_page) as response:
            position, reported = _first_byte(response, file.size), monotonic()
            self._ignored = self._ignored + 1 if position != start else 0
            if position > start or 0 < self._ignored < RANGE_TRIES:
                raise TryAgain("the archive did not send the range that was asked for", outage=True)
            if position < start:
                say(f"  {file.name}: the archive starts anew, so {start / 1e6:,.0f} MB are skipped.")
            for block in response.iter_content(2**14):
                target.write(block[max(0, start - position) :])
                if (position := position + len(block)) > file.size:
                    break
                if monotonic() - reported > REPORT_SECONDS:
                    say(f"  {file.name}: {position / 1e6:,.0f} of {file.size / 1e6:,.0f} MB")
                    reported = monotonic()

    def _get(
        self, what: str, path: str, headers: dict[str, str] | None = None, spare: bool = False
    ) -> requests.Response:
        response = self._session.get(self.url + path, headers=headers, stream=True, timeout=TIMEOUTS)
        if response.ok:
            return response
        response.close()
        why = f"the archive answers HTTP {(status := response.status_code)}"
        if status == 429:  # Every answer has a Retry-After, but only this one means it.
            raise TryAgain(why, pause_after(response), outage=True)
        if spare or status >= 500 or status in (408, 416):
            raise TryAgain(why, outage=True)
        if status not in (404, 410):
            raise BadFileError(
                f"The archive refuses {what} (HTTP {status}). It turns some programs and networks "
                "away, for a time or for good."
            )
        mirror = "" if self.url == OFFICIAL_URL else " Check MSABERT_ARCHIVE_URL."
        raise BadFileError(f"{self.url} does not have {what} (HTTP {status}).{mirror}")


def _first_byte(response: requests.Response, size: int) -> int:
    """Where in the file the answer starts. What is not this file must not be stored as a part of it."""
    headers = response.headers
    if response.status_code == 206:
        if span := re.fullmatch(rf"bytes (\d+)-\d+/({size}|\*)", headers.get("Content-Range", "")):
            return int(span[1])
    elif "html" in headers.get("Content-Type", ""):
        raise TryAgain("the answer is a web page", outage=True)
    elif headers.get("Content-Length", str(size)) == str(size):
        return 0
    raise TryAgain("it has another size than is listed", kind=BadFileError)
