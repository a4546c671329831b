"""The pages of a PDF, as words with their places. They come from the program `pdf_words`."""

import atexit
import json
import os
import subprocess
import sys
from array import array
from base64 import b64decode
from contextlib import suppress
from itertools import repeat
from operator import sub
from threading import Lock, Timer
from typing import IO, Any, NamedTuple

from msabert.notices import MsabertError
from msabert.pipeline.sources.drafts import pdf_words
from msabert.pipeline.sources.files import check_size
from msabert.pipeline.sources.formats.record import MAX_DOCUMENT_BYTES

MAX_SECONDS = 120
_PROBLEMS = {
    pdf_words.LOCKED: "is protected by a password. Save it without one.",
    pdf_words.DAMAGED: "is a truncated or damaged PDF. Download or save it again.",
    pdf_words.TOO_LONG: f"is damaged, or past a limit for PDFs: {pdf_words.MAX_PAGES:,} pages, "
    f"{pdf_words.MAX_CHARACTERS:,} characters, {pdf_words.MAX_MEMORY_BYTES // 2**20:,} MB unpacked, "
    f"or {MAX_SECONDS} seconds to read.",
}


class PlacedWord(NamedTuple):
    """In points, from the page's lower left corner."""

    text: str
    left: float
    base: float
    right: float
    height: float


Words = list[PlacedWord]


class Page(NamedTuple):
    words: Words
    left: float
    bottom: float
    right: float
    top: float


class _Program:
    """It stays for the next file, because it takes longer to start than to read a patent."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, content: bytes) -> Any:
        with self._lock:
            answer = pdf_words.TOO_LONG
            try:
                with suppress(OSError, ValueError):
                    answer = json.loads(self._exchange(content))
            finally:
                # After any fault, the next file gets a fresh program.
                if isinstance(answer, str):
                    self._stop()
            return answer

    def _exchange(self, content: bytes) -> bytes:
        if not self._process or self._process.poll() is not None:
            self._stop()
            command, pipe = [sys.executable, "-P", pdf_words.__file__], subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        assert self._process.stdin and self._process.stdout
        (timer := Timer(MAX_SECONDS, self._process.kill)).start()
        try:
            self._process.stdin.writelines([b"%d\n" % len(content), content])
            self._process.stdin.flush()
            return self._process.stdout.readline()
        finally:
            timer.cancel()

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


_programs: dict[int, _Program] = {}
"""By process, so that a fork does not share its parent's."""


def pdf_pages(file: IO[bytes], name: str) -> list[Page]:
    file.seek(0)
    check_size(len(content := file.read(MAX_DOCUMENT_BYTES + 1)), name)
    program = _programs.get(os.getpid()) or _programs.setdefault(os.getpid(), _Program())
    if isinstance(answer := program.ask(content), str):
        raise MsabertError(f"{name} {_PROBLEMS[answer]}")
    return list(map(_page, answer))


def _page(page: dict[str, Any]) -> Page:
    xs, ys, boxes = (
        array(kind, b64decode(text)) for kind, text in zip("ddf", page["places"], strict=True)
    )
    tops, rights, bottoms = (boxes[side::4] for side in (1, 2, 3))
    rows = zip(page["words"].split(), xs, ys, rights, map(sub, tops, bottoms), strict=True)
    words: Words = list(map(tuple.__new__, repeat(PlacedWord), rows))  # Twice as fast as `_make`
    return Page(words, *page["box"])


def text_of(line: Words) -> str:
    return " ".join([word.text for word in line])
