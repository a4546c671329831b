"""`weekly.json`, which says how far `update-weekly` has come, and the score tables in `scores/`."""

from datetime import date

import pandas as pd
import pyarrow as pa

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Record, Stored
from msabert.storage.base.scores import write_scores

FILE = "weekly.json"


class FinishedWeek(Record):
    file: str
    """The weekly file that was current, so that a later revision shows."""
    runs: list[str]
    patents: int


class WeeklyState(Stored):
    since: date | None = None
    runs: list[str] = []
    weeks: dict[date, FinishedWeek] = {}


def read_state(dataset: Dataset) -> WeeklyState:
    dataset.root.require_ours(FILE)
    return dataset.root.read_record(FILE, WeeklyState) if dataset.root.exists(FILE) else WeeklyState()


def write_state(dataset: Dataset, state: WeeklyState) -> None:
    dataset.root.write_record(FILE, state)


def write_week_scores(dataset: Dataset, day: date, scores: pd.DataFrame) -> str:
    """Replace the week's table, and return its path."""
    folder, name = dataset.root / "scores", f"{day}.parquet"
    folder.require_ours(name)
    write_scores(folder, name, [pa.Table.from_pandas(scores, preserve_index=False)])
    return folder.at(name)
