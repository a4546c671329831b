"""A program that reads a PDF from standard input, and prints each page's words as a line of JSON.

It runs apart, under a cap on memory, because a PDF does not declare what it unpacks to, and because
PDFium must not be used from two threads.
"""

import json
import re
import sys
from contextlib import suppress
from typing import Any

MAX_MEMORY_BYTES = 2**30
MAX_PAGES = 2000
MAX_CHARACTERS = 5_000_000
LOCKED, DAMAGED, TOO_LONG = 3, 4, 5


def page_words(page: Any) -> dict[str, Any]:
    """Each word with its left, bottom, right and top, in the order in which the file has them."""
    import pypdfium2.raw as raw

    text = page.get_textpage()
    codes = [
        raw.FPDFText_GetUnicode(text, i) for i in range(min(text.count_chars(), MAX_CHARACTERS + 1))
    ]
    # PDFium writes the hyphen at a line's end as 2, and no space after it.
    letters = "".join(
        chr(c) if c == 2 or 32 < c < 0xD800 or 0xE000 <= c < 0xFFFE else " " for c in codes
    )
    words = []
    for found in re.finditer(r"[^\s\x02]+\x02?", letters):
        first, last = (text.get_charbox(i, loose=True) for i in (found.start(), found.end() - 1))
        words.append([found[0].replace("\x02", "-"), first[0], first[1], last[2], first[3]])
    _, bottom, _, top = page.get_bbox()
    return {"bottom": bottom, "top": top, "characters": len(codes), "words": words}


def main() -> int:
    import pypdfium2 as pdfium

    with suppress(ImportError, ValueError):  # Not every system has such a cap.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        document, characters = pdfium.PdfDocument(sys.stdin.buffer.read()), 0
        if len(document) > MAX_PAGES:
            return TOO_LONG
        for page in document:
            content = page_words(page)
            page.close()
            if (characters := characters + content["characters"]) > MAX_CHARACTERS:
                return TOO_LONG
            print(json.dumps(content))
    except pdfium.PdfiumError as error:
        return LOCKED if "password" in str(error).lower() else DAMAGED
    return 0


if __name__ == "__main__":
    sys.exit(main())
