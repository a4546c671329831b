"""`embeddings/<key>/`: what a set of embeddings is, which shards it has, and reading by patent."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import psutil

from msabert.errors import MsabertError
from msabert.settings.embedding import RowType, Stream
from msabert.storage.catalogue import Catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.folder import FORMAT_VERSION, Stored, fingerprint
from msabert.storage.patents import SECTIONS
from msabert.storage.tokens import SPEC, EncoderRef, TokenSpec, manifest_names

if TYPE_CHECKING:
    from msabert.storage.zarr_shards import ShardReader

MEMORY_SHARE = 0.3
OPEN_SHARDS = 4096


class EmbeddingSpec(Stored):
    encoder: EncoderRef
    max_tokens: int
    window: int
    dtype: RowType
    stream: Stream
    width: int

    @property
    def tokens(self) -> TokenSpec:
        return TokenSpec(encoder=self.encoder, max_tokens=self.max_tokens)

    @property
    def parts(self) -> tuple[str, ...]:
        return SECTIONS if self.stream == "sections" else (self.stream,)

    @property
    def key(self) -> str:
        shown = f"t{self.max_tokens}-w{self.window}-{self.dtype}-{self.stream}"
        identity = fingerprint(self.encoder.revision, shown, FORMAT_VERSION)
        return f"{self.encoder.slug}-{shown}-{identity[:10]}"


@dataclass(frozen=True)
class DocumentRows:
    """One patent's embeddings: a float16 array per part, empty for a missing section."""

    parts: tuple[np.ndarray, ...]  # (rows, width)
    cls: tuple[np.ndarray, ...]  # (chunks, width)


class EmbeddingShard(Stored):
    """A shard's manifest, with the checksum of every file of its Zarr group."""

    name: str
    texts: list[str]
    rows: int
    chunks: int
    size: int
    files: dict[str, str]


def stored_specs(dataset: Dataset) -> list[EmbeddingSpec]:
    folders = (dataset.embeddings / key for key in dataset.embeddings.names())
    return [folder.read_record(SPEC, EmbeddingSpec) for folder in folders if folder.exists(SPEC)]


class EmbeddingStore:
    def __init__(self, dataset: Dataset, spec: EmbeddingSpec) -> None:
        self.folder = dataset.embeddings / spec.key
        self.spec = spec

    def shards(self) -> list[EmbeddingShard]:
        return [self.folder.read_record(name, EmbeddingShard) for name in manifest_names(self.folder)]

    def has(self, name: str) -> bool:
        return self.folder.exists(f"{name}.json")

    def missing(self, catalogue: Catalogue) -> set[str]:
        """The current texts that no finished shard holds."""
        held = {text for shard in self.shards() for text in shard.texts}
        return {entry.text for entry in catalogue.entries.values()} - held


class EmbeddingReader:
    """Reads patents in any order, from any thread. Shards stay in memory if they all fit."""

    def __init__(self, catalogue: Catalogue, spec: EmbeddingSpec, memory: int | None = None) -> None:
        self.spec = spec
        self._catalogue = catalogue
        self._store = EmbeddingStore(catalogue.dataset, spec)
        self._shards = self._store.shards()
        self._places = {
            text: (number, row)
            for number, shard in enumerate(self._shards)
            for row, text in enumerate(shard.texts)
        }
        needed = sum(shard.rows + shard.chunks for shard in self._shards) * spec.width * 2
        limit = psutil.virtual_memory().available * MEMORY_SHARE if memory is None else memory
        self.in_memory = bool(needed <= limit)
        self._open = lru_cache(None if self.in_memory else OPEN_SHARDS)(self._open_shard)
        self._opening = threading.Lock()

    def read(self, ids: Sequence[str]) -> list[DocumentRows]:
        return [self._read_one(patent) for patent in ids]

    def _read_one(self, patent: str) -> DocumentRows:
        dataset = self._catalogue.dataset
        if patent not in self._catalogue.entries:
            raise MsabertError(
                f"{dataset} does not hold {patent}. "
                f"If its labels are out of date, run `msabert build-labels --data {dataset}`."
            )
        place = self._places.get(self._catalogue.entries[patent].text)
        if place is None:
            raise MsabertError(f"{patent} is not embedded. Run `msabert embed --data {dataset}`.")
        with self._opening:
            shard = self._open(place[0])
        return shard.document(place[1])

    def _open_shard(self, number: int) -> "ShardReader":
        # Imported late, so that the encoder and the models also run where Zarr is not installed.
        from msabert.storage.zarr_shards import ShardReader

        return ShardReader(self._store, self._shards[number], self.in_memory)
