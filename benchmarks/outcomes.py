"""Time and peak memory of `build-labels --outcomes`, on synthetic tables of a tenth of the real size.

    python -m benchmarks.outcomes --folder DIR

The zips are generated once and kept in DIR. Each job runs in a fresh process. The join is set against
a plain read of the same zips with `pyarrow.csv`. Exits 1 if it misses its target.
"""

import argparse
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.labels import choose, measured
from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.synthetic.us_tables import HEADERS
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source

GRANTS, PUBLICATIONS, HELD = 9_400_000, 8_000_000, 50_000
ROWS = {
    "g_patent": GRANTS,
    "g_application": GRANTS,
    "g_us_patent_citation": 150_000_000,
    "g_us_application_citation": 77_000_000,
    "g_wipo_technology": 13_000_000,
    "g_cpc_current": 57_000_000,
    "pg_granted_pgpubs_crosswalk": 12_000_000,
    "pg_published_application": PUBLICATIONS,
    "MaintFeeEvents_20251229": 26_000_000,
}
"""About the real sizes. Only those of the two citation tables are reported ones."""
TARGET_RATIO, TARGET_GB = 3, 2
FIRST, FIRST_DAY, WEEKS = 3_930_000, np.datetime64("1976-01-06"), 2609
random = np.random.default_rng(0)


def text(values: np.ndarray) -> pa.Array:
    return pa.array(values).cast(pa.string())


def joined(*parts: object) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def pick(size: int, *choices: str) -> pa.Array:
    return pa.array(choices).take(random.integers(len(choices), size=size))


