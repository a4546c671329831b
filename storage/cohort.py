"""`cohort.parquet`: the patents chosen from the OECD tables, and in its metadata how."""

import pandas as pd
import pyarrow as pa

from msabert.errors import DamagedError
from msabert.storage.dataset import Dataset
from msabert.storage.folder import Stored, parse_record
from msabert.storage.labels import JoinReport

FILE = "cohort.parquet"


class CohortInfo(Stored):
    edition: str
    rule: str
    first_year: int
    last_year: int
    seed: int
    balanced: bool
    population_rates: dict[str, float]
    """By rule, the share of class 1 among the patents of these years."""
    report: JoinReport


def read_cohort(dataset: Dataset) -> pd.DataFrame | None:
    """`id`, `family_id`, `filing_year` and `acceptance`."""
    return dataset.root.read_table(FILE).to_pandas() if dataset.root.exists(FILE) else None


def read_cohort_info(dataset: Dataset) -> CohortInfo | None:
    if not dataset.root.exists(FILE):
        return None
    metadata = dataset.root.read_table(FILE, []).schema.metadata or {}
    if b"msabert" not in metadata:
        raise DamagedError(dataset.root.at(FILE))
    return parse_record(CohortInfo, metadata[b"msabert"], dataset.root.at(FILE))


def write_cohort(dataset: Dataset, frame: pd.DataFrame, info: CohortInfo) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = {**table.schema.metadata, b"msabert": info.model_dump_json().encode()}
    dataset.root.write_table(FILE, table.replace_schema_metadata(metadata))
