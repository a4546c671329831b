"""How the work talks to its user: notices through the `msabert` logger, and progress counts.

On a Dask worker both are relayed to the flow that submitted the task.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msabert.terminal import plain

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


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        mark = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar replaces it while it shows.
        print(mark + plain(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def notices_on_terminal() -> Iterator[None]:
    handler, level = _Terminal(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = True


@contextmanager
def only_warnings() -> Iterator[None]:
    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_warning)
