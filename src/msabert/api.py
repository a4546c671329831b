"""The public Python API. Each name is a thin call of what the command line uses."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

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
    from msabert.pipeline.embedding.vectors import Pooler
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
        from msabert.pipeline.documents.frames import frame_documents
        from msabert.pipeline.scoring.table import to_frame

        documents = frame_documents(frame)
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
        catalogue = self._catalogue
        positions = catalogue.positions(None if ids is None else self._ids(ids))
        return (
            (catalogue.ids[one[0]].as_py(), dict(zip(parts, reader.read(one)[0].parts, strict=True)))
            for one in positions[:, None]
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
        from msabert.pipeline.documents.frames import frame_documents
        from msabert.pipeline.documents.read import expand, file_documents
        from msabert.pipeline.search.queries import typed_query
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
            documents = frame_documents(queries)
        elif queries is not None:
            files = [queries] if isinstance(queries, str | os.PathLike) else queries
            documents = file_documents(expand(map(_url, files)), {})
        info = checked_info(self._dataset)
        if not self._searcher or self._searcher.info.files != info.files:
            self._searcher = Searcher(self._dataset, info)
        ids = [] if patent is None else self._ids(patent)
        return result_frame(session.results(self._searcher, documents, ids), by_claim)

    def _ids(self, ids: Iterable[str] | None) -> list[str]:
        return (
            [ids]
            if isinstance(ids, str)
            else list(self._catalogue.ids.to_pylist() if ids is None else ids)
        )


class Encoder:
    """Turns texts into vectors. Make one with `load`."""

    def __init__(self, _pooler: "Pooler") -> None:
        self._pooler = _pooler

    @classmethod
    def load(cls, name: Location, *, layer: int = -1) -> Self:
        """Load a transformer or a token table by its name or folder."""
        from msabert.pipeline.embedding.vectors import load_pooler
        from msabert.settings.embedding import EmbeddingChoice
        from msabert.settings.resolve import validate

        return cls(load_pooler(validate(EmbeddingChoice, {"encoder": _url(name), "layer": layer})))

    def vectors(self, texts: Iterable[str]) -> np.ndarray:
        """A row of length 1 for each text, pooled as the encoder's makers do."""
        texts = [texts] if isinstance(texts, str) else texts
        vectors = self._pooler.of_texts([text if isinstance(text, str) else "" for text in texts])
        if not (found := vectors.any(1)).all():
            raise MsabertError(
                f"Item {found.argmin()} is empty or no text, so it has no vector. Leave it out."
            )
        return vectors


def build_dataset(data: Location, **flags: Any) -> DataFolder:
    """Run `msabert build-dataset`: read, label and embed patents. Finished work is not repeated.

    The flags are the command's, with `_` for `-`, as in `max_tokens=254`. `files` and `labels` take
    a path, a data frame, or a list of them.
    """
    from msabert.pipeline.documents.frames import frame_lines
    from msabert.storage.frames import keep_frame
    from msabert.storage.layout import require_usable

    def path_of(item: Any) -> Any:
        if not isinstance(item, pd.DataFrame):
            return item
        require_usable(dataset := Dataset.at(_url(data)))
        return keep_frame(dataset, frame_lines(item))

    for name in flags.keys() & {"files", "labels"}:
        given = flags[name]
        flags[name] = list(map(path_of, given)) if isinstance(given, list | tuple) else path_of(given)
    _run_flow("build-dataset", data, flags)
    return DataFolder(Dataset.at(_url(data)))


def train(data: Location | DataFolder, **flags: Any) -> Predictor:
    """Run `msabert train`, which prints the test figures, and return a predictor of its runs.

    The flags are the command's, as in `task="renewed", control=["year", "field"], folds=5`.
    """
    return Predictor.load(
        _run_flow("train", str(data._dataset) if isinstance(data, DataFolder) else data, flags)
    )


def _run_flow(name: str, data: Location, flags: dict[str, Any]) -> Any:
    from msabert.cli.flows import run_flow
    from msabert.cli.terminal import notices_on_terminal, without_framework_logs

    plain = {
        key: _url(value) if isinstance(value, os.PathLike) else value for key, value in flags.items()
    }
    with notices_on_terminal(), without_framework_logs():
        return run_flow(name, {k: v for k, v in plain.items() if v is not None} | {"data": _url(data)})


def open_dataset(path: Location) -> DataFolder:
    """Open a data folder, local or `s3://bucket/prefix`. Nothing is written to it."""
    return DataFolder(Dataset.at(_url(path)).require())


def _url(location: Location) -> str:
    return os.path.expanduser(location)
