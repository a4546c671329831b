"""The cold start of `msabert score`, and its peak memory on few and on ten times as many documents.

    python -m benchmarks.scoring --run RUN_DIR [--documents 1000]

The documents are synthetic. The portfolio's have a title and an abstract, and the draft is long.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = "a the valve battery signal layer protein engine fiber wall method device of with".split()  # noqa: SIM905


def prose(sentences: int, seed: int) -> str:
    draw = random.Random(seed)
    return " ".join(" ".join(draw.choices(WORDS, k=20)).capitalize() + "." for _ in range(sentences))


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a new Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: python {' '.join(map(str, arguments))}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", required=True)
    parser.add_argument("--documents", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        score = ("-m", "msabert", "score", "--run", arguments.run, "--out", folder / "scores.csv")
        explain = ("--explain", folder / "page.html")
        draft = folder / "draft.md"
        draft.write_text(
            f"# A valve\n\n## Abstract\n\n{prose(6, 0)}\n\n## Claims\n\n1. {prose(50, 1)}\n\n"
            f"## Description\n\n{prose(600, 2)}\n"
        )
        imports, _ = measure("-c", "from transformers import AutoTokenizer, BertModel")
        print(f"importing torch and transformers: {imports:.1f} s")
        for title, more in (("one draft", ()), ("one draft, explained", explain)):
            seconds, _ = measure(*score, *more, draft)
            print(f"{title}: {seconds:.1f} s, {seconds / imports:.2f} times the imports", flush=True)
        peaks = []
        for count in (arguments.documents, 10 * arguments.documents):
            with (folder / "portfolio.csv").open("w", newline="") as file:
                rows = ([n, prose(1, -n)[:40], prose(3, n)] for n in range(count))
                csv.writer(file).writerows([["id", "title", "abstract"], *rows])
            seconds, peak = measure(*score, *explain, folder / "portfolio.csv")
            peaks.append(peak)
            print(f"{count:,} documents, with their page: {seconds:.0f} s, {peak:.0f} MB", flush=True)
        print(f"ten times the documents take {peaks[1] / peaks[0]:.2f} times the memory")


if __name__ == "__main__":
    main()
