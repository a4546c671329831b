"""A data folder's patents as a model reads them, a batch at a time and ahead of their use."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from msabert.pipeline.models.batch import Batch
from msabert.pipeline.models.controls import ControlValues
from msabert.pipeline.models.estimator import Estimator, Inputs, RawOutputs, one_hot_sections
from msabert.pipeline.models.sections import RowReader, section_shares, stored_rows
from msabert.pipeline.models.words import count_words
from msabert.settings.training import Model
from msabert.storage.catalogue import Catalogue
from msabert.storage.labels import Labels
from msabert.storage.patents import SECTIONS
from msabert.storage.runs import RunConfig

READ_BATCH = 128
BATCHES_AHEAD = 4
KEPT_COUNTS = 120_000


@dataclass(frozen=True)
class Corpus:
    model: Model
    width: int
    rows: RowReader
    cpc_sections: Mapping[str, str]
    texts: "Texts | None" = None
    controls: ControlValues = field(default_factory=ControlValues)

    @classmethod
    def open(
        cls, texts: "Texts", labels: Labels, config: RunConfig, controls: ControlValues
    ) -> "Corpus":
        sections = labels.frame.set_index("id").reindex(columns=["cpc_section"])["cpc_section"]
        rows = stored_rows(texts.catalogue, config.embedding, texts.unseen)
        return cls(
            config.model, config.embedding.width, rows, sections.dropna().to_dict(), texts, controls
        )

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
            words, controls = estimator.vocabulary, self.controls.features(block)
            counts = self.texts.counts(block, *words.counting) if self.texts and words else None
            for number, (some, batch) in enumerate(self.batches(block, READ_BATCH)):
                ours = slice(number * READ_BATCH, (number + 1) * READ_BATCH)
                inputs = Inputs(
                    batch, self.cpc(some), controls[ours], None if counts is None else counts[ours]
                )
                readings.append(estimator.read(inputs))
        return RawOutputs.join(readings)


@dataclass(frozen=True)
class Texts:
    """What training takes from the documents themselves."""

    catalogue: Catalogue
    unseen: frozenset[str] = frozenset()
    """The sections that the model does not read."""
    _counts: dict[tuple[int, bool], dict[str, sparse.csr_matrix]] = field(default_factory=dict)

    @classmethod
    def of(cls, catalogue: Catalogue, train: Collection[str]) -> "Texts":
        """Without the sections that no training patent has."""
        return cls(
            catalogue,
            frozenset(n for n, share in section_shares(catalogue, train).items() if not share),
        )

    @cached_property
    def subclasses(self) -> dict[str, list[str]]:
        """The subclass of each of a patent's codes, the main one first."""
        tables = self.catalogue.tables(["id", "cpc", "ipc"])
        rows = (row for table in tables for row in table.to_pylist())
        return {row["id"]: [code[:4] for code in row["cpc"] or row["ipc"]] for row in rows}

    def counts(self, ids: Sequence[str], characters: int, pairs: bool) -> sparse.csr_matrix:
        if len(kept := self._counts.setdefault((characters, pairs), {})) > KEPT_COUNTS:
            kept.clear()
        read = [name for name in SECTIONS if name not in self.unseen]
        for table in self.catalogue.tables(["id", *read], [p for p in ids if p not in kept]):
            sections = zip(*(table[name].to_pylist() for name in read), strict=True)
            kept.update(
                zip(table["id"].to_pylist(), count_words(sections, characters, pairs), strict=True)
            )
        return sparse.vstack([kept[patent] for patent in ids], format="csr")
