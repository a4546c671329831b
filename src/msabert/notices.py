"""How the work talks to its user: notices through the `msabert` logger, and progress counts.

On a Dask worker both are relayed to the flow that submitted the task.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("msabert")
_listener: ContextVar[Callable[[int], None] | None] = ContextVar("progress", default=None)


def say(text: str) -> None:
    logger.info("%s", text)


def warn(text: str) -> None:
    logger.warning("%s", text)


def advance(amount: int = 1) -> None:
    """Move the current progress bar, if there is one."""
    if listener := _listener.get():
        listener(amount)


@contextmanager
def progress_to(listener: Callable[[int], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
