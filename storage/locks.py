"""One build at a time in a data folder. A lock dies with its holder, so a kill leaves none behind."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from msabert.notices import say
from msabert.storage.dataset import Dataset
from msabert.storage.folder import PARTIAL, Folder

LOCK = ".lock"
BEAT_SECONDS = 5.0
MISSED_BEATS = 8
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


@contextmanager
def building(dataset: Dataset) -> Iterator[None]:
    """Hold the data folder's lock, waiting for it if need be. Stages of one build share it."""
    if str(dataset) in _held.get():
        yield
        return
    with locked(dataset.root):
        token = _held.set(_held.get() | {str(dataset)})
        try:
            yield
        finally:
            _held.reset(token)
        if dataset.root.is_local:
            _sweep(dataset)


def locked(folder: Folder) -> AbstractContextManager[None]:
    return _file_lock(folder) if folder.is_local else _lease(folder)


def _say_waiting(folder: Folder) -> None:
    say(f"Another run is writing to {folder}. Waiting for it to end.")


@contextmanager
def _file_lock(folder: Folder) -> Iterator[None]:
    Path(folder.url).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.at(LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _say_waiting(folder)
        lock.acquire(poll_interval=0.25)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(folder: Folder) -> Iterator[None]:
    """An object store has no locks: the holder keeps changing one object, and others watch it."""
    owner = uuid.uuid4().hex.encode()
    _take_lease(folder, owner)
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(Exception):  # A lost beat is made up for by the next.
                folder.write_bytes(LOCK, b"%s %d" % (owner, time.time_ns()))

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        if _read_lease(folder).startswith(owner):
            folder.remove(LOCK)


def _take_lease(folder: Folder, owner: bytes) -> None:
    last, still = b"", 0
    while (seen := _read_lease(folder)) != owner:
        if not seen:
            with suppress(FileExistsError):
                folder.fs.pipe_file(folder.at(LOCK), owner, mode="create")
            continue
        if not last:
            _say_waiting(folder)
        last, still = seen, still + 1 if seen == last else 0
        if still >= MISSED_BEATS:
            # Several may take a dead holder's place at once; the one whose name stands has it.
            folder.write_bytes(LOCK, owner)
        time.sleep(BEAT_SECONDS)


def _read_lease(folder: Folder) -> bytes:
    try:
        return bytes(folder.fs.cat_file(folder.at(LOCK)))
    except FileNotFoundError:
        return b""


def _sweep(dataset: Dataset) -> None:
    """Remove the half-written files of killed writers, from the parts that this lock guards."""
    parts = (dataset.raw, dataset.parsed, dataset.patents, dataset.tokens, dataset.embeddings)
    leftovers = [path for part in parts for path in Path(part.url).rglob(f"{PARTIAL}*")]
    for path in (*leftovers, *Path(dataset.root.url).glob(f"{PARTIAL}*")):
        path.unlink(missing_ok=True)
