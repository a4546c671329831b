"""What every task shares: its retries, and the relay of its notices from a Dask worker."""

import errno
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from msabert.notices import MsabertError, forwarding, progress_to

P = ParamSpec("P")
R = TypeVar("R")
TALLY_SECONDS = 1


def stage_task(run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Storage knows what is finished, so Prefect neither caches nor stores a task's result."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def relayed(*args: P.args, **kwargs: P.kwargs) -> R:
            with relay():
                return function(*args, **kwargs)

        return task(
            task_run_name=run_name,
            retries=2,
            retry_delay_seconds=1,
            retry_condition_fn=worth_retrying,
            cache_policy=NO_CACHE,
            persist_result=False,
        )(relayed)

    return decorate


async def worth_retrying(task: Any, task_run: Any, state: Any) -> bool:
    error = await state.aresult(raise_on_failure=False)
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return not (full or isinstance(error, MsabertError))


def without_traceback(record: logging.LogRecord) -> bool:
    """A user's mistake is no fault of the code."""
    if record.exc_info and isinstance(record.exc_info[1], MsabertError):
        record.msg, record.args, record.exc_info = "%s", (str(record.exc_info[1]),), None
    return True


logging.getLogger("prefect.task_runs").addFilter(without_traceback)


def relay_topic() -> str:
    return f"msabert-{flow_run.id}"


class ProgressCounter:
    """Adds progress up between messages: one for every batch would slow a small encoder."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self._send, self._unsent, self._due = send, 0, 0.0

    def add(self, amount: int) -> None:
        self._unsent += amount
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        if self._unsent:
            self._send({"advance": self._unsent})
        self._unsent, self._due = 0, time.monotonic() + TALLY_SECONDS


@contextmanager
def relay() -> Iterator[None]:
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):  # Called in the flow's own process.
        yield
        return
    from msabert.tasks.cancelling import cancellable

    send = partial(worker.log_event, relay_topic())
    tally = ProgressCounter(send)
    notices = forwarding(lambda notice: send({"notice": asdict(notice)}))
    try:
        with notices, progress_to(tally.add), cancellable(worker):
            yield
    finally:
        tally.flush()
