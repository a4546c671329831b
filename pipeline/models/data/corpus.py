"""A data folder's patents as a model reads them, a batch at a time and ahead of their use.

Training names patents by their positions in the catalogue, so that it holds no object for each.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from msabert.patent.record import SECTIONS, Sections
from msabert.pipeline.models.data.controls import years
from msabert.pipeline.models.parts.batch import Batch
from msabert.pipeline.models.parts.body import Body, Reading
from msabert.pipeline.models.parts.controls import ControlValues
from msabert.pipeline.models.parts.sections import RowReader, section_shares, stored_rows
from msabert.settings.training import TRAITS, Model
from msabert.storage.base.memory import release_memory
from msabert.storage.labels.labels import Labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.records import RunConfig

READ_BATCH = 128
BATCHES_AHEAD = 4
BLOCK = 4096
"""Patents whose vectors or word counts are in memory at once."""
KEPT_COUNTS = 30_000
HALF_WEIGHT = 128
"""A section's start says most of its subject, so in its mean a row this many tokens in counts half."""
BUCKETS = 2**20
CPC_SECTIONS = np.array(list("ABCDEFGH"))


def one_hot_sections(sections: Iterable[object]) -> np.ndarray:
    """(patents, 8); all zeros where the section is not known."""
    return (np.array([str(section) for section in sections])[:, None] == CPC_SECTIONS).astype(
        np.float32
    )


def count_words(texts: Iterable[Sections], characters: int, pairs: bool) -> sparse.csr_matrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        n_features=BUCKETS,
        ngram_range=(1, 1 + pairs),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return hasher.transform("\n".join(part[:characters] for part in text) for text in texts)


@dataclass(frozen=True)
class Inputs:
    """A batch of patents, as the members of a blend read it."""

    batch: Batch
    cpc: np.ndarray
    controls: sparse.csr_matrix
    counts: Callable[[int, bool], sparse.csr_matrix]
    """`count_words` of their text."""
    _readings: dict[Body, Reading] = field(default_factory=dict)

    def read_by(self, body: Body) -> Reading:
        if body not in self._readings:
            self._readings[body] = body.read(self.batch, self.cpc)
        return self._readings[body]


@dataclass(frozen=True)
class Corpus:
    model: Model
    width: int
    rows: RowReader
    texts: "Texts"
    cpc_sections: np.ndarray | None = None
    """(positions, 8), one-hot, for a model that takes the section as an input."""
    controls: ControlValues = field(default_factory=ControlValues)
    fade: float = 0.0
    """For `Batch.means`."""

    @classmethod
    def open(
        cls, texts: "Texts", labels: Labels, config: RunConfig, controls: ControlValues
    ) -> "Corpus":
        catalogue, sections = texts.catalogue, None
        if config.recipe.cpc_input:
            known = labels.held(catalogue, ["cpc_section"])["cpc_section"]
            sections = one_hot_sections(known.reindex(catalogue.positions()).to_numpy())
        spec = config.embedding
        rows = stored_rows(catalogue, spec, texts.unseen, cls=TRAITS[config.model].reads_cls)
        fade = spec.window / HALF_WEIGHT if spec else 0.0
        return cls(config.model, spec.width if spec else 0, rows, texts, sections, controls, fade)

    def batches(self, patents: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, Batch]]:
        def read(some: np.ndarray) -> tuple[np.ndarray, Batch]:
            return some, Batch.of(self.model, self.rows(some))

        with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
            waiting: deque[Future[tuple[np.ndarray, Batch]]] = deque()
            for start in range(0, len(patents), size):
                waiting.append(pool.submit(read, patents[start : start + size]))
                if len(waiting) > BATCHES_AHEAD:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def cpc(self, patents: np.ndarray) -> np.ndarray:
        if self.cpc_sections is None:
            return np.zeros((len(patents), len(CPC_SECTIONS)), np.float32)
        return self.cpc_sections[patents]

    def means(
        self, patents: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray] = lambda m: m
    ) -> np.ndarray:
        """Each patent's section means, or what `reduce` makes of them a batch at a time."""
        batches = self.batches(patents, READ_BATCH)
        return np.concatenate([reduce(batch.means(self.fade)) for _, batch in batches])

    def blocks(self, patents: np.ndarray) -> list[np.ndarray]:
        """Places in `patents`, cut into blocks that each read few shards."""
        order = self.texts.catalogue.stored_order(patents)
        return [np.sort(order[start : start + BLOCK]) for start in range(0, len(order), BLOCK)]

    def inputs(self, patents: np.ndarray) -> Iterator[Inputs]:
        """For a block or a sample, whose words are counted at once if a member asks for them."""
        controls, counts = self.controls.features(patents), cache(partial(self.texts.counts, patents))

        def counted(rows: slice, characters: int, pairs: bool) -> sparse.csr_matrix:
            return counts(characters, pairs)[rows]

        for number, (some, batch) in enumerate(self.batches(patents, READ_BATCH)):
            rows = slice(number * READ_BATCH, (number + 1) * READ_BATCH)
            yield Inputs(batch, self.cpc(some), controls[rows], partial(counted, rows))

    def read_by(self, body: Body, patents: np.ndarray) -> Reading:
        return Reading.join(
            body.read(b, self.cpc(some)) for some, b in self.batches(patents, READ_BATCH)
        )


