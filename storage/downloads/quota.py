"""What this machine has asked of a portal, shared by all its processes. The key is never stored."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from msabert.notices import MsabertError
from msabert.storage.base.folder import fingerprint

_TABLES = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS pause (id INTEGER PRIMARY KEY, until REAL);
CREATE TABLE IF NOT EXISTS downloads (id INTEGER PRIMARY KEY, file TEXT, at REAL, counts INTEGER);
CREATE INDEX IF NOT EXISTS by_file ON downloads (file);
"""


def user_cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "msabert"
    return Path(os.environ.get("MSABERT_CACHE") or default)


def portal_cache(origin: str) -> Path:
    return user_cache() / "portal" / fingerprint(origin)


@dataclass(frozen=True)
class Ledger:
    """Times are seconds since 1970. `file` names one file as fetched with one key."""

    path: Path
    database: sqlite3.Connection

    def paused_until(self) -> float:
        return float(self.database.execute("SELECT total(until) FROM pause").fetchone()[0])

    def pause_until(self, time: float) -> None:
        self.database.execute("REPLACE INTO pause VALUES (0, ?)", [time])

    def latest_downloads(self, count: int) -> list[float]:
        """When the last `count` requests for files were made, newest first."""
        rows = self.database.execute("SELECT at FROM downloads ORDER BY id DESC LIMIT ?", [count])
        return [at for (at,) in rows]

    def downloads_since(self, file: str, time: float) -> int:
        query = "SELECT total(counts) FROM downloads WHERE file = ? AND at > ?"
        return int(self.database.execute(query, [file, time]).fetchone()[0])

    def open_download(self, file: str, time: float) -> None:
        """Counted before it is made, so that a kill cannot hide it."""
        self.database.execute("INSERT INTO downloads VALUES (NULL, ?, ?, 1)", [file, time])

    def close_download(self, time: float, counts: bool) -> None:
        query = "UPDATE downloads SET at = ?, counts = ? WHERE id = (SELECT max(id) FROM downloads)"
        self.database.execute(query, [time, counts])


@contextmanager
def hold_ledger(origin: str) -> Iterator[Ledger]:
    """Wait until no other process or thread holds this portal's ledger."""
    path = portal_cache(origin) / "ledger-v1.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise MsabertError(f"Cannot write in {path.parent}: {error}. Set MSABERT_CACHE.") from None
    try:
        with held, closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(_TABLES)
            yield Ledger(path, database)
    except sqlite3.DatabaseError as error:
        raise MsabertError(f"Cannot use {path}: {error}. Delete it and run again.") from None
