"""When this machine may next ask a portal, shared by all its processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from msabert.notices import MsabertError
from msabert.storage.base.fingerprints import fingerprint


class NextTimes(BaseModel):
    """In seconds since 1970."""

    request: float = 0
    file: float = 0


def user_cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "msabert"
    return Path(os.environ.get("MSABERT_CACHE") or default)


def portal_cache(origin: str) -> Path:
    return user_cache() / "portal" / fingerprint(origin)


@contextmanager
def next_times(origin: str) -> Iterator[NextTimes]:
    """Wait until no other process or thread has them. They are saved as the block leaves them."""
    path, times = portal_cache(origin) / "next.json", NextTimes()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise MsabertError(f"Cannot write in {path.parent}: {error}. Set MSABERT_CACHE.") from None
    with lock:
        with suppress(FileNotFoundError, ValidationError):
            times = NextTimes.model_validate_json(path.read_bytes())
        try:
            yield times
        finally:
            path.write_text(times.model_dump_json())
