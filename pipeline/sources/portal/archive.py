"""PatentsView's tables on Zenodo, which needs no key and is never sent one."""

import hashlib
import os
import re
from dataclasses import dataclass
from importlib.metadata import version
from time import monotonic
from typing import IO

import requests

from msabert.notices import MsabertError, say
from msabert.pipeline.sources.patentsview.table_files import table_in_name
from msabert.pipeline.sources.portal.client import (
    BadFileError,
    TryAgain,
    origin_of,
    pause_after,
    retrying,
)

OFFICIAL_URL = "https://zenodo.org"
RECORDS = {"g_claims_": 15062183, "g_detail_desc_text_": 15062212, "": 15783125}
"""By the start of a table's name."""
BYTES_A_SECOND = 1e6
TIMEOUTS = (30, 120)
REPORT_SECONDS = 30


@dataclass(frozen=True)
class ArchivedFile:
    record: int
    name: str
    size: int
    md5: str


def record_of(table: str) -> int:
    return next(record for start, record in RECORDS.items() if table.startswith(start))


class Archive:
    def __init__(self) -> None:
        self.url = (os.environ.get("MSABERT_ARCHIVE_URL") or OFFICIAL_URL).strip().rstrip("/")
        if not origin_of(self.url):
            raise MsabertError(f"MSABERT_ARCHIVE_URL is no web address. It looks like {OFFICIAL_URL}.")
        self._session = requests.Session()
        # Zenodo throttles the default agent of `requests`, and asks for one that says what it does.
        agent = f"msabert/{version('msabert')} (patent research; {OFFICIAL_URL}/records/{RECORDS['']})"
        self._session.headers.update({"User-Agent": agent, "Accept-Encoding": "identity"})

    def files(self, record: int) -> dict[str, ArchivedFile]:
        """By table. Only plain names are taken from the listing, and none of its links."""

        def attempt(_: int) -> dict[str, ArchivedFile]:
            with self._get(f"/api/records/{record}") as response:
                try:
                    listed = [
                        ArchivedFile(
                            record, f["key"], int(f["size"]), f["checksum"].removeprefix("md5:")
                        )
                        for f in response.json()["files"]
                    ]
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise TryAgain("the answer is no listing of files") from None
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
                raise TryAgain("the file came only in part")
            target.seek(0)
            if hashlib.file_digest(target, "md5").hexdigest() != file.md5:  # type: ignore[call-overload]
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
        with self._get(
            f"{path}?download=1" if by_page else f"/api{path}/content", asked, by_page
        ) as response:
            resumed = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
            if response.status_code != 206 or not resumed:
                target.truncate(target.seek(0))
                if response.status_code != 200:
                    raise TryAgain("the archive sent another range than was asked for")
            reported = monotonic()
            for block in response.iter_content(2**14):
                if target.write(block) and target.tell() > file.size:
                    break
                if monotonic() - reported > REPORT_SECONDS:
                    say(f"  {file.name}: {target.tell() / 1e6:,.0f} of {file.size / 1e6:,.0f} MB")
                    reported = monotonic()

    def _get(
        self, path: str, headers: dict[str, str] | None = None, spare: bool = False
    ) -> requests.Response:
        response = self._session.get(self.url + path, headers=headers, stream=True, timeout=TIMEOUTS)
        if response.ok or response.status_code == 416:
            return response
        response.close()
        why = f"the archive answers HTTP {response.status_code}"
        if response.status_code == 429:  # Every answer has a Retry-After, but only this one means it.
            raise TryAgain(why, pause_after(response))
        if spare or response.status_code >= 500 or response.status_code == 408:
            raise TryAgain(why)
        raise BadFileError(
            f"Cannot get {self.url}{path}: {why}. Check MSABERT_ARCHIVE_URL, if it is set."
        )
