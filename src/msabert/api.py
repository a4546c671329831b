"""The public Python API: `Predictor`, `open_dataset` and the `DataFolder` that it returns."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from msabert.errors import MsabertError
from msabert.storage.catalogue import Catalogue, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.embedding_reader import EmbeddingReader
from msabert.storage.embeddings import EmbeddingStore
from msabert.storage.labels import read_labels
from msabert.storage.patents import SCHEMA, Patent, Skipped
from msabert.storage.runs import list_runs, open_run

if TYPE_CHECKING:
    from msabert.pipeline.scoring.scorer import Scorer
    from msabert.pipeline.search.searcher import Searcher

Location = str | os.PathLike[str]


class Predictor:
    """Scores documents with one or more trained runs. Make one with `load`."""

    def __init__(self, _scorer: "Scorer") -> None:
        self._scorer = _scorer

    @classmethod
    def load(cls, run: Location | Sequence[Location], *, encoder: Location | None = None) -> Self:
        """Load a run folder, or several. `encoder` is the folder of an encoder that has moved."""
        from msabert.pipeline.scoring.scorer import Scorer

        runs = [run] if isinstance(run, str | os.PathLike) else run
        if not runs:
            raise MsabertError("Give at least one run folder.")
        return cls(
            Scorer([_url(folder) for folder in runs], None if encoder is None else _url(encoder))
        )

    def predict(self, frame: pd.DataFrame, *, min_confidence: float = 0.0) -> pd.DataFrame:
        """The table of `msabert score`, with the index of `frame`.

        `frame` needs at least one of the columns title, abstract, claims and description.
        """
        from msabert.pipeline.documents.user_tables import read_user_table
        from msabert.pipeline.scoring.table import to_frame

        if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique:
            raise MsabertError(
                "Give a pandas DataFrame with a row for each document and no column twice."
            )
        # A frame is read just as a file is. The counter keeps an empty row from being passed over.
        lines = frame.assign(_position=range(len(frame))).to_json(
            orient="records", lines=True, date_format="iso", default_handler=str
        )
        documents = read_user_table(io.BytesIO(lines.encode()), "frame.jsonl") if len(frame) else ()
        scores = to_frame([batch.table for batch in self._scorer.score(documents, min_confidence)])
        return scores.drop(columns="source").set_axis(frame.index)


class DataFolder:
    """A data folder, to read. Make one with `open_dataset`."""

    def __init__(self, _dataset: Dataset) -> None:
        self._dataset = _dataset
        self._searcher: Searcher | None = None

    def __repr__(self) -> str:
        return f"open_dataset({str(self._dataset)!r})"

    @cached_property
    def _catalogue(self) -> Catalogue:
        return read_catalogue(self._dataset)

    def patents(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each patent. The text is large, so name the `columns` that you need."""
        columns = [columns] if isinstance(columns, str) else columns
        if unknown := [name for name in columns or () if name not in SCHEMA.names]:
            raise MsabertError(
                f"Patents have no column {unknown[0]}. They have {', '.join(SCHEMA.names)}."
            )
        return self._catalogue.frame(columns)

    def labels(self) -> pd.DataFrame:
        """`id`, `split`, and a column for each label."""
        return read_labels(self._dataset).frame

    def runs(self) -> list[str]:
        """The names of the finished runs."""
        return [run.name for run in list_runs(self._dataset)]

    def embedding_keys(self) -> list[str]:
        """The names of the stored sets of embeddings."""
        return [spec.key for spec in EmbeddingStore.specs(self._dataset)]

    def embeddings(
        self, ids: Iterable[str] | None = None, *, key: str | None = None
    ) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        """Each patent's id and, by section, its float16 rows (rows, width), read as you iterate."""
        specs = [spec for spec in EmbeddingStore.specs(self._dataset) if key in (None, spec.key)]
        if len(specs) != 1:
            known = ", ".join(self.embedding_keys()) or "none; run `msabert embed`"
            raise MsabertError(f"Choose a set of embeddings with key=. {self._dataset} has: {known}.")
        reader, parts = EmbeddingReader(self._catalogue, specs[0], memory=0), specs[0].parts
        return (
            (patent, dict(zip(parts, reader.read([patent])[0].parts, strict=True)))
            for patent in self._ids(ids)
        )

    def document_vectors(self, run: Location, ids: Iterable[str] | None = None) -> pd.DataFrame:
        """The vector that a run's output layer reads, indexed by id. `run` is a name or a folder."""
        from msabert.pipeline.scoring.batch import stored_batches
        from msabert.pipeline.scoring.run_columns import load_run_columns

        named = _url(run) in self._dataset.runs.names()
        folder = open_run(self._dataset.runs / _url(run) if named else _url(run)).folder
        (head,), wanted = load_run_columns([folder.url]), self._ids(ids)
        frames = [
            pd.DataFrame(head.predict(patents, *embedded.values()).vectors, [p.id for p in patents])
            for patents, embedded in stored_batches(self._catalogue, wanted, [head])
            if patents
        ]
        return pd.concat(frames or [pd.DataFrame()]).loc[wanted].rename_axis("id")

    def search(
        self,
        queries: pd.DataFrame | Location | Sequence[Location] | None = None,
        *,
        text: str | None = None,
        patent: str | Sequence[str] | None = None,
        top: int = 10,
        cpc: str | Sequence[str] | None = None,
        before: date | str | None = None,
        by_claim: bool = False,
    ) -> pd.DataFrame:
        """The table of `msabert search`. `queries` is a data frame of documents, or files."""
        from msabert.pipeline.documents.read import expand, file_documents
        from msabert.pipeline.search.queries import frame_queries, typed_query
        from msabert.pipeline.search.searcher import Searcher
        from msabert.pipeline.search.session import Search, checked_info
        from msabert.pipeline.search.tables import result_frame
        from msabert.settings.resolve import validate
        from msabert.settings.search import SearchOptions

        if sum(query is not None for query in (queries, text, patent)) != 1:
            raise MsabertError("Give one kind of query: a data frame or files, text=, or patent=.")
        day = None if before is None else str(before)
        flags = {"top": top, "cpc": cpc, "before": day, "by_claim": by_claim}
        session = Search(validate(SearchOptions, flags))
        documents: Iterable[Patent | Skipped] = [] if text is None else [typed_query(text, by_claim)]
        if isinstance(queries, pd.DataFrame):
            documents = frame_queries(queries)
        elif queries is not None:
            files = [queries] if isinstance(queries, str | os.PathLike) else queries
            documents = file_documents(expand(map(_url, files)), {})
        info = checked_info(self._dataset)
        if not self._searcher or self._searcher.info.files != info.files:
            self._searcher = Searcher(self._dataset, info)
        ids = [] if patent is None else self._ids(patent)
        return result_frame(session.results(self._searcher, documents, ids), by_claim)

    def _ids(self, ids: Iterable[str] | None) -> list[str]:
        return [ids] if isinstance(ids, str) else list(self._catalogue.entries if ids is None else ids)


def open_dataset(path: Location) -> DataFolder:
    """Open a data folder, local or `s3://bucket/prefix`. Nothing is written to it."""
    return DataFolder(Dataset.at(_url(path)).require())


def _url(location: Location) -> str:
    return os.path.expanduser(location)
