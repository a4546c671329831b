"""Score documents from their text, or a folder's patents from their embeddings, a batch at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, Remedy, warn
from msabert.patent.record import SECTIONS, Document, Patent, Skipped
from msabert.pipeline.encoders.embedder import Embedder
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.models.data.controls import stored_name
from msabert.pipeline.models.parts.familiarity import UNLIKE
from msabert.pipeline.models.parts.sections import RowReader, stored_rows
from msabert.pipeline.models.scoring.cautions import Cautions
from msabert.pipeline.models.scoring.run_columns import (
    OECD_FAMILY,
    Embedded,
    RunColumns,
    load_run_columns,
    score_table,
    to_frame,
)
from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import NO_ROWS, DocumentRows, EmbeddingSpec, EmbeddingStore
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue

BATCH_PATENTS = 64

BATCH_DOCUMENTS = 64
BATCH_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Scored:
    documents: list[Document]
    embedded: Embedded
    table: pa.Table


class Scorer:
    def __init__(
        self, runs: Sequence[str], encoder: str | None = None, precision: Precision = "auto"
    ) -> None:
        self.precision = precision
        self.scored_runs = load_run_columns(runs)
        stored = list({spec: None for r in self.scored_runs if (spec := r.run.config.embedding)})
        specs = relocate(stored, encoder) if encoder and stored else stored
        self._embedders = {
            old.key: Embedder(spec, precision) for old, spec in zip(stored, specs, strict=True)
        }
        self._stored: dict[str, Callable[[Sequence[Patent]], list[DocumentRows]]] = {}

    def folder_patents(self, catalogue: Catalogue) -> Iterator[Patent]:
        """All of a data folder's patents. Where it has their embeddings, `score` then reads those."""
        for run in self.scored_runs:
            spec, dataset = run.run.config.embedding, catalogue.dataset
            if spec and not EmbeddingStore(dataset, spec).locate(catalogue.text_hashes).missing.any():
                rows = stored_rows(catalogue, spec, run.model.unseen, memory=0)
                self._stored[run.embedding_key] = partial(
                    _by_id, catalogue.ids_at(catalogue.positions()), rows
                )
        return stored_patents(catalogue, catalogue.positions(), self.scored_runs)

    def embedder(self, scored_run: RunColumns) -> Embedder | None:
        spec = scored_run.run.config.embedding
        return self._embedders[spec.key] if spec else None

    def score(self, documents: Iterable[Document], min_confidence: float = 0) -> Iterator[Scored]:
        """At least one batch, even of no documents."""
        if not 0 <= min_confidence <= 1:
            raise MsabertError(
                f"The least confidence is a probability, from 0 to 1, not {min_confidence}."
            )
        if min_confidence and not any(scored_run.target.classes for scored_run in self.scored_runs):
            warn("A regression has no confidence, so nothing abstains. See its interval.")
        cautions = Cautions()
        try:
            for batch in _batches(documents):
                batch, embedded = self._embed(batch)
                table = score_table(self.scored_runs, batch, embedded, min_confidence)
                cautions.add(self.scored_runs, [d for d in batch if isinstance(d, Patent)], table)
                yield Scored(batch, embedded, table)
        finally:  # They hold for what was scored, even if the rest is not.
            for sentence in cautions.sentences():
                warn(sentence)

    def _embed(self, documents: list[Document]) -> tuple[list[Document], Embedded]:
        """A document of which no run reads anything is skipped, not scored as a blank."""
        patents = {i: d for i, d in enumerate(documents) if isinstance(d, Patent)}
        embedded, read = {}, set()
        for key, run in {run.embedding_key: run for run in self.scored_runs}.items():
            texts, embedder = [run.readable(p).sections for p in patents.values()], self.embedder(run)
            if key in self._stored:
                rows = self._stored[key](list(patents.values()))
            else:
                rows = embedder.embed(texts) if embedder and texts else [NO_ROWS] * len(texts)
            embedded[key] = dict(zip(patents, rows, strict=True))
        for run in self.scored_runs:
            read |= {i for i, p in patents.items() if run.reads(p, embedded[run.embedding_key][i])}
        unread = {i: self._skipped(patent) for i, patent in patents.items() if i not in read}
        kept = {key: [rows[i] for i in rows if i in read] for key, rows in embedded.items()}
        return [unread.get(i, document) for i, document in enumerate(documents)], kept

    def _skipped(self, patent: Patent) -> Skipped:
        if cause := next(filter(None, (run.objection(patent) for run in self.scored_runs)), None):
            return Skipped.of(patent, UNLIKE, cause)
        if (scored_run := self.scored_runs[0]).readable(patent) == patent:
            return Skipped.of(patent, "no text")
        read = ", ".join(name for name in SECTIONS if name not in scored_run.model.unseen)
        return Skipped.of(patent, "none of the sections that the run learned from", read)


