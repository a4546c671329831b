"""A program that reads PDFs from standard input, each after a line with its length, and answers each
with a line of JSON: the words of its pages, or the name of a problem.

It runs apart, under a cap on memory, because a PDF does not declare what it unpacks to, and because
PDFium must not be used from two threads.
"""

import json
import re
import signal
import sys
from array import array
from base64 import b64encode
from contextlib import suppress
from ctypes import PYFUNCTYPE, c_int, c_void_p, cast
from itertools import accumulate, repeat
from itertools import count as count_from
from typing import Any

MAX_MEMORY_BYTES = 2**30
MAX_PAGES = 2000
MAX_CHARACTERS = 5_000_000
LOCKED, DAMAGED, TOO_LONG = "locked", "damaged", "too long"
# PDFium marks the hyphen at a line's end, and writes no space after it.
_HYPHENS = "\x02\ufffe"
_WORD = re.compile(rf"([^\s\x00-\x1f\ud800-\udfff\ufffe-\U0010ffff]+[{_HYPHENS}]?)")


def page_words(page: Any) -> dict[str, Any]:
    """The words in the file's order, with the origin of each first letter and the box of each last."""
    import pypdfium2.raw as raw

    text = page.get_textpage()
    count, handle = min(text.count_chars(), MAX_CHARACTERS + 1), text.raw
    letters = text.get_text_range(0, count) if count else ""
    if len(letters) != count:
        # A letter's place in the text must be its index on the page.
        letters = "".join(chr(min(raw.FPDFText_GetUnicode(handle, i), 0xFFFF)) for i in range(count))
    pieces = _WORD.split(letters)
    borders = list(accumulate(map(len, pieces)))
    starts, lasts = borders[:-1:2], [end - 1 for end in borders[1::2]]
    xs, ys = _for_each(raw.FPDFText_GetCharOrigin, handle, starts, array("d", [0]), array("d", [0]))
    [boxes] = _for_each(raw.FPDFText_GetLooseCharBox, handle, lasts, array("f", [0] * 4))
    words = re.sub(f"[{_HYPHENS}]", "-", " ".join(pieces[1::2]))
    return {"box": page.get_bbox(), "count": count, "words": words, "places": [xs, ys, boxes]}


def _for_each(function: Any, handle: Any, indexes: list[int], *outputs: array) -> list[str]:
    """Call PDFium for each index, and give all values of each output as base64.

    It writes straight into the arrays. A Python object for each value would double a page's time.
    """
    call = cast(function, PYFUNCTYPE(c_int, c_void_p, c_int, *[c_void_p] * len(outputs)))
    arrays = [output * len(indexes) for output in outputs]
    addresses = [
        count_from(whole.buffer_info()[0], len(one) * one.itemsize)
        for whole, one in zip(arrays, outputs, strict=True)
    ]
    list(map(call, repeat(cast(handle, c_void_p).value), indexes, *addresses))
    return [b64encode(whole).decode() for whole in arrays]


def document_words(content: bytes) -> list[dict[str, Any]] | str:
    import pypdfium2 as pdfium

    pages, characters = [], 0
    try:
        with pdfium.PdfDocument(content) as document:
            if len(document) > MAX_PAGES:
                return TOO_LONG
            for page in document:
                pages.append(page_words(page))
                page.close()
                if (characters := characters + pages[-1]["count"]) > MAX_CHARACTERS:
                    return TOO_LONG
    except pdfium.PdfiumError as error:
        return LOCKED if "password" in str(error).lower() else DAMAGED
    return pages


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(ImportError, ValueError):  # Not every system has such a cap.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while length := sys.stdin.buffer.readline():
        print(json.dumps(document_words(sys.stdin.buffer.read(int(length)))), flush=True)


if __name__ == "__main__":
    main()
