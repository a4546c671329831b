"""A data folder's patents as a model reads them, a batch at a time and ahead of their use."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from msabert.pipeline.models.batch import Batch
from msabert.pipeline.models.estimator import Estimator, Inputs, RawOutputs, one_hot_sections
from msabert.pipeline.models.words import count_words
from msabert.settings.training import Model
from msabert.storage.catalogue import Catalogue
from msabert.storage.embedding_reader import EmbeddingReader
from msabert.storage.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.labels import Labels
from msabert.storage.patents import SECTIONS

READ_BATCH = 128
BATCHES_AHEAD = 4
KEPT_COUNTS = 120_000


@dataclass(frozen=True)
class Corpus:
    model: Model
    width: int
    rows: Callable[[Sequence[str]], list[DocumentRows]]
    cpc_sections: Mapping[str, str]
    texts: "Texts | None" = None

    @classmethod
    def open(cls, texts: "Texts", labels: Labels, spec: EmbeddingSpec, model: Model) -> "Corpus":
        sections = labels.frame.set_index("id").reindex(columns=["cpc_section"])["cpc_section"]
        reader = EmbeddingReader(texts.catalogue, spec)
        return cls(model, spec.width, reader.read, sections.dropna().to_dict(), texts)

    def batches(self, ids: Sequence[str], size: int) -> Iterator[tuple[Sequence[str], Batch]]:
        def read(some: Sequence[str]) -> tuple[Sequence[str], Batch]:
            return some, Batch.of(self.model, self.rows(some))

        with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
            waiting: deque[Future[tuple[Sequence[str], Batch]]] = deque()
            for start in range(0, len(ids), size):
                waiting.append(pool.submit(read, ids[start : start + size]))
                if len(waiting) > BATCHES_AHEAD:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def cpc(self, ids: Sequence[str]) -> np.ndarray:
        return one_hot_sections([self.cpc_sections.get(patent) for patent in ids])

    def means(self, ids: Sequence[str]) -> np.ndarray:
        return np.concatenate([batch.means() for _, batch in self.batches(ids, READ_BATCH)])

    def read(self, estimator: Estimator, ids: Sequence[str]) -> RawOutputs:
        readings = []
        for start in range(0, len(ids), KEPT_COUNTS):
            block = ids[start : start + KEPT_COUNTS]
            counts = self.texts.counts(block) if self.texts and estimator.vocabulary else None
            for number, (some, batch) in enumerate(self.batches(block, READ_BATCH)):
                ours = (
                    None if counts is None else counts[number * READ_BATCH : (number + 1) * READ_BATCH]
                )
                readings.append(estimator.read(Inputs(batch, self.cpc(some), ours)))
        return RawOutputs.join(readings)


@dataclass(frozen=True)
class Texts:
    """What training takes from the documents themselves."""

    catalogue: Catalogue
    _counts: dict[str, sparse.csr_matrix] = field(default_factory=dict)

    @cached_property
    def subclasses(self) -> dict[str, list[str]]:
        """The subclass of each of a patent's codes, the main one first."""
        tables = self.catalogue.tables(["id", "cpc", "ipc"])
        rows = (row for table in tables for row in table.to_pylist())
        return {row["id"]: [code[:4] for code in row["cpc"] or row["ipc"]] for row in rows}

    def counts(self, ids: Sequence[str]) -> sparse.csr_matrix:
        if len(self._counts) > KEPT_COUNTS:
            self._counts.clear()
        new = [patent for patent in ids if patent not in self._counts]
        for table in self.catalogue.tables(["id", *SECTIONS], new):
            sections = zip(*(table[name].to_pylist() for name in SECTIONS), strict=True)
            self._counts.update(zip(table["id"].to_pylist(), count_words(sections), strict=True))
        return sparse.vstack([self._counts[patent] for patent in ids], format="csr")
