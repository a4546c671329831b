"""`cohort.parquet`: the patents chosen from the tables of labels, and in its metadata how."""

import pandas as pd
import pyarrow as pa

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import Stored
from msabert.storage.labels.labels import JoinReport

FILE = "cohort.parquet"


class CohortInfo(Stored):
    edition: str
    rule: str
    """Of acceptance; empty for a cohort from the USPTO's tables."""
    first_year: int
    last_year: int
    seed: int
    balanced: bool
    population_rates: dict[str, float]
    """By rule, the share of class 1 among the patents of these years."""
    report: JoinReport


def _has_cohort(dataset: Dataset) -> bool:
    return dataset.root.exists(FILE) and not dataset.root.is_foreign(FILE)


def read_cohort(dataset: Dataset) -> pd.DataFrame | None:
    """`id`, `filing_year`, and the label by which the patents were chosen."""
    return (
        dataset.root.read_described(FILE, CohortInfo)[0].to_pandas() if _has_cohort(dataset) else None
    )


def read_cohort_info(dataset: Dataset) -> CohortInfo | None:
    return dataset.root.read_described(FILE, CohortInfo, [])[1] if _has_cohort(dataset) else None


def write_cohort(dataset: Dataset, frame: pd.DataFrame, info: CohortInfo) -> None:
    dataset.root.require_ours(FILE)
    dataset.root.write_table(FILE, pa.Table.from_pandas(frame, preserve_index=False), info)
