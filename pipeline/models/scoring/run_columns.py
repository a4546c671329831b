"""The score table: a row for every document, scored or not, and each run's columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError
from msabert.patent.claims import CLAIM_MEASURES, measures_of
from msabert.patent.numbers import is_own_id
from msabert.patent.record import SECTIONS, Document, Patent, Sections, Skipped
from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.labels.identity import KEYS, among, links_of
from msabert.pipeline.models.data.controls import USUAL
from msabert.pipeline.models.members.predictor import Outputs, RunModel
from msabert.pipeline.models.metrics.figures import percentiles
from msabert.pipeline.models.parts.controls import TRUTH, as_values
from msabert.pipeline.models.parts.familiarity import UNLIKE
from msabert.pipeline.models.parts.sections import without
from msabert.pipeline.sources.tables.values import is_missing, parse_dates, parse_numbers
from msabert.storage.embeddings.embeddings import DocumentRows
from msabert.storage.labels.labels import name_key
from msabert.storage.runs.records import Control, Target
from msabert.storage.runs.runs import Run

OECD_FAMILY = "OECD family_id"
"""The cell in which a stored patent brings it along."""
REMEMBERED = 64
"""Texts, so that those of a batch are judged once."""
SYNTHETIC = "Trained on synthetic data, so it says nothing about real patents."

Embedded = Mapping[str, Sequence[DocumentRows]]
"""By each run's `embedding_key`, the rows of every `Patent` among some documents."""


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
        numbers += ["text_effect"] if self.run.config.controls else []
        numbers += ["percentile", *(f"weight_{section}" for section in SECTIONS), "uncertainty"]
        rest = {
            "abstained": pa.bool_(),
            "meaning": pa.string(),
            "seen": pa.bool_(),
            "sections": pa.string(),
        }
        return {"prediction": label} | dict.fromkeys(numbers, pa.float64()) | rest

    @cached_property
    def validation(self) -> np.ndarray:
        table = self.run.table("predictions", ["split", self.ranked])
        return np.sort(table.loc[table["split"] == "validation", self.ranked].to_numpy())

    @property
    def embedding_key(self) -> str:
        """Runs that share this key read the same embeddings of a document."""
        return "-".join(
            [spec.key if (spec := self.run.config.embedding) else "", *sorted(self.model.unseen)]
        )

    @cached_property
    def _learned(self) -> tuple[Callable[[str], pa.ChunkedArray], pd.DataFrame]:
        return cache(self.run.learned), self.run.table("patents", ["id", "title"])

    def seen(self, patents: Sequence[Patent]) -> np.ndarray:
        """Whether it learned from the same invention. An id such as `row-1` needs its title too."""
        (learned, named), links = self._learned, pd.DataFrame(map(links_of, patents), columns=KEYS[:3])
        titles = dict(named[named["id"].isin(links["id"])].to_numpy())
        links["id"] = [
            p.id if not is_own_id(p.id) or titles.get(p.id) == p.title else None for p in patents
        ]
        links["family"] = [patent.cells.get(OECD_FAMILY) for patent in patents]
        return among(links.assign(own_family=[patent.family for patent in patents]), learned)

    def at_edge(self, value: float | None) -> bool:
        """Whether a predicted value was cut off at the range of the training labels."""
        if self.target.classes or value is None:
            return False
        limits = np.expm1(self.target.limits) if self.target.task.log else self.target.limits
        return bool(np.isclose(limits, value, rtol=1e-6, atol=0).any())

    def readable(self, patent: Patent) -> Patent:
        return without(patent, self.model.unseen)

    def reads(self, patent: Patent, rows: DocumentRows) -> bool:
        """Whether the document has anything that the run can score."""
        parts: Sequence[Sized] = rows.parts or self.readable(patent).sections
        return any(map(len, parts)) and not self.objection(patent)

    def objection(self, patent: Patent) -> str | None:
        """Why the text is unlike anything that the run learned from, if it is."""
        sections = self.readable(patent).sections
        return self._objection(sections) if self.model.familiarity and any(sections) else None

    @cached_property
    def _objection(self) -> Callable[[Sections], str | None]:
        assert self.model.familiarity
        return lru_cache(REMEMBERED)(self.model.familiarity.objection)

    def predict(self, patents: Sequence[Patent], rows: Sequence[DocumentRows]) -> Outputs:
        """`rows` are those of the `readable` patents."""
        controls = {c.name: read_control(c, patents)[0] for c in self.run.config.controls}
        return self.model.predict(
            rows,
            [self.readable(patent).sections for patent in patents],
            [cpc_section(patent) for patent in patents],
            pd.DataFrame(controls, range(len(patents))),
        )

    def columns(
        self, patents: Sequence[Patent], rows: Sequence[DocumentRows], min_confidence: float
    ) -> dict[str, pa.Array]:
        if not patents:
            return {self.prefix + name: pa.array([], kind) for name, kind in self.fields.items()}
        frame = self.model.columns(self.predict(patents, rows))
        values = {name: column.to_numpy() for name, column in frame.items()}
        unsure = values.get("confidence", np.ones(len(frame))) < min_confidence
        values["percentile"] = percentiles(values[self.ranked], self.validation)
        values |= {"abstained": unsure, "meaning": np.full(len(frame), self.meaning, object)}
        read = [" ".join(compress(SECTIONS, self.readable(patent).sections)) for patent in patents]
        values |= {"seen": self.seen(patents), "sections": np.array(read, object)}
        unknown = {"prediction": unsure, "seen": self.run.config.shared}
        blank = ~np.array(list(map(self.reads, patents, rows)))
        return {
            self.prefix + name: pa.array(
                values[name], kind, mask=blank | unknown.get(name, False), from_pandas=True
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
    scored_runs = [RunColumns(model, f"{name}_") for model, name in zip(models, names, strict=True)]
    columns = Counter(
        scored_run.prefix + name for scored_run in scored_runs for name in scored_run.fields
    )
    if repeated := [name for name, count in columns.items() if count > 1]:
        raise MsabertError(f"Two runs would fill the column {repeated[0]}. Rename one run's folder.")
    return scored_runs


def score_table(
    scored_runs: Sequence[RunColumns],
    documents: Sequence[Document],
    embedded: Embedded,
    min_confidence: float = 0,
) -> pa.Table:
    patents = [document for document in documents if isinstance(document, Patent)]
    numbers = iter(range(len(patents)))
    places = pa.array([next(numbers) if isinstance(d, Patent) else None for d in documents], pa.int64())
    ids, titles, sources, reasons = (
        pa.array([_description(document)[column] for document in documents], pa.string())
        for column in range(4)
    )
    # Where only some runs turn a text away, it has the others' scores, and the cautions say so.
    unlike = [all(run.objection(patent) for run in scored_runs) for patent in patents]
    reasons = pc.coalesce(
        reasons, pa.array([UNLIKE if u else None for u in unlike], pa.string()).take(places)
    )
    columns = {"id": ids, "title": titles}
    for scored_run in scored_runs:
        scores = scored_run.columns(patents, embedded[scored_run.embedding_key], min_confidence)
        columns |= {name: values.take(places) for name, values in scores.items()}
    return pa.table(columns | {"source": sources, "reason": reasons})


def to_frame(tables: Sequence[pa.Table]) -> pd.DataFrame:
    """Classes that are whole numbers stay so beside a missing prediction."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return pa.concat_tables(tables).to_pandas(types_mapper=nullable.get)


def _description(document: Document) -> list[str | None]:
    if isinstance(document, Skipped):
        texts = [document.document, "", "", document.explanation]
    else:
        texts = [document.id, document.title, document.source, ""]
    # A file name that is not UTF-8 reaches Python with surrogates, which Arrow refuses.
    return [text.encode(errors="replace").decode() or None for text in texts]


def cpc_section(patent: Patent) -> str | None:
    subclass = main_subclass((*patent.cpc, *patent.ipc))
    return subclass[0] if subclass else None


def read_control(control: Control, patents: Sequence[Patent]) -> tuple[pd.Series, pd.Series]:
    """The values, and which of them are typical ones that stand in.

    An empty cell stays empty if the run has learned what that means.
    """
    key = name_key(control.name)
    found = [[cell for name, cell in p.cells.items() if name_key(name) == key] for p in patents]
    cells = [
        own[0] if own else _from_document(control, p) for own, p in zip(found, patents, strict=True)
    ]
    values = as_values(_parsed(control, cells))
    typical = values.isna() & ~(pd.Series(map(bool, found), dtype=bool) & control.gaps)
    return values.astype(object).mask(typical, _stand_in(control)), typical


def is_usual(control: Control) -> bool:
    """The year and the field need no column, as any document has them or a stand-in."""
    return control.usual or (control.built_in and control.name in USUAL)


def _stand_in(control: Control) -> float | str:
    """An undated document counts as filed today, and one without a code as of an average field."""
    if not is_usual(control):
        return control.typical
    if control.kind == "category":
        return "unknown"  # A category that training never met has no effect.
    return date.today().year if name_key(control.name) == "year" else control.typical


def _from_document(control: Control, patent: Patent) -> str | None:
    if not control.built_in:
        return None
    if control.name in CLAIM_MEASURES:
        value = dict(zip(CLAIM_MEASURES, measures_of(patent.claims), strict=True))[control.name]
        return None if value is None else str(value)
    day = patent.filing_date or patent.publication_date
    return cpc_section(patent) if control.name == "field" else str(day.year) if day else None


def _parsed(control: Control, cells: list[Any]) -> pd.Series:
    """A data folder's labels give numbers and dates as they are, and files give text."""
    if control.kind == "category":
        return pd.Series([None if c is None or is_missing(str(c)) else c for c in cells], dtype=object)
    texts = [TRUTH.get(c.strip().casefold(), c) if isinstance(c, str) else None for c in cells]
    parse = parse_dates if control.kind == "date" else parse_numbers
    if (values := parse(texts, where := f"The control {control.name}")) is None:
        odd = next((text for text in texts if parse([text], where) is None), None)
        problem = (
            f"{odd[:40]!r} is no {control.kind}" if odd else "its values are spelled in different ways"
        )
        raise MsabertError(f"{where}: {problem}. Correct the cell, or empty it.")
    merged = [
        value if isinstance(cell, str) else cell for value, cell in zip(values, cells, strict=True)
    ]
    return pd.Series(merged, dtype="datetime64[s]" if control.kind == "date" else float)
