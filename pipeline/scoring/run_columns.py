"""One run's columns in a score table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from msabert.errors import MsabertError
from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.models.outputs import Outputs
from msabert.pipeline.models.predictor import RunModel
from msabert.storage.embeddings import DocumentRows
from msabert.storage.patents import SECTIONS, Patent
from msabert.storage.runs import Run, Target

SYNTHETIC = "Trained on synthetic data, so it says nothing about real patents."


@dataclass(frozen=True)
class RunColumns:
    model: RunModel
    prefix: str
    """Before each of its column names; empty if it is the table's only run."""

    @property
    def run(self) -> Run:
        return self.model.run

    @property
    def target(self) -> Target:
        return self.run.config.target

    @property
    def name(self) -> str:
        return self.prefix.removesuffix("_") or self.run.config.task

    @property
    def synthetic(self) -> bool:
        return self.run.config.synthetic or self.target.task.synthetic

    @property
    def meaning(self) -> str:
        return f"{self.target.task.meaning} {SYNTHETIC}" if self.synthetic else self.target.task.meaning

    @property
    def ranked(self) -> str:
        """The column of which `percentile` is the rank."""
        classes = self.target.classes
        if len(classes) == 2:
            return f"probability_{classes[1]}"
        return "confidence" if classes else "prediction"

    @cached_property
    def fields(self) -> dict[str, pa.DataType]:
        classes = self.target.classes
        if classes:
            label = pa.string() if isinstance(classes[0], str) else pa.int64()
            numbers = ["confidence", *(f"probability_{name}" for name in classes)]
        else:
            label, numbers = pa.float64(), ["lower", "upper"]
        numbers += ["percentile", *(f"weight_{section}" for section in SECTIONS), "uncertainty"]
        rest = {"abstained": pa.bool_(), "meaning": pa.string()}
        return {"prediction": label} | dict.fromkeys(numbers, pa.float64()) | rest

    @cached_property
    def _validation(self) -> np.ndarray:
        table = self.run.table("predictions", ["split", self.ranked])
        return np.sort(table.loc[table["split"] == "validation", self.ranked].to_numpy())

    def predict(self, patents: Sequence[Patent], rows: Sequence[DocumentRows]) -> Outputs:
        sections = [cpc_section(patent) for patent in patents]
        return self.model.predict(rows, [patent.sections for patent in patents], sections)

    def columns(
        self, patents: Sequence[Patent], rows: Sequence[DocumentRows], min_confidence: float
    ) -> dict[str, pa.Array]:
        if not patents:
            return {self.prefix + name: pa.array([], kind) for name, kind in self.fields.items()}
        frame = self.model.columns(self.predict(patents, rows))
        values = {name: column.to_numpy() for name, column in frame.items()}
        unsure = values.get("confidence", np.ones(len(frame))) < min_confidence
        values["percentile"] = percentiles(values[self.ranked], self._validation)
        values |= {"abstained": unsure, "meaning": np.full(len(frame), self.meaning, object)}
        return {
            self.prefix + name: pa.array(
                values[name], kind, mask=unsure if name == "prediction" else None, from_pandas=True
            )
            for name, kind in self.fields.items()
        }


def load_run_columns(runs: Sequence[str]) -> list[RunColumns]:
    """Several runs' columns start with the task, or where that repeats with the run's name."""
    models = [RunModel.load(url) for url in dict.fromkeys(url.rstrip("/") for url in runs)]
    if len(models) == 1:
        return [RunColumns(models[0], "")]
    tasks = Counter(model.run.config.task for model in models)
    names = [m.run.config.task if tasks[m.run.config.task] == 1 else m.run.name for m in models]
    heads = [RunColumns(model, f"{name}_") for model, name in zip(models, names, strict=True)]
    columns = Counter(head.prefix + name for head in heads for name in head.fields)
    if repeated := [name for name, count in columns.items() if count > 1]:
        raise MsabertError(f"Two runs would fill the column {repeated[0]}. Rename one run's folder.")
    return heads


def cpc_section(patent: Patent) -> str | None:
    subclass = main_subclass((*patent.cpc, *patent.ipc))
    return subclass[0] if subclass else None


def percentiles(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The percentage of the sorted `reference` below each value, with ties counting half."""
    return (
        50 * (reference.searchsorted(values) + reference.searchsorted(values, "right")) / len(reference)
    )
