"""From zipped tables to a searchable index and a trained run, on synthetic patents.

    python -m benchmarks.archive --folder DIR --patents 100000 1000000

Abstracts have 110 words, as real ones do, drawn by Zipf's law from 60,000. The tables are generated
once, and kept in DIR. Each stage is a command of its own. `--steps` runs some of them, on the data
folders that an earlier run left in DIR. `status` is set beside its time on a thousand patents.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

import msabert
from benchmarks.commands import seconds
from benchmarks.outcomes import FIRST, GRANTS, Population, generate, joined, text
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.encoders.tokenizing import plain_tokenizer
from msabert.settings.embedding import SMALL_ENCODER

ROWS_A_PATENT = {
    "g_patent": 1,
    "g_application": 1,
    "g_us_patent_citation": 3,
    "g_us_application_citation": 1,
    "g_wipo_technology": 1,
    "g_cpc_current": 6,
    "pg_granted_pgpubs_crosswalk": 1,
}
WORDS, VOCABULARY, TOPICS = 110, 60_000, 2_000
OWNERS = 300_000
"""A million patents draw about 50,000 of them."""
ALL_GRANTS, TARGET_GB, SMALL = 9_300_000, 6, 1_000
STAGES = {
    "build-dataset": "--outcomes {tables} --route tables --granted 1976.. --preset fast "
    "--encoder {encoder}",
    "build-index": "",
    "train": "--task us-citation-percentile --control year --epochs 1",
}
MADE = {"build-dataset": [""], "build-index": ["index"], "train": ["runs", "baselines", "checkpoints"]}
STEPS = ("tables", *STAGES, "status", "search")
random = np.random.default_rng(0)


@cache
def vocabulary() -> pa.Array:
    """The encoder's own words, and then pairs of them, which it must split."""
    tokens = plain_tokenizer(resolve_encoder(SMALL_ENCODER)).get_vocab()
    words = [word for word in sorted(tokens, key=tokens.get) if word.isalpha() and len(word) > 1]
    return pa.array([*words, *map("".join, random.choice(words, (VOCABULARY - len(words), 2)))])


def abstracts(population: Population, table: str, rows: np.ndarray, count: int) -> dict:
    ranks = (VOCABULARY ** random.random((len(rows), WORDS), np.float32)).astype(np.int32) - 1
    ranks[:, ::3] = (
        ranks[:, ::3] % 100 + random.integers(TOPICS, size=(len(rows), 1)) * 10
    ) % VOCABULARY
    words = pa.ListArray.from_arrays(np.arange(len(rows) + 1) * WORDS, vocabulary().take(ranks.ravel()))
    shuffled = population.number(rows * 7919 % count)
    return {"patent_id": shuffled, "patent_abstract": pc.binary_join(words, " ")}


def owners(population: Population, table: str, rows: np.ndarray, count: int) -> dict:
    names = joined("Synthetic firm ", text(random.zipf(1.3, len(rows)) % OWNERS))
    return {"patent_id": population.number(rows), "disambig_assignee_organization": names}


def peak_of(process: psutil.Process) -> int:
    """Linux keeps the highest value, which sampling could miss."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return 1024 * int(found[1])
    return process.memory_info().rss


def stage(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak of the largest process in GB."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, "-m", "msabert", *map(str, arguments)]) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(command.pid)
                peak = max(peak, *map(peak_of, [top, *top.children(True)]))
            time.sleep(0.25)
    if command.returncode:
        raise SystemExit(f"{arguments[0]} failed")
    return time.perf_counter() - start, peak / 1e9


def disk(folder: Path) -> int:
    """Whole blocks, and a file with two names once."""
    return sum({(s := path.stat()).st_ino: 512 * s.st_blocks for path in folder.rglob("*")}.values())


def warm_search(data: Path, count: int) -> tuple[float, float]:
    folder, matrix = msabert.open_dataset(data), np.ones((count, 256), np.float32)
    searches, products = [], []
    for number in range(12):
        start = time.perf_counter()
        folder.search(patent=f"US{FIRST + count // 2 // 12 * 12 + 12 * number}")
        searches.append((middle := time.perf_counter()) - start)
        matrix @ matrix[0]
        products.append(time.perf_counter() - middle)
    return median(searches[2:]), median(products)


def warm_landscape(data: Path) -> float:
    """From fifteen patents of one synthetic topic."""
    folder, times = msabert.open_dataset(data), []
    for patent in folder.labels()["id"].sample(4, random_state=0):
        seeds = list(folder.search(patent=patent, top=15)["id"])
        start = time.perf_counter()
        folder.landscape(seeds)
        times.append(time.perf_counter() - start)
    return median(times[1:])


def make_tables(tables: Path, count: int) -> None:
    population = Population(count / GRANTS)
    for table, rows in ROWS_A_PATENT.items():
        generate(tables, table, rows * count, population.rows)
    generate(tables, "g_patent_abstract", count, partial(abstracts, population))
    generate(tables, "g_assignee_disambiguated", count, partial(owners, population))


def status_seconds(*folders: Path) -> list[float]:
    """The folders take turns, and each gets its median."""
    rounds = [[seconds("-m", "msabert", "status", "--data", f) for f in folders] for _ in range(5)]
    return [median(times) for times in zip(*rounds, strict=True)]


def measure(folder: Path, count: int, encoder: str, steps: Sequence[str]) -> dict[str, float]:
    """Each stage's peak in GB."""
    tables, data, peaks = folder / f"synthetic-{count}", folder / f"data-{count}", {}
    make_tables(tables, count)
    for name in (name for name in STAGES if name in steps):
        for part in MADE[name]:
            shutil.rmtree(data / part, ignore_errors=True)
        flags = [flag.format(tables=tables, encoder=encoder) for flag in STAGES[name].split()]
        took, peaks[name] = stage(name, *flags, "--data", data)
        size = disk(data) / count / 1e3
        print(f"{count:,} patents, {name}: {took:.0f} s, {peaks[name]:.2f} GB, {size:.2f} kB each")
    if "status" in steps:
        small, large = status_seconds(folder / f"data-{SMALL}", data)
        print(
            f"{count:,} patents, status: {large:.2f} s, {large / small:.2f} times its "
            f"{small:.2f} s on {SMALL:,}"
        )
    if "search" in steps:
        search, product = warm_search(data, count)
        print(f"A warm search: {search * 1e3:.0f} ms, {search / product:.1f} times a bare product")
        landscape = warm_landscape(data)
        print(f"A warm landscape: {landscape:.1f} s, as much as {landscape / search:.1f} searches")
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--patents", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--encoder", default=SMALL_ENCODER, help="a teacher, or a table in hand")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    if "status" in options.steps and not (options.folder / f"data-{SMALL}" / "runs").exists():
        measure(options.folder, SMALL, options.encoder, list(STAGES))
    peaks = {n: measure(options.folder, n, options.encoder, options.steps) for n in options.patents}
    few, many = min(peaks), max(peaks)
    for name in peaks[many] if few < many else ():
        slope = max(0, peaks[many][name] - peaks[few][name]) / (many - few)
        print(
            f"{name}: {slope * 1e6:.2f} GB more for each million, so "
            f"{peaks[many][name] + slope * (ALL_GRANTS - many):.1f} GB for {ALL_GRANTS:,} "
            f"(target: {TARGET_GB})"
        )


if __name__ == "__main__":
    main()
