"""Taking turns at the portal, and trying again at any server.

One request runs at a time on this machine, within the published rates. These also keep a key below
its weekly quotas of 5 million calls and 1.2 million documents.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep, time
from typing import Any, TypeVar

import requests
import tenacity

from msabert.notices import MsabertError, warn
from msabert.storage.downloads.quota import next_times

T = TypeVar("T")
REQUEST_SECONDS, FILE_SECONDS = 0.25, 2.0
FIRST_PAUSE, LONGEST_BACKOFF, LONGEST_PAUSE = 1.0, 60.0, 900.0
TRIES = 8
RESUME = "What is finished is kept, so run the command again later."


class TryAgain(Exception):
    """A fault that may pass. It becomes `kind` if it does not."""

    def __init__(self, why: str, pause: float = FIRST_PAUSE, kind: type = MsabertError) -> None:
        super().__init__(why)
        self.pause, self.kind = pause, kind


def broken(error: Exception) -> TryAgain:
    """The exception's own text is left out, because it may hold a signed URL."""
    return TryAgain(f"the connection failed or was cut ({type(error).__name__})")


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
    """`attempt` is told how many tries have failed. One that gets further than any does not count."""
    failed, furthest = 0, progress()

    def try_once() -> T:
        nonlocal failed, furthest
        try:
            return attempt(failed)
        except (TryAgain, requests.RequestException) as error:
            failed, furthest = (0, progress()) if progress() > furthest else (failed + 1, furthest)
            raise error if isinstance(error, TryAgain) else broken(error) from None

    def pause(state: tenacity.RetryCallState) -> float:
        fault: Any = state.outcome and state.outcome.exception()
        if failed == TRIES:
            raise fault.kind(f"Gave up on {what} at {where} after {TRIES} tries: {fault}. {RESUME}")
        seconds = min(LONGEST_PAUSE, max(fault.pause, min(2.0 ** (failed - 1), LONGEST_BACKOFF)))
        warn(f"{what}: {fault}. Trying again in {seconds:.0f} s.")
        return seconds

    return tenacity.Retrying(sleep, wait=pause, retry=tenacity.retry_if_exception_type(TryAgain))(
        try_once
    )
