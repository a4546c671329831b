"""How the work talks to its user: notices through the `msabert` logger, and progress counts.

On a Dask worker both are relayed to the flow that submitted the task.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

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


@dataclass(unsafe_hash=True)
class _Forward(logging.Handler):
    send: Callable[[int, str], object]

    def __post_init__(self) -> None:
        super().__init__()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.levelno, record.getMessage())


@contextmanager
def forwarding(send: Callable[[int, str], object]) -> Iterator[None]:
    """Give the level and text of each notice in this block to `send`, once however it is nested."""
    handler, level = _Forward(send), logger.level
    if handler in logger.handlers:
        yield
        return
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def notices_on_terminal() -> Iterator[None]:
    def show(level: int, text: str) -> None:
        # Looked up each time, because a progress bar replaces it while it shows.
        print("Warning: " * (level >= logging.WARNING) + plain(text), file=sys.stderr, flush=True)

    logger.propagate = False
    try:
        with forwarding(show):
            yield
    finally:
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


class MsabertError(Exception):
    """Says what was wrong, where, and what to do next."""


class DamagedError(MsabertError):
    """A stored file is missing, cut short or altered."""

    remedy = "Run `msabert verify --repair` on its data folder, then build again."

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is missing or damaged. {self.remedy}"


class NewerFormatError(MsabertError):
    """A later release wrote this file. It is not damaged, and must be left alone."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} comes from a later release ({self.args[1]}). Upgrade msabert to read it."
        )


class ForeignFileError(MsabertError):
    """Someone else's file has a name that msabert needs."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} was not written by msabert, which needs that name. It is left as it is: "
            "move it, or use another folder."
        )
