"""HTTP for the Open Data Portal: the key, retries, and the redirects behind every download.

One request runs at a time on this machine, within the published rates. These also keep a key below
its weekly quotas of 5 million calls and 1.2 million documents.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from time import sleep, time
from typing import IO, Any, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
import tenacity

from msabert.notices import MsabertError, Remedy, warn
from msabert.storage.downloads.quota import next_times

REQUEST_SECONDS, FILE_SECONDS = 0.25, 2.0
FIRST_PAUSE, LONGEST_BACKOFF, LONGEST_PAUSE = 1.0, 60.0, 900.0
TRIES = 8
OUTAGE_SECONDS = 3600
OUTAGES = (502, 503, 504)
"""From the portal, a 500 may concern one file alone, and a 429 last for the year."""
RESUME = "What is finished is kept, so run the command again later."

OFFICIAL_URL = "https://api.uspto.gov/api/v1"
GET_A_KEY = (
    "Get a free key at https://data.uspto.gov/myodp (it needs a USPTO.gov account verified through "
    "ID.me, and lapses after 90 idle days) and put it in USPTO_API_KEY."
)
WITHOUT_A_KEY = Remedy(
    "Grants up to 2024 need none: use {command}.",
    command="build-dataset",
    outcomes="DIR",
    fetch_outcomes=True,
)
THROTTLED_PAUSE = 5.0
TIMEOUTS = (30, 600)
"""Seconds to connect, and between bytes: a large file may take a minute to start."""
YEARLY_DOWNLOADS = 20
RUN_DOWNLOADS = 2
"""Of one file, so that a fault spends few of the year's."""
MAX_REDIRECTS = 5

T = TypeVar("T")


class TryAgain(Exception):
    """A fault that may pass. It becomes `kind` after some tries, and an `outage` after an hour."""

    def __init__(
        self, why: str, pause: float = FIRST_PAUSE, kind: type = MsabertError, outage: bool = False
    ) -> None:
        super().__init__(why)
        self.pause, self.kind, self.outage = pause, kind, outage


def broken(error: Exception) -> TryAgain:
    """The exception's own text is left out, because it may hold a signed URL."""
    return TryAgain(f"the connection failed or was cut ({type(error).__name__})", outage=True)


@contextmanager
def take_turn(origin: str, for_file: bool) -> Iterator[None]:
    """The pause that a `TryAgain` asks for binds every process."""
    while True:
        with next_times(origin) as times:
            wait = max(times.request, times.file if for_file else 0) - time()
            # A time further off than any pause was written before the clock was set back.
            if not 0 < wait <= LONGEST_PAUSE + 1:
                times.file, pause = time() + FILE_SECONDS if for_file else times.file, REQUEST_SECONDS
                try:
                    yield
                except TryAgain as fault:
                    pause = min(fault.pause, LONGEST_PAUSE)
                    raise
                finally:
                    times.request = time() + pause
                return
        sleep(wait)  # Without the lock, which gives other processes their chance.


def retrying(
    what: str, where: str, attempt: Callable[[int], T], progress: Callable[[], int] = int
) -> T:
    """`attempt` is told how many tries have failed. One that gets further starts the count again."""
    faults: list[TryAgain] = []
    furthest, since = progress(), time()

    def try_once() -> T:
        try:
            return attempt(len(faults))
        except requests.RequestException as error:
            raise broken(error) from None

    def pause(state: tenacity.RetryCallState) -> float:
        nonlocal furthest, since
        fault: Any = state.outcome and state.outcome.exception()
        since = since if faults and progress() <= furthest else time()
        faults[:] = [] if progress() > furthest else [*faults, fault]
        furthest, left = progress(), since + OUTAGE_SECONDS - time()
        # The hour alone is no reason to stop: the machine may have slept through it.
        if sum(not each.outage for each in faults) >= TRIES or (left <= 0 and len(faults) >= TRIES):
            spent = "an hour" if left <= 0 else f"{len(faults)} tries"
            raise fault.kind(f"Gave up on {what} at {where} after {spent}: {fault}. {RESUME}")
        backoff = min(2.0 ** (len(faults) - 1), LONGEST_BACKOFF)
        seconds = min(LONGEST_PAUSE, max(fault.pause, backoff))
        patience = f" An outage is waited out for an hour: {max(0, left) / 60:.0f} min are left."
        warn(f"{what}: {fault}. Trying again in {seconds:.0f} s.{patience if fault.outage else ''}")
        return seconds

    return tenacity.Retrying(sleep, wait=pause, retry=tenacity.retry_if_exception_type(TryAgain))(
        try_once
    )


class BadFileError(MsabertError):
    """The server does not give this one file, or gives something else under its name."""


class AbsentFileError(BadFileError):
    """The portal names the file but does not have it."""


class TooLargeError(MsabertError):
    """The answer would pass the portal's limit of 6 MB."""


