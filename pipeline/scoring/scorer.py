"""Score documents from their text, a bounded batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.pipeline.embedding.embedder import Embedder
from msabert.pipeline.scoring.moved_encoder import relocate
from msabert.pipeline.scoring.run_columns import RunColumns, cpc_section, load_run_columns
from msabert.pipeline.scoring.table import Document, Embedded, score_table
from msabert.storage.patents import Patent, Skipped

BATCH_DOCUMENTS = 64
BATCH_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Scored:
    documents: list[Document]
    embedded: Embedded
    table: pa.Table


class Scorer:
    def __init__(self, runs: Sequence[str], encoder: str | None = None) -> None:
        self.heads = load_run_columns(runs)
        stored = {head.run.config.embedding.key: head.run.config.embedding for head in self.heads}
        specs = relocate(list(stored.values()), encoder) if encoder else stored.values()
        self._embedders = {key: Embedder(spec) for key, spec in zip(stored, specs, strict=True)}

    def embedder(self, head: RunColumns) -> Embedder:
        return self._embedders[head.run.config.embedding.key]

    def score(self, documents: Iterable[Document], min_confidence: float = 0) -> Iterator[Scored]:
        """At least one batch, even of no documents."""
        if not 0 <= min_confidence <= 1:
            raise MsabertError(
                f"The least confidence is a probability, from 0 to 1, not {min_confidence}."
            )
        if min_confidence and not any(head.target.classes for head in self.heads):
            warn("A regression has no confidence, so nothing abstains. See its interval.")
        needs_cpc = any(head.run.config.recipe.cpc_input for head in self.heads)
        unclassified = 0
        for batch in _batches(documents):
            batch, embedded = self._embed(batch)
            unclassified += sum(isinstance(d, Patent) and not cpc_section(d) for d in batch)
            yield Scored(batch, embedded, score_table(self.heads, batch, embedded, min_confidence))
        if needs_cpc and unclassified:
            warn(
                f"A run reads the CPC section, which {unclassified:,} of the documents lack, so their "
                "scores are less sure. Add a `cpc` column, or use a run without --cpc-input."
            )

    def _embed(self, documents: list[Document]) -> tuple[list[Document], Embedded]:
        """A document of which the tokenizer keeps nothing is skipped, not scored as a blank."""
        patents = {i: d for i, d in enumerate(documents) if isinstance(d, Patent)}
        texts = [patent.sections for patent in patents.values()]
        embedded = {
            key: dict(zip(patents, embedder.embed(texts) if texts else [], strict=True))
            for key, embedder in self._embedders.items()
        }
        blank = {i for rows in embedded.values() for i in rows if not any(map(len, rows[i].parts))}
        return (
            [
                Skipped(document=patents[i].id, reason="no text") if i in blank else document
                for i, document in enumerate(documents)
            ],
            {key: [rows[i] for i in rows if i not in blank] for key, rows in embedded.items()},
        )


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
