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