class Portal:
    """The portal that USPTO_API_URL names, asked with USPTO_API_KEY."""

    def __init__(self) -> None:
        url = (os.environ.get("USPTO_API_URL") or OFFICIAL_URL).strip().rstrip("/")
        if not (origin := origin_of(url)):
            raise MsabertError(f"USPTO_API_URL is no web address. It looks like {OFFICIAL_URL}.")
        self.origin = origin
        self._base = url if urlsplit(url).path else url + urlsplit(OFFICIAL_URL).path
        self._session = requests.Session()
        self._accepted = False
        self._granted = 0
        """How often the portal has served the file that is being downloaded."""

    def json(self, path: str, body: object = None, **params: object) -> dict[str, Any]:
        """GET, or POST a `body`. A 404 means that nothing matches, and gives an empty answer."""

        def attempt() -> dict[str, Any]:
            method = "GET" if body is None else "POST"
            with self._send(method, self._base + path, True, json=body, params=params) as response:
                if response.status_code == 404:
                    return {}
                self._check(response)
                with suppress(ValueError):
                    if response.status_code == 200 and isinstance(answer := response.json(), dict):
                        return answer
                raise MsabertError(
                    f"{self._base} did not answer in JSON (HTTP {response.status_code}). "
                    f"Check USPTO_API_URL. {RESUME}"
                )

        return self._retrying(path, attempt, for_file=False)

    def download(
        self, url: str, name: str, file: IO[bytes], limit: int, fault: Callable[[IO[bytes]], str | None]
    ) -> None:
        """Fill `file` from `url`. `fault` says what is wrong with the content, if anything."""
        if url.startswith(OFFICIAL_URL + "/"):
            url = self._base + url.removeprefix(OFFICIAL_URL)
        self._granted = 0

        def attempt() -> None:
            try:
                self._stream(url, name, file, limit)
                if problem := fault(file):
                    raise TryAgain(problem, kind=BadFileError)
            except TryAgain as error:
                if self._granted < RUN_DOWNLOADS:
                    raise
                raise error.kind(
                    f"Cannot download {name}: {error}. A key has only {YEARLY_DOWNLOADS} tries for a "
                    f"file in a year. {RESUME}"
                ) from None

        self._retrying(name, attempt, for_file=True)

    def _stream(self, url: str, name: str, file: IO[bytes], limit: int) -> None:
        try:
            response = self._send("GET", url, origin_of(url) == self.origin)
            self._granted += response.ok
            if not response.ok and response.status_code != 404 and origin_of(url) == self.origin:
                with response:
                    self._check(response, capped=name)
            for _ in range(MAX_REDIRECTS):
                if not response.is_redirect:
                    break
                response.close()
                self._accepted = True
                response = self._send("GET", urljoin(response.url, response.headers["Location"]), False)
            with response:
                if response.status_code == 404:
                    raise AbsentFileError(f"The portal does not have {name} (HTTP 404).")
                if response.status_code != 200:
                    why = f"its download link failed or had expired (HTTP {response.status_code})"
                    raise TryAgain(why, pause_after(response), outage=response.status_code in OUTAGES)
                file.seek(0)
                file.truncate()
                for block in response.iter_content(2**20):
                    if file.tell() + len(block) > limit:
                        raise BadFileError(f"{name} is larger than the expected {limit:,} bytes.")
                    file.write(block)
        except requests.RequestException as error:
            raise broken(error) from None

    def _send(self, method: str, url: str, with_key: bool, **options: Any) -> requests.Response:
        if not origin_of(url):
            raise AbsentFileError("The portal named a file by something that is no web address.")
        headers = {"X-API-KEY": _key()} if with_key else {}
        return self._session.request(
            method,
            url,
            headers=headers,
            allow_redirects=False,
            stream=True,
            timeout=TIMEOUTS,
            **options,
        )

    def _check(self, response: requests.Response, capped: str = "") -> None:
        status = response.status_code
        if response.ok:
            self._accepted = True
        elif status == 403 and self._accepted:
            why = "the portal has begun to refuse a key that it accepted before (HTTP 403)"
            raise TryAgain(why, THROTTLED_PAUSE)
        elif status in (401, 403):
            raise MsabertError(f"{self._base} refused the API key (HTTP {status}). {GET_A_KEY}")
        elif status == 413:
            raise TooLargeError("The portal's answer would pass its limit of 6 MB (HTTP 413).")
        elif status == 429:
            cap = f", as it does once a key has fetched {capped} {YEARLY_DOWNLOADS} times in a year"
            why = f"the portal answers HTTP 429 (too many requests){cap if capped else ''}"
            raise TryAgain(why, pause_after(response))
        elif status >= 500 or status == 408:
            why = f"the portal answers HTTP {status}"
            raise TryAgain(why, pause_after(response), outage=status in OUTAGES)
        else:
            raise MsabertError(f"{self._base} rejected a request (HTTP {status}). Check USPTO_API_URL.")

    def _retrying(self, what: str, attempt: Callable[[], T], for_file: bool) -> T:
        def in_turn(_: int) -> T:
            with take_turn(self.origin, for_file):
                return attempt()

        _key()
        return retrying(what, self.origin, in_turn)


def has_key() -> bool:
    return bool(os.environ.get("USPTO_API_KEY", "").strip())


def _key() -> str:
    key = os.environ.get("USPTO_API_KEY", "").strip()
    if not key:
        raise MsabertError(f"Fetching from the USPTO needs an API key. {GET_A_KEY}", WITHOUT_A_KEY)
    if not re.fullmatch(r"[!-~]+", key):
        raise MsabertError(f"USPTO_API_KEY holds spaces or unusual characters. {GET_A_KEY}")
    return key


def origin_of(url: str) -> str | None:
    with suppress(ValueError, KeyError):
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}[parts.scheme]
        # With a backslash or a user name, URL parsers disagree about which part is the host.
        if parts.hostname and not re.search(r"[\\@]", parts.netloc):
            return f"{parts.scheme}://{parts.hostname}:{parts.port or usual}"
    return None


def pause_after(response: requests.Response) -> float:
    asked = response.headers.get("Retry-After", "")
    until, now = parsedate_tz(asked), parsedate_tz(response.headers.get("Date", ""))
    seconds = mktime_tz(until) - mktime_tz(now) if until and now else 0
    floor = THROTTLED_PAUSE if response.status_code == 429 else FIRST_PAUSE
    return max(floor, int(asked) if asked.isdecimal() else seconds)
