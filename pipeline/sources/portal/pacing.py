"""Taking turns at the portal: one request at a time on this machine, within the published rates.

These rates also keep a key below its weekly quotas of 5 million calls and 1.2 million documents.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep, time

from msabert.storage.downloads.quota import Ledger, hold_ledger

REQUEST_SECONDS = 0.25
BURST_FILES = 5
BURST_SECONDS = 10.0
FILE_SECONDS = BURST_SECONDS / BURST_FILES
LONGEST_PAUSE = 900.0
YEAR_SECONDS = 366 * 86400.0


class Turn:
    """The right to make one request. The next, by any process, starts `pause` seconds after it."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.pause = REQUEST_SECONDS
        self.counts = False
        """Whether the portal may have counted this download against the file's yearly cap."""

    def downloads_this_year(self, file: str) -> int:
        return self.ledger.downloads_since(file, time() - YEAR_SECONDS)

    @contextmanager
    def downloading(self, file: str) -> Iterator[None]:
        self.counts = True
        self.ledger.open_download(file, time())
        try:
            yield
        finally:
            self.ledger.close_download(time(), self.counts)


@contextmanager
def take_turn(origin: str, for_file: bool) -> Iterator[Turn]:
    while True:
        with hold_ledger(origin) as ledger:
            wait = _free_at(ledger, for_file) - time()
            # A time further off than any pause was written before the clock was set back.
            if not 0 < wait <= LONGEST_PAUSE + 1:
                turn = Turn(ledger)
                try:
                    yield turn
                finally:
                    ledger.pause_until(time() + min(turn.pause, LONGEST_PAUSE))
                return
        # Sleeping without the lock gives other processes their chance.
        sleep(wait)


def _free_at(ledger: Ledger, for_file: bool) -> float:
    burst = ledger.latest_downloads(BURST_FILES) if for_file else []
    return max(ledger.paused_until(), burst[-1] + BURST_SECONDS if len(burst) == BURST_FILES else 0)
