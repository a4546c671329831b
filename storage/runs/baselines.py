"""`baselines/`: the simple models' results, computed once for each task and split."""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import Stored
from msabert.storage.runs.records import Result


class BaselineResults(Stored):
    results: dict[str, Result]
    unfitted: dict[str, str] = {}


@dataclass(frozen=True)
class Baselines:
    results: dict[str, Result]
    predictions: pd.DataFrame
    """`id`, and `baseline_<name>` for each, on the validation and test splits."""
    unfitted: dict[str, str]

    def without(self, model: str) -> "Baselines":
        """A baseline that is trained as a run is not compared with itself."""
        return replace(self, results={name: r for name, r in self.results.items() if name != model})


def read_baselines(dataset: Dataset, key: str) -> Baselines | None:
    folder = dataset.root / "baselines"
    try:
        record = folder.read_record(f"{key}.json", BaselineResults)
        return Baselines(
            record.results, folder.read_table(f"{key}.parquet").to_pandas(), record.unfitted
        )
    except DamagedError:
        return None


def write_baselines(dataset: Dataset, key: str, baselines: Baselines) -> None:
    folder = dataset.root / "baselines"
    folder.write_table(
        f"{key}.parquet", pa.Table.from_pandas(baselines.predictions, preserve_index=False)
    )
    folder.write_record(
        f"{key}.json", BaselineResults(results=baselines.results, unfitted=baselines.unfitted)
    )
