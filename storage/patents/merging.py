"""One row from the copies of a patent, so that what the best copy lacks is not lost."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from datetime import date
from itertools import groupby
from typing import Any

import pandas as pd

from msabert.notices import MsabertError
from msabert.patent.numbers import is_own_id
from msabert.patent.record import DATES, SECTIONS, Patent
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import checksum, fingerprint
from msabert.storage.patents.sources import read_shard, write_source

NAME = "merged copies"
TELLING = (*SECTIONS, *DATES)
"""The fields that show whether two rows with one made-up id are one patent."""
Row = Mapping[str, Any]


def agree(one: Row, other: Row) -> bool:
    """Whether they have a section in common, and differ in no section or date that both have."""
    shared = [name for name in TELLING if one[name] and other[name]]
    return any(name in SECTIONS for name in shared) and all(one[name] == other[name] for name in shared)


def merge_copies(dataset: Dataset, copies: pd.DataFrame) -> str:
    """Store the patents that gain from another copy, and return their key.

    `copies` has a `shard` and a `row` for each. Those of one patent stand together, the best first.
    """
    if copies.empty:
        return ""
    places = checksum(pd.util.hash_pandas_object(copies[["shard", "row"]]).to_numpy().tobytes())
    key = fingerprint(NAME, places)
    return write_source(dataset, key, NAME, _gainers(_in_order(dataset, copies))).key


def _in_order(dataset: Dataset, copies: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each shard is read once, and its rows wait in a temporary file."""
    try:
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE copies (number INTEGER, row TEXT)")
            for shard, some in copies.groupby("shard", observed=True):
                rows = read_shard(dataset, str(shard)).take(some["row"].to_numpy()).to_pylist()
                texts = (json.dumps(row, default=str) for row in rows)
                spool.executemany(
                    "INSERT INTO copies VALUES (?, ?)", zip(some.index.tolist(), texts, strict=True)
                )
            for (text,) in spool.execute("SELECT row FROM copies ORDER BY number"):
                yield json.loads(text)
    except sqlite3.OperationalError as error:
        raise MsabertError(
            f"Cannot merge the copies of patents: {error}. Set TMPDIR to a folder with room for them."
        ) from None


def _gainers(rows: Iterable[dict[str, Any]]) -> Iterator[Patent]:
    for id, (best, *others) in groupby(rows, lambda row: row["id"]):
        merged = best
        for other in others:
            if not is_own_id(id) or agree(merged, other):
                merged = _completed(merged, other)
        if merged != best:
            days = {name: date.fromisoformat(merged[name]) for name in DATES if merged[name]}
            yield Patent.from_row(merged | days)


def _completed(row: dict[str, Any], other: Row) -> dict[str, Any]:
    """An IPC that stands in for the CPC counts as none."""
    gaps = [name for name, value in row.items() if not value]
    if row["cpc_source"] == "ipc" and other["cpc"] and other["cpc_source"] != "ipc":
        gaps += ["cpc", "cpc_source"]
    return row | {name: other[name] for name in gaps if other[name]}
