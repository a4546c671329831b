"""Read and search a data folder."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.api import Location, url_of
from msabert.notices import MsabertError, warn
from msabert.patent.record import Document
from msabert.pipeline.actions.loaded import Loaded
from msabert.settings.base import STANDARD_OUTPUT
from msabert.settings.resolve import validate
from msabert.settings.search import (
    MIN_POOL,
    FilterOptions,
    LandscapeOptions,
    NoveltySettings,
    SearchOptions,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.patents.sources import SCHEMA
from msabert.storage.runs.runs import list_runs, open_run


class DataFolder:
    """A data folder, to read. Make one with `open_dataset`."""

    def __init__(self, _dataset: Dataset) -> None:
        self._dataset, self._loaded = _dataset, Loaded(str(_dataset))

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
        from msabert.pipeline.models.scoring.run_columns import load_run_columns
        from msabert.pipeline.models.scoring.scorer import stored_batches

        (scored_run,), wanted = load_run_columns([self._run(run)]), self._ids(ids)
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
        owner: str | Sequence[str] | None = None,
        aliases: Location | None = None,
    ) -> pd.DataFrame:
        """The table of `msabert search`. `queries` is a data frame of documents, or files."""
        from msabert.pipeline.actions.search import search
        from msabert.pipeline.views.hits import result_frame

        flags = {"top": top, "cpc": cpc, "by_claim": by_claim, "owner": owner, **_days(before, after)}
        self._use_aliases(aliases)
        documents = None if queries is None else _documents(queries)
        ids = [] if patent is None else self._ids(patent)
        return result_frame(
            search(self._loaded, validate(SearchOptions, flags), documents, text, ids), by_claim
        )

    def landscape(
        self,
        seeds: pd.DataFrame | Location | Iterable[Location],
        *,
        exclude: pd.DataFrame | Location | Iterable[Location] = (),
        top: int | None = None,
        cpc: str | Sequence[str] | None = None,
        before: date | str | None = None,
        after: date | str | None = None,
        owner: str | Sequence[str] | None = None,
        aliases: Location | None = None,
    ) -> pd.DataFrame:
        """The table of `msabert landscape`. `seeds` and `exclude` are ids, a data frame, or files."""
        from msabert.pipeline.actions.search import landscape

        options = validate(
            LandscapeOptions, {"top": top, "cpc": cpc, "owner": owner, **_days(before, after)}
        )
        self._use_aliases(aliases)
        return (
            landscape(self._loaded, options, self._seeds(seeds), self._seeds(exclude))
            .table()
            .to_pandas()
        )

    def owners(
        self,
        owner: str | Sequence[str] | None = None,
        *,
        cpc: str | Sequence[str] | None = None,
        before: date | str | None = None,
        after: date | str | None = None,
        aliases: Location | None = None,
    ) -> pd.DataFrame:
        """The table of `msabert owners`: all owners, the closest to one, or the patents of two."""
        from msabert.pipeline.actions.owners import owners

        options = validate(FilterOptions, {"owner": owner, "cpc": cpc, **_days(before, after)})
        self._use_aliases(aliases)
        return owners(self._loaded, options).table().to_pandas()

    def novelty(self, *, min_pool: int = MIN_POOL) -> pd.DataFrame:
        """The table of `msabert novelty`."""
        from msabert.pipeline.actions.search import novelty

        settings = validate(NoveltySettings, {"out": STANDARD_OUTPUT, "min_pool": min_pool})
        return novelty(self._loaded, settings.min_pool).to_pandas()

    def export(
        self, what: str, run: Location | None = None, *, owner: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """The table of `msabert export --what`."""
        from msabert.pipeline.actions.export import export_tables

        owners = validate(FilterOptions, {"owner": owner}).owner
        tables = export_tables(self._dataset, what, None if run is None else self._run(run), owners)
        return pa.concat_tables(tables).to_pandas()

    def metrics(self, run: Location) -> pd.DataFrame:
        """A run's figures and its baselines': a row for each `model` and `split`."""
        from msabert.pipeline.views.metrics import metrics_frame

        return metrics_frame(open_run(self._run(run)))

    def _use_aliases(self, path: Location | None) -> None:
        from msabert.pipeline.actions.owners import use_aliases

        use_aliases(self._loaded, None if path is None else url_of(path))

    def _run(self, run: Location) -> str:
        """The folder of a run that is given by its name or folder."""
        return (
            self._dataset.runs.at(name) if (name := url_of(run)) in self._dataset.runs.names() else name
        )

    def _seeds(self, given: Any) -> Any:
        """A text that names no file is an id."""
        from msabert.pipeline.search.landscape.seeds import SeedFile

        def seed(item: Any) -> SeedFile | str:
            text = os.path.expanduser(str(item))
            named = isinstance(item, os.PathLike) or re.search(r"://|\*|\.[a-z]{2,7}$", text)
            is_file = (named or os.path.exists(text)) and not self._loaded.searcher.holds(text)
            return SeedFile(text, {}) if is_file else text

        if isinstance(given, pd.DataFrame):
            return given
        return list(map(seed, [given] if isinstance(given, str | os.PathLike) else given))

    def _ids(self, ids: Iterable[str] | None) -> list[str]:
        return (
            [ids]
            if isinstance(ids, str)
            else list(self._catalogue.ids.to_pylist() if ids is None else ids)
        )


def _documents(given: pd.DataFrame | Location | Sequence[Location]) -> Iterable[Document]:
    from msabert.pipeline.sources.read import expand, file_documents
    from msabert.pipeline.sources.tables.user_tables import frame_documents

    if isinstance(given, pd.DataFrame):
        return frame_documents(given)
    return file_documents(
        expand(map(url_of, [given] if isinstance(given, str | os.PathLike) else given)), {}
    )


def _days(before: date | str | None, after: date | str | None) -> dict[str, str]:
    return {name: str(day) for name, day in (("before", before), ("after", after)) if day is not None}


def open_dataset(path: Location) -> DataFolder:
    """Open a data folder, local or `s3://bucket/prefix`. Only `aliases=` writes to it."""
    return DataFolder(Dataset.at(url_of(path)).require())
