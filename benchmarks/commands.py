"""Whole commands, on synthetic patents. The runs take turns, and medians are reported.

`busy` sets `embed` on a machine where another program keeps one core busy beside `embed` on an idle
one. `finished` sets a `build-dataset` that has nothing left to do beside importing transformers.
"""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import samples
from msabert.patent.record import SECTIONS


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start


def busy(data: Path, build: list[object], rounds: int) -> str:
    def embed() -> float:
        shutil.rmtree(data / "embeddings")
        return seconds("-m", "msabert", "embed", "--data", data)

    def beside_another_program() -> float:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                return embed()
            finally:
                other.kill()

    idle, shared = map(
        median, zip(*((embed(), beside_another_program()) for _ in range(rounds)), strict=True)
    )
    return f"embed: {idle:.0f} s when idle, {shared:.0f} s with one core busy: {shared / idle:.2f}x"


def finished(data: Path, build: list[object], rounds: int) -> str:
    pairs = [
        (seconds("-c", "from transformers import BertModel"), seconds(*build)) for _ in range(rounds)
    ]
    imports, command = map(median, zip(*pairs, strict=True))
    return f"A finished build: {command:.1f} s; BertModel: {imports:.1f} s; {command / imports:.2f}x"


def main() -> None:
    measures = {measure.__name__: measure for measure in (busy, finished)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--patents", type=int, default=250)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, table = Path(scratch) / "data", Path(scratch) / "patents.csv"
        with table.open("w", newline="") as file:
            rows = ([p.id, p.cpc[0], *p.sections] for p in samples.patents([], options.patents))
            csv.writer(file).writerows([["id", "cpc", *SECTIONS], *rows])
        build = ["-m", "msabert", "build-dataset", "--data", data, "--files", table]
        build += ["--encoder", options.encoder, "--max-tokens", 254]
        seconds(*build)
        for name in options.measures:
            print(measures[name](data, build, options.rounds), flush=True)


if __name__ == "__main__":
    main()
