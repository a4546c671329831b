"""Reading published PDFs, beside PDFium's extraction of their text alone.

python -m benchmarks.pdfs patents/*.pdf
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pypdfium2 as pdfium

from msabert.notices import collected
from msabert.pipeline.sources.drafts.drafts import read_draft


def extract(content: bytes) -> None:
    with pdfium.PdfDocument(content) as document:
        for page in document:
            page.get_textpage().get_text_range()
            page.close()


def read(content: bytes) -> None:
    with collected(private=True):
        read_draft(io.BytesIO(content), "patent.pdf", "pdf")


def seconds(work: Callable[[bytes], None], content: bytes) -> float:
    start = time.perf_counter()
    work(content)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    contents = {path.name: path.read_bytes() for path in options.files}
    # The first file also starts the program that holds PDFium, and loads the word list.
    first, rows = seconds(read, next(iter(contents.values()))), []
    for name, content in contents.items():
        runs = [(seconds(extract, content), seconds(read, content)) for _ in range(options.repeats)]
        alone, whole = map(median, zip(*runs, strict=True))
        rows.append((alone, whole))
        print(
            f"{name:40} text {1000 * alone:5.0f} ms  read {1000 * whole:5.0f} ms  {whole / alone:.1f}x"
        )
    alone, whole = map(sum, zip(*rows, strict=True))
    ratios = [b / a for a, b in rows]
    print(
        f"{len(rows)} files: text {alone:.2f} s, read {whole:.2f} s, {whole / alone:.2f} times as long"
    )
    print(f"By file: median {median(ratios):.2f}, worst {max(ratios):.2f}")
    print(f"Once for each process: {first - rows[0][1]:.2f} s")


if __name__ == "__main__":
    main()
