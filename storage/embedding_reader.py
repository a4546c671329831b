"""Read a set of embeddings by patent."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import psutil

from msabert.errors import MsabertError
from msabert.storage.catalogue import Catalogue
from msabert.storage.embeddings import DocumentRows, EmbeddingSpec, EmbeddingStore

if TYPE_CHECKING:
    from msabert.storage.zarr_shards import ShardReader

MEMORY_SHARE = 0.3
OPEN_SHARDS = 4096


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
            for row, text in enumerate(shard.text_hashes)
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
        place = self._places.get(self._catalogue.entries[patent].text_hash)
        if place is None:
            raise MsabertError(f"{patent} is not embedded. Run `msabert embed --data {dataset}`.")
        with self._opening:
            shard = self._open(place[0])
        return shard.document(place[1])

    def _open_shard(self, number: int) -> "ShardReader":
        # Imported late, so that the encoder and the models also run where Zarr is not installed.
        from msabert.storage.zarr_shards import ShardReader

        return ShardReader(self._store, self._shards[number], self.in_memory)