def _by_id(ids: pd.Series, rows: RowReader, patents: Sequence[Patent]) -> list[DocumentRows]:
    return rows(np.array([bisect_left(ids.array, patent.id) for patent in patents], np.int64))


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    characters = 0
    for document in documents:
        if len(batch) == BATCH_DOCUMENTS or (len(batch) > 1 and characters >= BATCH_CHARACTERS):
            yield batch
            batch, characters = [], 0
        batch.append(document)
        characters += sum(map(len, document.sections)) if isinstance(document, Patent) else 0
    yield batch


def relocate(specs: Sequence[EmbeddingSpec], folder: str) -> list[EmbeddingSpec]:
    """The specs that need this folder's revision read it from there. At least one must."""
    if not Path(folder).is_dir():
        raise MsabertError(
            f"{folder} is not a folder.", Remedy("Give {encoder} the folder of the encoder's files.")
        )
    found = resolve_encoder(folder)
    revisions = {found.revision, *_hub_revisions(Path(found.name))}
    if not any(spec.encoder.revision in revisions for spec in specs):
        needed = specs[0].encoder
        raise MsabertError(
            f"The encoder in {folder} is not revision {needed.revision[:12]} of {needed.name}, with "
            "which the run was trained. Give that one, or embed and train again with this one."
        )
    return [
        spec.model_copy(update={"encoder": found}) if spec.encoder.revision in revisions else spec
        for spec in specs
    ]


def _hub_revisions(folder: Path) -> list[str]:
    """The Hub's cache names a snapshot by its commit, and `hf download --local-dir` notes it.

    No public call reads that note, which is why pyproject.toml bounds huggingface-hub's version.
    """
    note = folder / ".cache" / "huggingface" / "download" / "config.json.metadata"
    return [folder.name, *(note.read_text().split()[:1] if note.is_file() else [])]


def score_patents(dataset: Dataset, ids: Sequence[str], runs: Sequence[str]) -> pd.DataFrame:
    """The table that `score` gives, in the order of `ids`."""
    scored_runs = load_run_columns([str(run) for run in runs])
    tables, cautions = [], Cautions()
    for patents, embedded in stored_batches(read_catalogue(dataset), ids, scored_runs):
        tables.append(score_table(scored_runs, patents, embedded))
        cautions.add(scored_runs, patents, tables[-1])
    for sentence in cautions.sentences():
        warn(sentence)
    return to_frame(tables).set_index("id").loc[list(ids)].reset_index()


def stored_batches(
    catalogue: Catalogue, ids: Sequence[str], scored_runs: Sequence[RunColumns]
) -> Iterator[tuple[list[Patent], Embedded]]:
    """In stored order, each patent once. The last batch may be empty."""
    positions = np.unique(catalogue.positions(ids))
    readers = {
        scored_run.embedding_key: stored_rows(
            catalogue, scored_run.run.config.embedding, scored_run.model.unseen, memory=0
        )
        for scored_run in scored_runs
    }
    stream = stored_patents(catalogue, positions, scored_runs)
    positions = positions[catalogue.stored_order(positions)]
    for start in range(0, len(positions) + 1, BATCH_PATENTS):
        batch = positions[start : start + BATCH_PATENTS]
        yield list(islice(stream, len(batch))), {key: read(batch) for key, read in readers.items()}


def stored_patents(
    catalogue: Catalogue, positions: np.ndarray, scored_runs: Sequence[RunColumns]
) -> Iterator[Patent]:
    """In stored order, with their family and their controls from the labels."""
    controls = _controls(catalogue, scored_runs)
    for some, table in catalogue.placed_tables(chosen=positions):
        values = controls.loc[some[controls.index.get_indexer(some) >= 0]]
        cells = values.astype(object).where(values.notna(), None).to_dict("index")
        for position, row in zip(some, table.to_pylist(), strict=True):
            own = cells.get(position, {})
            row["family"] = own.pop("own_family", None) or row["family"]
            yield replace(Patent.from_row(row), cells=own)


def _controls(catalogue: Catalogue, scored_runs: Sequence[RunColumns]) -> pd.DataFrame:
    """By position, the values that the folder's labels have for the family and the controls."""
    names = [control.name for scored_run in scored_runs for control in scored_run.run.config.controls]
    if not has_labels(catalogue.dataset):
        return pd.DataFrame()
    frame = read_labels(catalogue.dataset).held(catalogue)
    controls = {name: frame[stored] for name in names if (stored := stored_name(frame, name))}
    return pd.DataFrame(
        {OECD_FAMILY: frame["family_id"], "own_family": frame.get("own_family")} | controls
    )
