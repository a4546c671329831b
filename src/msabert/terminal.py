"""Plain text for a terminal. Users' text must not carry control codes into it."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msabert.notices import Notice, forwarding, logger

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Lines without control codes."""
    return _CONTROL.sub("?", text)


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def aligned(rows: Sequence[Sequence[str]], gap: int = 2) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in rows]


@contextmanager
def notices_on_terminal() -> Iterator[None]:
    def show(notice: Notice) -> None:
        start = "" if notice.level == "info" else "Warning: "
        # Looked up each time, because a progress bar replaces it while it shows.
        print(start + plain(str(notice)), file=sys.stderr, flush=True)

    logger.propagate = False
    try:
        with forwarding(show):
            yield
    finally:
        logger.propagate = True
