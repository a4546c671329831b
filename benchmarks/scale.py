"""Every stage as a whole command, on short synthetic patents, beside a tenth as many.

The encoder has one narrow layer of random weights, and training takes one epoch. Memory is the peak
of the command's largest process.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import samples

ONE_EPOCH = "--epochs 1 --batch-size 256"
STAGES = {
    "fetch-patents": "fetch-patents --files patents.csv",
    "build-labels": "build-labels --labels labels.csv",
    "tokenize": "tokenize --encoder ../encoder",
    "embed": "embed",
    "train": "train --task renewed --control year --control inventors --name run " + ONE_EPOCH,
    "transfer": "transfer --run run --task cpc-section",
    "evaluate": "evaluate --run run",
    "build-index": "build-index",
    "status": "status",
}


def write_tables(folder: Path, count: int) -> None:
    draw = random.Random(0)
    folder.mkdir(parents=True)
    with (folder / "patents.csv").open("w") as texts, (folder / "labels.csv").open("w") as outcomes:
        patents, labels = csv.writer(texts), csv.writer(outcomes)
        patents.writerow(["id", "title", "abstract", "cpc", "filing_date"])
        labels.writerow(["id", "renewed", "inventors"])
        for number in draw.sample(range(5_000_000, 9_000_000), count):
            title, abstract = (" ".join(draw.choices(samples.WORDS, k=k)) for k in (4, 20))
            code = f"{draw.choice('ABCDEFGH')}0{draw.randint(1, 9)}B1/00"
            patents.writerow(
                [f"US{number}", title, abstract, code, f"{draw.randint(1995, 2015)}-03-01"]
            )
            labels.writerow([f"US{number}", draw.randint(0, 1), draw.randint(1, 40)])


def measure(folder: Path, command: str) -> tuple[float, float]:
    """Seconds, and gigabytes."""
    arguments = [sys.executable, "-m", "msabert", *command.split(), "--data", "data"]
    start, peak = time.perf_counter(), 0
    with (folder / "log").open("w") as log:
        process = psutil.Popen(arguments, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            for member in [process, *process.children(recursive=True)]:
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{member.pid}/status").read_text()
                    peak = max(peak, int(status.split("VmHWM:")[1].split()[0]) * 1024)
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit((folder / "log").read_text())
    return time.perf_counter() - start, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patents", type=int, default=1_000_000)
    parser.add_argument("--under", type=Path, help="a new folder in which to leave the data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, counts = options.under or Path(scratch), (options.patents // 10, options.patents)
        for count in counts:
            write_tables(root / str(count), count)
        samples.random_bert(root / "encoder", layers=1, width=64)
        print(f"| Stage | Seconds for {counts[0]:,} | for {counts[1]:,} | Ratio | GB | GB |")
        for name, command in STAGES.items():
            (short, little), (long, much) = (measure(root / str(count), command) for count in counts)
            row = f"{short:.0f} | {long:.0f} | {long / short:.1f} | {little:.2f} | {much:.2f}"
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
