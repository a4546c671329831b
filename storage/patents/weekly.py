"""`weekly.json`, which says how far `update-weekly` has come, and each week's tables."""

import re
from datetime import date
from typing import Annotated

import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.base.records import Record, Stored, nearby
from msabert.storage.base.scores import write_scores

FILE = "weekly.json"
WATCH = "watch"


RunFolder = Annotated[str, AfterValidator(lambda path, info: nearby(path, info.context or "://"))]


class FinishedWeek(Record):
    file: str
    """The weekly file that was current, so that a later revision shows."""
    runs: list[RunFolder]
    patents: int


class WeeklyState(Stored):
    since: date | None = None
    runs: list[RunFolder] = []
    weeks: dict[date, FinishedWeek] = {}
    given: dict[date, FinishedWeek] = {}
    """The weeks that came from the user's files. `file` fingerprints their patents and the watch."""


def read_state(dataset: Dataset) -> WeeklyState:
    dataset.root.require_ours(FILE)
    return dataset.root.read_record(FILE, WeeklyState) if dataset.root.exists(FILE) else WeeklyState()


def write_state(dataset: Dataset, state: WeeklyState) -> None:
    dataset.root.write_record(FILE, state)


def write_week_watch(dataset: Dataset, day: date, name: str, table: pa.Table) -> str:
    file = f"{day}-{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:60]}.parquet"
    return _replace_table(dataset.root / WATCH, file, table)


def write_week_scores(dataset: Dataset, day: date, scores: pd.DataFrame) -> str:
    table = pa.Table.from_pandas(scores, preserve_index=False)
    return _replace_table(dataset.root / "scores", f"{day}.parquet", table)


def _replace_table(folder: Folder, name: str, table: pa.Table) -> str:
    """Returns its path."""
    folder.require_ours(name)
    write_scores(folder, name, [table], private=False)
    return folder.at(name)
