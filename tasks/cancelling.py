"""Stop a task on its Dask worker once no flow waits for it. Dask itself lets it run to its end."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Worker, WorkerPlugin

from msabert.interrupts import interrupt

_threads: dict[str, int] = {}


class Cancelled(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a fault and goes on."""


class StopCancelled(WorkerPlugin):
    """The scheduler cancels a task when its flow ends, by a cancellation, a failure or a kill."""

    name = "msabert-stop-cancelled"
    idempotent = True

    def transition(self, key: str, start: str, finish: str, **details: Any) -> None:
        """A plugin is told the state that was asked for, so a cancellation shows as `released`."""
        if (start, finish) == ("executing", "released") and (thread := _threads.pop(key, None)):
            interrupt(thread, Cancelled)


@contextmanager
def cancellable(worker: Worker) -> Iterator[None]:
    key = worker.get_current_task()
    _threads[key] = threading.get_ident()
    try:
        yield
    finally:
        _threads.pop(key, None)
