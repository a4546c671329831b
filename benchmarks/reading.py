"""Reading speed beside unzip plus lxml's tree building, and peak memory on generated weekly files."""

import argparse
import multiprocessing
import re
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle
from pathlib import Path

from lxml import etree

from msabert.pipeline.sources.read import read_documents
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.sources import write_source

OPENING = b"<?xml "


def unzipped(path: str) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            yield from (OPENING + text for text in archive.read(member).split(OPENING)[1:])


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def write_week(path: Path, sample: str, megabytes: int) -> None:
    """The sample's documents over and over, under new numbers."""
    with path.open("wb") as file:
        for number, text in zip(count(20230000001), cycle(unzipped(sample))):
            file.write(re.sub(rb"<doc-number>\w+", b"<doc-number>%d" % number, text, count=1))
            if file.tell() >= megabytes * 10**6:
                return


def ingest(week: str, files: int, data: str) -> list[tuple[int, float]]:
    """Patents stored, and this process's peak memory in MB, after each file."""
    peaks = []
    for number in range(files):
        record = write_source(Dataset.at(data), f"week{number}", week, read_documents(week))
        peaks.append((record.patents, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000))
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", help="a zip of XML 4.x")
    parser.add_argument("--megabytes", type=int, default=1000, help="size of the generated week")
    parser.add_argument("--files", type=int, default=3, help="how often one process stores it")
    options = parser.parse_args()

    # Linux hands a parent's peak on to its child, so the child starts before the parent grows.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        plain = seconds(lambda: sum(len(etree.fromstring(text)) for text in unzipped(options.sample)))
        ours = seconds(lambda: sum(1 for _ in read_documents(options.sample)))
        print(f"unzip and lxml: {plain:.2f} s; read_documents: {ours:.2f} s ({ours / plain:.2f} times)")
        with tempfile.TemporaryDirectory() as folder:
            week = Path(folder, "week.xml")
            write_week(week, options.sample, options.megabytes)
            peaks = pool.submit(ingest, str(week), options.files, f"{folder}/data").result()
    for number, (patents, peak) in enumerate(peaks, 1):
        print(f"file {number}, {options.megabytes} MB, {patents:,} patents: peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
