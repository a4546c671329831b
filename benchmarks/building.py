"""`build-dataset` beside the same work as plain function calls, and beside a tenth of the patents.

The fixed start-up is what the command takes beyond the plain calls on 20 patents. A busy machine
moves one timing by more than the overhead, so the runs take turns and medians are reported.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from msabert.pipeline.sources.read import expand

PLAIN = """
import sys
from benchmarks.plain import ingest_file
from benchmarks.plain import embed_dataset
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.storage.patents.changes import add_sources
from msabert.storage.base.dataset import Dataset
data, encoder, max_tokens, *files = sys.argv[1:]
dataset = Dataset.at(data)
add_sources(dataset, [ingest_file(dataset, file).key for file in files])
build_labels(dataset, LabelSettings())
embed_dataset(dataset, choose_spec(EmbeddingChoice(encoder=encoder, max_tokens=max_tokens)))
"""


def run(command: list[str]) -> tuple[float, float]:
    """Seconds, and the largest Dask worker's peak in MB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *command], stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            workers = [p for p in process.children(True) if "--multiprocessing-fork" in p.cmdline()]
            peak = max([peak, *(worker.memory_info().rss for worker in workers)])
        time.sleep(0.25)
    if process.returncode:
        raise SystemExit(f"This failed: python {' '.join(command)}")
    return time.perf_counter() - start, peak / 1e6


def documents_in(file: str) -> list[bytes]:
    with zipfile.ZipFile(file) as archive:
        return re.split(rb"(?m)^(?=<\?xml )", archive.read(archive.namelist()[0]))[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="weekly XML zips of about equal size, or their folder")
    parser.add_argument("--encoder", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--max-tokens", default="254")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    files = expand(options.files)
    with tempfile.TemporaryDirectory() as scratch:

        def part(count: int) -> list[str]:
            path = f"{scratch}/{count}.zip"
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("part.xml", b"".join(documents[:count]))
            return [path]

        def flow(sources: list[str]) -> tuple[float, float]:
            command = ["-m", "msabert", "build-dataset", "--data", tempfile.mkdtemp(dir=scratch)]
            command += ["--encoder", options.encoder, "--max-tokens", options.max_tokens]
            return run([*command, "--files", *sources])

        def plain(sources: list[str]) -> float:
            data = Path(tempfile.mkdtemp(dir=scratch))
            return run(["-c", PLAIN, str(data), options.encoder, options.max_tokens, *sources])[0]

        documents = documents_in(files[0])
        few, tenth = part(20), part(len(documents) * len(files) // 10)
        rounds = [
            (flow(few)[0] - plain(few), *flow(tenth), *flow(files), plain(files))
            for _ in range(options.rounds)
        ]
    start_up, small, small_peak, large, large_peak, calls = map(median, zip(*rounds, strict=True))
    each = ", ".join(f"{(took - start_up) / peer - 1:+.1%}" for *_, took, _, peer in rounds)
    print(f"Fixed start-up: {start_up:.0f} s")
    extra = (large - start_up) / calls - 1
    print(f"build-dataset {large:.0f} s, plain calls {calls:.0f} s: {extra:+.1%} (each round: {each})")
    print(
        f"A tenth of the patents: {small:.0f} s. Ten times as many take {large / small:.1f}x, or "
        f"{(large - start_up) / (small - start_up):.1f}x beyond the start-up"
    )
    print(f"Worker's peak memory: {small_peak:,.0f} MB for a tenth, {large_peak:,.0f} MB for all")


if __name__ == "__main__":
    main()
