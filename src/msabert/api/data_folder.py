"""Read and search a data folder."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from msabert.api.locations import Location, url_of
from msabert.notices import MsabertError, say, warn
from msabert.patent.record import Patent, Skipped
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.patents.sources import SCHEMA
from msabert.storage.runs.runs import list_runs, open_run

if TYPE_CHECKING:
    from msabert.pipeline.search.searcher import Searcher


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
        from msabert.pipeline.labels.user.remembered import changed_tables

        for path in changed_tables(self._dataset, unknown=False):
            warn(f"{path} has changed since these labels were joined. Run `msabert build-labels`.")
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
        from msabert.pipeline.models.scoring.batch import stored_batches
        from msabert.pipeline.models.scoring.run_columns import load_run_columns

        named = url_of(run) in self._dataset.runs.names()
        folder = open_run(self._dataset.runs / url_of(run) if named else url_of(run)).folder
        (scored_run,), wanted = load_run_columns([folder.url]), self._ids(ids)
        scored_run.run.require_network("document_vectors")
        frames = [
            pd.DataFrame(
                scored_run.predict(patents, *embedded.values()).vectors, [p.id for p in patents]
            )
            for patents, embedded in stored_batches(self._catalogue, wanted, [scored_run])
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
        after: date | str | None = None,
    ) -> pd.DataFrame:
        """The table of `msabert search`. `queries` is a data frame of documents, or files."""
        from msabert.pipeline.search.queries import typed_query
        from msabert.pipeline.search.session import Search
        from msabert.pipeline.sources.read import expand, file_documents
        from msabert.pipeline.sources.tables.user_tables import frame_documents
        from msabert.pipeline.views.hits import result_frame
        from msabert.settings.resolve import validate
        from msabert.settings.search import SearchOptions

        if sum(query is not None for query in (queries, text, patent)) != 1:
            raise MsabertError("Give one kind of query: a data frame or files, text=, or patent=.")
        flags = {"top": top, "cpc": cpc, "by_claim": by_claim, **_days(before, after)}
        session = Search(validate(SearchOptions, flags))
        documents: Iterable[Patent | Skipped] = [] if text is None else [typed_query(text, by_claim)]
        if isinstance(queries, pd.DataFrame):
            documents = frame_documents(queries)
        elif queries is not None:
            files = [queries] if isinstance(queries, str | os.PathLike) else queries
            documents = file_documents(expand(map(url_of, files)), {})
        ids = [] if patent is None else self._ids(patent)
        return result_frame(session.results(self._open_index(), documents, ids), by_claim)

    def landscape(
        self,
        seeds: pd.DataFrame | Location | Iterable[Location],
        *,
        exclude: pd.DataFrame | Location | Iterable[Location] = (),
        top: int | None = None,
        cpc: str | Sequence[str] | None = None,
        before: date | str | None = None,
        after: date | str | None = None,
    ) -> pd.DataFrame:
        """The table of `msabert landscape`. `seeds` and `exclude` are ids, a data frame, or files."""
        from msabert.pipeline.search.landscape.landscape import map_field
        from msabert.pipeline.search.landscape.seeds import given_seeds
        from msabert.settings.resolve import validate
        from msabert.settings.search import LandscapeOptions

        options = validate(LandscapeOptions, {"top": top, "cpc": cpc, **_days(before, after)})
        searcher = self._open_index()
        wanted, unwanted = (given_seeds(searcher, given) for given in (seeds, exclude))
        found = map_field(searcher, wanted, unwanted, options)
        say(" ".join(found.sentences()))
        return found.table().to_pandas()

    def _open_index(self) -> "Searcher":
        from msabert.pipeline.search.session import open_searcher

        self._searcher = open_searcher(self._dataset, self._searcher)
        return self._searcher

    def _ids(self, ids: Iterable[str] | None) -> list[str]:
        return (
            [ids]
            if isinstance(ids, str)
            else list(self._catalogue.ids.to_pylist() if ids is None else ids)
        )


def _days(before: date | str | None, after: date | str | None) -> dict[str, str]:
    return {name: str(day) for name, day in (("before", before), ("after", after)) if day is not None}


def open_dataset(path: Location) -> DataFolder:
    """Open a data folder, local or `s3://bucket/prefix`. Nothing is written to it."""
    return DataFolder(Dataset.at(url_of(path)).require())