class Population:
    """Grants by their place in order of issue. Every twelfth is a design."""

    def __init__(self, scale: float) -> None:
        self.grants, self.publications = round(GRANTS * scale), round(PUBLICATIONS * scale)

    def number(self, at: np.ndarray) -> pa.Array:
        return pc.if_else(at % 12 == 5, joined("D", text(at // 12 + 200_000)), text(FIRST + at))

    def granted(self, at: np.ndarray) -> np.ndarray:
        return FIRST_DAY + 7 * (at * WEEKS // self.grants)

    def publication(self, at: np.ndarray) -> pa.Array:
        return text((2001 + at * 25 // self.publications) * 10**7 + at)

    def rows(self, table: str, rows: np.ndarray, count: int) -> dict:
        size, at = len(rows), rows * self.grants // count
        words = [
            pick(size, "valve ", "Method for ", "of an engine ", "signal ", "layer ") for _ in "12345"
        ]
        if table.startswith("Maint"):
            at -= at % 12 == 5
            days = (self.granted(at) + lag for lag in (-900, 0, 1300))
            dates = [joined(pc.replace_substring(text(day), "-", ""), " ") for day in days]
            codes = pick(size, "M1551", "M1552", "M2552", "M1553", "EXP. ", "REM. ", "ASPN ")
            patent = pc.utf8_lpad(self.number(at), 13, "0")
            return {"line": joined(patent, " ", text(10**7 + at), " N ", *dates, codes)}
        columns = dict.fromkeys(HEADERS[table].split(), pick(size, "A", "B1", "B2"))
        columns |= {name: rows % 16 for name in columns if name.endswith("sequence")}
        if table == "pg_published_application":
            at = rows * self.grants // count // 2 + self.grants // 2
        cited = (at * random.random(size) ** 0.25).astype(int)
        subclass = joined(pick(size, *"ABCFGH"), pick(size, "01", "04", "61"), pick(size, *"BKLMN"))
        own = {
            "patent_id": lambda: self.number(at),
            "patent_type": lambda: pa.repeat("utility", size),
            "patent_date": lambda: text(self.granted(at)),
            "patent_title": lambda: joined(*words),
            "application_title": lambda: joined(*words),
            "num_claims": lambda: random.integers(1, 40, size),
            "withdrawn": lambda: (at % 1000 == 7).astype(int),
            "application_id": lambda: text(10**7 + at),
            "filing_date": lambda: text(self.granted(at) - 900),
            "published_date": lambda: text(self.granted(at) - 360),
            "citation_patent_id": lambda: self.number(cited),
            "citation_document_number": lambda: self.publication(
                cited * self.publications // self.grants
            ),
            "citation_date": lambda: text(self.granted(cited)),
            "record_name": lambda: joined("Inventor", text(cited % 9973), " et al."),
            "citation_category": lambda: pick(size, "cited by examiner", "cited by applicant"),
            "wipo_field_id": lambda: random.integers(1, 36, size),
            "wipo_sector_title": lambda: pick(size, "Electrical engineering", "Chemistry"),
            "wipo_field_title": lambda: pick(size, "Computer technology", "Medical technology"),
            "cpc_subclass": lambda: subclass,
            "cpc_group": lambda: joined(subclass, text(rows % 97 + 1), "/", text(rows % 89 + 10)),
            "cpc_type": lambda: pick(size, "inventional", "additional"),
            "pgpub_id": lambda: self.publication(rows * self.publications // count),
        }
        columns |= {name: make() for name, make in own.items() if name in columns}
        if table == "pg_granted_pgpubs_crosswalk":
            columns["patent_id"] = pc.if_else(rows % 4 == 1, "", columns["patent_id"])
            columns["pgpub_id"] = pc.if_else(rows % 4 == 2, "", columns["pgpub_id"])
        return columns


def generate(folder: Path, table: str, count: int, columns: Callable[..., dict]) -> Path:
    fees = table.startswith("Maint")
    member = f"{table}.txt" if fees else f"{table}.tsv"
    if not (path := folder / (f"{table}.zip" if fees else f"{member}.zip")).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (
            zipfile.ZipFile(folder / "partial", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(member, "w", force_zip64=True) as file,
        ):
            for start in range(0, count, 500_000):
                part = pa.table(columns(table, np.arange(start, min(count, start + 500_000)), count))
                style = "none" if fees else "needed"
                options = csv.WriteOptions(
                    include_header=not start and not fees, delimiter="\t", quoting_style=style
                )
                csv.write_csv(part, file, options)
        (folder / "partial").rename(path)
    return path


def plain_read(paths: list[Path]) -> int:
    rows = 0
    for path in paths:
        with zipfile.ZipFile(path) as archive, archive.open(archive.namelist()[0]) as file:
            names = HEADERS.get(path.name.partition(".")[0], "line").split()
            reader = csv.open_csv(
                file,
                csv.ReadOptions(column_names=names),
                csv.ParseOptions(delimiter="\t"),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            rows += sum(len(batch) for batch in reader)
    return rows


def label(data: str, settings: dict) -> int:
    labels = build_labels(Dataset.at(data), LabelSettings(**settings))
    return int(labels.frame["us_citation_percentile"].count())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where the tables are kept")
    parser.add_argument("--scale", type=float, default=0.1, help="share of the real size")
    options = parser.parse_args()
    folder, population = options.folder / f"synthetic-us-{options.scale:g}", Population(options.scale)
    paths = [generate(folder, t, round(n * options.scale), population.rows) for t, n in ROWS.items()]
    settings, held = {"outcomes": str(folder)}, min(HELD, population.grants)
    rows, plain, _ = measured(plain_read, paths)
    print(f"Synthetic: {rows:,} rows, read plainly in {plain:.1f} s; {held:,} patents held\n")
    print(f"{'':26} patents  seconds  peak GB  x plain read")
    jobs = {
        "build-labels, first": (label, settings),
        "build-labels, again": (label, settings),
        "select-cohort, after that": (choose, settings | {"sample": held // 5}),
    }
    results = []
    with tempfile.TemporaryDirectory() as data:
        numbers = FIRST + np.linspace(0, population.grants - 1, held, dtype=int)
        patents = (Patent(f"US{n}", abstract=f"Synthetic {n}") for n in numbers)
        write_source(Dataset.at(data), "held", "synthetic-patents", patents)
        add_sources(Dataset.at(data), ["held"])
        for name, (job, flags) in jobs.items():
            count, seconds, peak = measured(job, data, flags)
            print(
                f"{name:25} {count:8,} {seconds:8.1f} {peak:8.2f} {seconds / plain:13.1f}", flush=True
            )
            results.append(seconds < TARGET_RATIO * plain and peak < TARGET_GB)
    verdict = "met" if results[0] else "missed"
    print(f"\nTarget, {TARGET_RATIO} times a plain read and {TARGET_GB} GB: {verdict}")
    return 0 if results[0] else 1


if __name__ == "__main__":
    sys.exit(main())
