"""How the work talks to its user: notices through the `msabert` logger, and progress counts.

On a Dask worker both are relayed to the flow that submitted the task.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("msabert")
_listener: ContextVar[Callable[[int], None] | None] = ContextVar("progress", default=None)
_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)
_private = ContextVar("private", default=False)


def say(text: str) -> None:
    if not _private.get():
        logger.info("%s", text)


def warn(text: str) -> None:
    if (warnings := _warnings.get()) is not None and text not in warnings:
        warnings.append(text)
    if not _private.get():
        logger.warning("%s", text)


@contextmanager
def collected(private: bool = False) -> Iterator[list[str]]:
    """The warnings of this block, for a page. With `private`, no notice reaches a log."""
    warnings: list[str] = []
    tokens = _warnings.set(warnings), _private.set(private or _private.get())
    try:
        yield warnings
    finally:
        _warnings.reset(tokens[0])
        _private.reset(tokens[1])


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
