"""Notices on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from msabert.notices import logger
from msabert.terminal import plain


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


@contextmanager
def without_framework_logs() -> Iterator[None]:
    """For a call from the user's program, whose own use of Prefect and Dask logs as before."""
    import prefect  # noqa: F401  Importing it sets its loggers up.

    loggers = [logging.getLogger(name) for name in ("prefect", "distributed")]
    before = [(each.handlers, each.propagate) for each in loggers]
    for each in loggers:
        each.handlers, each.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for each, state in zip(loggers, before, strict=True):
            each.handlers, each.propagate = state
