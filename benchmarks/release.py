"""`build-index` and `train` on a small folder, beside an earlier commit with the same settings.

Each release builds a folder of its own from the table, and the two take turns. Medians are reported.
"""

import argparse
import os
import shutil
import subprocess
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.commands import seconds

ROOT = Path(__file__).parent.parent


def source_of(revision: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", revision], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def command(source: Path, *arguments: object) -> float:
    with mock.patch.dict(os.environ, PYTHONPATH=str(source), PYTHONSAFEPATH="1"):
        return seconds("-m", "msabert", *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--task", required=True)
    parser.add_argument("--revision", default="41e4c44")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    steps = {"build-index": [], "train": ["--task", options.task, "--kernel", "--blend"]}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sources = {"before": source_of(options.revision, scratch / "release"), "now": ROOT / "src"}
        build = ["build-dataset", "--files", options.table, "--labels", options.table]
        build += ["--preset", "small", "--window", 32]
        for release, source in sources.items():
            command(source, *build, "--data", scratch / release)
        times: dict[tuple[str, str], list[float]] = {}
        for _ in range(options.rounds):
            for release, source in sources.items():
                data = shutil.copytree(scratch / release, scratch / "copy")
                for step, flags in steps.items():
                    took = command(source, step, "--data", data, *flags)
                    times.setdefault((step, release), []).append(took)
                shutil.rmtree(data)
    for step in steps:
        before, now = (median(times[step, release]) for release in sources)
        print(f"{step}: {now:.1f} s, against {before:.1f} s at {options.revision}: {now / before:.2f}x")


if __name__ == "__main__":
    main()
