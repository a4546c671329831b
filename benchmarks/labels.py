"""Time and peak memory of joining labels, on synthetic OECD tables of real size.

    python -m benchmarks.labels --folder DIR

The tables (1.9 GB) are generated once and kept in DIR. Each job runs in a fresh process, and is set
against a plain read of the same files with `pyarrow.csv`. Exits 1 if `build-labels` misses its target.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.labels.oecd.quality import INDICATORS
from msabert.pipeline.labels.sources import select_cohort
from msabert.pipeline.synthetic.sample import CORE
from msabert.settings.labels import CohortSettings, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source

QUALITY_ROWS, FAMILIES, FIRM_ROWS, HELD = 10_000_000, 2_000_000, 3_000_000, 50_000
TARGET_SECONDS, TARGET_GB = 60, 2
FIRST = 3_000_000
random = np.random.default_rng(0)


def spelled(numbers: np.ndarray, width: int = 0) -> pa.Array:
    digits = pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "0")
    return pc.binary_join_element_wise("US", digits, "")


def core(rows: np.ndarray) -> dict:
    filed = random.integers(1990, 2023, len(rows)) * 10_000 + 615
    columns = {}
    for name in CORE.split("|"):
        missing = random.random(len(rows)) < (0.3 if name in ("EPO_grant", "JPO_grant") else 0.05)
        columns[name] = rows % 3 + 1 if name.startswith("Count") else pa.array(filed, mask=missing)
    return columns | {"Family_id": rows + 1}


def members(rows: np.ndarray) -> dict:
    title = pa.repeat("Synthetic method and apparatus for controlling a valve of an engine", len(rows))
    numbers = spelled(FIRST + 2 * rows)
    return {"Family_id": rows // 2 + 1, "USPTO_Nbr": numbers, "Appln_id": rows, "Title": title}


def quality(rows: np.ndarray) -> dict:
    columns = {
        "appln_id": rows + 10**8,
        "pub_nbr": spelled(FIRST + rows, 8),
        "filing": 1990 + rows % 33,
    }
    columns |= {"tech_field": rows % 35 + 1, "many_field": rows % 2}
    for name, (kind, _) in INDICATORS.items():
        whole = random.integers(0, 2 if kind == "binary" else 99, len(rows))
        columns[name] = random.random(len(rows)).round(8) if kind == "regression" else whole
    return columns


def firms(rows: np.ndarray) -> dict:
    day, value = pa.repeat("06/15/2010", len(rows)), random.lognormal(1, 2, len(rows)).round(5)
    keys = {"patent_num": FIRST + rows, "permno": 10_000 + rows % 8000}
    return keys | {"issue_date": day, "filing_date": day, "xi_real": value, "cites": rows % 97}


def generate(path: Path, count: int, columns: Callable[[np.ndarray], dict]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        options = csv.WriteOptions(
            include_header=False, delimiter=separator(path), quoting_style="none"
        )
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            for start in range(0, count, 500_000):
                table = pa.table(columns(np.arange(start, min(count, start + 500_000))))
                if not start:
                    file.write(separator(path).join(table.column_names).encode() + b"\n")
                csv.write_csv(table, file, options)
        partial.rename(path)
    return path


def separator(path: Path) -> str:
    return "," if path.suffix == ".csv" else "|"


def plain_read(paths: list[Path]) -> int:
    readers = (csv.open_csv(p, parse_options=csv.ParseOptions(delimiter=separator(p))) for p in paths)
    return sum(len(batch) for reader in readers for batch in reader)


def label(data: str, settings: dict) -> int:
    labels = build_labels(Dataset.at(data), LabelSettings(**settings))
    return int(labels.frame[labels.info.tasks[0].column].count())


def choose(data: str, settings: dict) -> int:
    return len(select_cohort(Dataset.at(data), CohortSettings(**settings))[0])


def timed(job: Callable[..., int], *arguments: object) -> tuple[int, float, float]:
    start = time.perf_counter()
    count = job(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return count, time.perf_counter() - start, peak / 1e9


def measured(job: Callable[..., int], *arguments: object) -> tuple[int, float, float]:
    # A spawned child would inherit this process's peak memory; one of a fork server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(timed, job, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where the tables are kept")
    parser.add_argument("--scale", type=float, default=1, help="share of the real size")
    options = parser.parse_args()
    quality_rows, families, firm_rows, held = (
        round(count * options.scale) for count in (QUALITY_ROWS, FAMILIES, FIRM_ROWS, HELD)
    )
    folder = options.folder / f"synthetic-{options.scale:g}"
    tables = [
        generate(folder / "202501_TPF_Core.txt", families, core),
        generate(folder / "202501_TPF_USPTO.txt", 2 * families, members),
        generate(folder / "202502_OECD_PATENT_QUALITY_USPTO_INDIC.txt", quality_rows, quality),
    ]
    own = generate(folder / "firms.csv", firm_rows, firms)
    oecd = {"oecd": str(folder)}
    jobs = {
        "build-labels --oecd": (label, oecd, tables),
        "build-labels --labels": (label, {"labels": [str(own)]}, [own]),
        "select-cohort": (choose, oecd | {"sample": held // 5, "balanced": True}, tables[:2]),
    }
    print(f"Synthetic: {quality_rows:,} quality rows, {families:,} families, {firm_rows:,} firm rows")
    print(f"{held:,} patents held\n\n{'':22} labelled  seconds  peak GB  x plain read")
    results = []
    for name, (job, settings, paths) in jobs.items():
        with tempfile.TemporaryDirectory() as data:
            numbers = FIRST + np.linspace(0, 4 * families - 1, held, dtype=int)
            patents = (Patent(f"US{n}", abstract=f"Synthetic {n}") for n in numbers)
            write_source(Dataset.at(data), "held", "synthetic-patents", patents)
            add_sources(Dataset.at(data), ["held"])
            plain = measured(plain_read, paths)[1]
            count, seconds, peak = measured(job, data, settings)
        print(f"{name:22} {count:8,} {seconds:8.1f} {peak:8.2f} {seconds / plain:13.1f}", flush=True)
        results.append(seconds < TARGET_SECONDS and peak < TARGET_GB)
    verdict = "met" if results[0] else "missed"
    print(f"\nTarget for --oecd, {TARGET_SECONDS} s and {TARGET_GB} GB: {verdict}")
    return 0 if results[0] else 1


if __name__ == "__main__":
    sys.exit(main())
