"""One build at a time in a data folder. A lock dies with its holder, so a kill leaves none behind."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from msabert.interrupts import interrupt
from msabert.notices import MsabertError, Notice, Remedy, say
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder, make_folder
from msabert.storage.upkeep.layout import require_usable, sweep

LOCK = ".lock"
BEAT_SECONDS = 5.0
MISSED_BEATS = 8
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


class LeaseLostError(MsabertError):
    @property
    def notice(self) -> Notice:
        text = "Another run took over the folder's lock while this one was out of touch."
        return Notice(text, Remedy("Finished work is kept: run again."), level="error")


@contextmanager
def building(dataset: Dataset) -> Iterator[None]:
    """Hold the data folder's lock, waiting for it if need be. Stages of one build share it."""
    if str(dataset) in _held.get():
        yield
        return
    require_usable(dataset)
    dataset.start()
    with locked(dataset.root):
        token = _held.set(_held.get() | {str(dataset)})
        try:
            yield
        finally:
            _held.reset(token)
        if dataset.root.is_local:
            sweep(dataset)


@contextmanager
def writing_runs(dataset: Dataset, names: Iterable[str]) -> Iterator[None]:
    """One writer for each run's name. Runs of other names, and builds, go on beside it."""
    with ExitStack() as stack:
        for name in sorted(names):
            stack.enter_context(
                locked(dataset.root / ".locks" / fingerprint(name), dataset.runs / name)
            )
        yield


def locked(folder: Folder, guarded: Folder | None = None) -> AbstractContextManager[None]:
    notice = f"Another run is writing to {guarded or folder}. Waiting for it to end."
    return _file_lock(folder, notice) if folder.is_local else _lease(folder, notice)


@contextmanager
def _file_lock(folder: Folder, notice: str) -> Iterator[None]:
    make_folder(Path(folder.url))
    lock = FileLock(folder.at(LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(notice)
        lock.acquire(poll_interval=0.25)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(folder: Folder, notice: str) -> Iterator[None]:
    """An object store has no locks: the holder keeps changing one object, and others watch it."""
    owner = uuid.uuid4().hex.encode()
    _take_lease(folder, owner, notice)
    done, holder = threading.Event(), threading.get_ident()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(Exception):  # A lost beat is made up for by the next.
                unchanged = _unchanged(folder)
                if not _read_lease(folder).startswith(owner):
                    interrupt(holder, LeaseLostError)
                    return
                folder.fs.pipe_file(folder.at(LOCK), b"%s %d" % (owner, time.time_ns()), **unchanged)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        if _read_lease(folder).startswith(owner):
            folder.remove(LOCK)


def _take_lease(folder: Folder, owner: bytes, notice: str) -> None:
    last, still = b"", 0
    while (seen := _read_lease(folder)) != owner:
        if not seen:
            try:
                folder.fs.pipe_file(folder.at(LOCK), owner, mode="create")
            except OSError:  # Stores differ in how they tell the loser of a race.
                if not _read_lease(folder):
                    raise
            continue
        if not last:
            say(notice)
        last, still = seen, still + 1 if seen == last else 0
        if still >= MISSED_BEATS:
            with suppress(OSError):  # Of several that take a dead holder's place, one succeeds.
                if (unchanged := _unchanged(folder)) and _read_lease(folder) == seen:
                    folder.fs.pipe_file(folder.at(LOCK), owner, **unchanged)
        time.sleep(BEAT_SECONDS)


def _unchanged(folder: Folder) -> dict[str, str | None]:
    """The condition for a write that fails if the lease changes from now on."""
    try:
        return {"IfMatch": folder.fs.info(folder.at(LOCK)).get("ETag")}
    except FileNotFoundError:
        return {}


def _read_lease(folder: Folder) -> bytes:
    try:
        return bytes(folder.fs.cat_file(folder.at(LOCK)))
    except FileNotFoundError:
        return b""