def in_place(places: Sequence[np.ndarray], blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Put the results of `Corpus.blocks` back in the patents' order."""
    return np.concatenate(blocks)[np.argsort(np.concatenate(places))]


@dataclass(frozen=True)
class Texts:
    """What training takes from the documents themselves."""

    catalogue: Catalogue
    unseen: frozenset[str] = frozenset()
    """The sections that the model does not read."""
    _counts: dict[tuple[int, bool], tuple[pd.Index, sparse.csr_matrix]] = field(default_factory=dict)

    @classmethod
    def of(cls, catalogue: Catalogue, train: np.ndarray) -> "Texts":
        """Without the sections that no training patent has."""
        return cls(
            catalogue,
            frozenset(n for n, share in section_shares(catalogue, train).items() if not share),
        )

    @cached_property
    def years(self) -> tuple[pd.Series, pd.Series]:
        return years(self.catalogue)

    def subclasses(self, patents: np.ndarray) -> pd.Series:
        """The subclass of each code, the main one first, indexed by the place in `patents`."""

        def codes(table: pa.Table) -> pa.Table:
            has_cpc = pc.greater(pc.list_value_length(table["cpc"]), 0).fill_null(False)
            return pa.table({"codes": pc.if_else(has_cpc, table["cpc"], table["ipc"])})

        lists = self.catalogue.table(["cpc", "ipc"], patents, codes)["codes"].combine_chunks()
        found = pc.utf8_slice_codeunits(lists.flatten(), 0, 4).dictionary_encode().to_pandas()
        return found.set_axis(pc.list_parent_indices(lists).to_numpy())

    def counts(self, patents: np.ndarray, characters: int, pairs: bool) -> sparse.csr_matrix:
        nothing = pd.Index([], np.int64), sparse.csr_matrix((0, BUCKETS), dtype=np.float32)
        known, counts = self._counts.get((characters, pairs), nothing)
        read = [name for name in SECTIONS if name not in self.unseen]
        places, parts = [known.to_numpy()], [counts]
        for positions, table in self.catalogue.placed_tables(read, np.setdiff1d(patents, known)):
            places.append(positions)
            parts.append(count_words(zip(*table.to_pydict().values(), strict=True), characters, pairs))
        if len(parts) > 1:
            known, counts = pd.Index(np.concatenate(places)), sparse.vstack(parts, format="csr")
            parts.clear()
            if len(known) > KEPT_COUNTS:
                release_memory()
        if len(known) <= KEPT_COUNTS:
            self._counts[characters, pairs] = known, counts
        return counts[known.get_indexer(patents)]
