"""One shard of embeddings as a Zarr 3 group: written once, front to back, and read with checks."""

from itertools import pairwise
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from msabert.errors import DamagedError
from msabert.storage import quantising
from msabert.storage.embeddings import DocumentRows, EmbeddingShard, EmbeddingStore
from msabert.storage.folder import MARK
from msabert.storage.tokens import TokenShard

CHUNK_BYTES = 1 << 20
# Zarr reads a missing chunk as the fill value, so each type's is one that is never stored.
FILL = {"float16": np.nan, "int8": -128, "int64": -1}


class _Outbox(MemoryStore):
    """Hands over each file that Zarr encodes. Only metadata, which Zarr reads back, is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, bytes] = {}

    async def set(self, key: str, value: Any, byte_range: Any = None) -> None:
        self.files[key] = value.to_bytes()
        if key.endswith(".json"):
            await super().set(key, value)


class ShardWriter:
    """Zarr encodes into memory; each finished file is then written whole, and its checksum kept.

    Nothing is deleted or rewritten in part, so a stray second writer of a shard does no harm.
    """

    def __init__(
        self, store: EmbeddingStore, shard: TokenShard, rows: np.ndarray, chunks: np.ndarray
    ) -> None:
        """`rows` and `chunks` are the counts to come, as (patents, parts)."""
        spec = store.spec
        self._store, self._shard = store, shard
        self._encoded = _Outbox()
        self._files: dict[str, str] = {}
        self._size = 0
        attributes = {MARK: EmbeddingShard.VERSION, "ids": shard.ids, "parts": list(spec.parts)}
        self._group = zarr.create_group(self._encoded, attributes=attributes)
        self._arrays: dict[str, zarr.Array] = {}
        self._waiting: dict[str, np.ndarray] = {}
        self._written: dict[str, int] = {}
        self._create("rows", int(rows.sum()), spec.width, spec.dtype)
        self._create("cls", int(chunks.sum()), spec.width, "float16")
        if spec.dtype == "int8":
            self._create("scales", int(rows.sum()), quantising.scale_count(spec.width), "float16")
        for name, counts in (("offsets", rows), ("cls_offsets", chunks)):
            ends = counts.cumsum().reshape(counts.shape)
            self._create(name, len(counts), len(spec.parts) + 1, "int64")
            self._append(name, np.column_stack([ends[:, 0] - counts[:, 0], ends]))

    def append(self, rows: np.ndarray, cls: np.ndarray) -> None:
        if self._store.spec.dtype == "int8":
            rows, scales = quantising.quantise(rows)
            self._append("scales", scales)
        self._append("rows", rows)
        self._append("cls", cls)

    def finish(self) -> None:
        if any(self._written[name] != array.shape[0] for name, array in self._arrays.items()):
            raise RuntimeError(f"Shard {self._shard.name} got other rows than were announced.")
        self._flush(metadata=True)
        manifest = EmbeddingShard(
            name=self._shard.name,
            texts=self._shard.text_hashes,
            rows=self._written["rows"],
            chunks=self._written["cls"],
            size=self._size,
            files=dict(sorted(self._files.items())),
        )
        self._store.finish(manifest)

    def _create(self, name: str, length: int, width: int, dtype: str) -> None:
        # Chunks of equal length, since Zarr stores the last one at full size however empty it is.
        pieces = max(1, -(-length * width * np.dtype(dtype).itemsize // CHUNK_BYTES))
        self._arrays[name] = self._group.create_array(
            name,
            shape=(length, width),
            chunks=(max(1, -(-length // pieces)), width),
            dtype=dtype,
            fill_value=FILL[dtype],
            compressors=[Crc32cCodec()],
            config={"write_empty_chunks": True},
        )
        self._waiting[name] = np.empty((0, width), dtype)
        self._written[name] = 0

    def _append(self, name: str, values: np.ndarray) -> None:
        array, start = self._arrays[name], self._written[name]
        if len(self._waiting[name]):
            values = np.concatenate([self._waiting[name], values])
        complete = start + len(values) == array.shape[0]
        ready = len(values) if complete else len(values) - len(values) % array.chunks[0]
        if ready:
            array[start : start + ready] = values[:ready]
        self._written[name] += ready
        self._waiting[name] = values[ready:].copy()
        self._flush(metadata=False)

    def _flush(self, metadata: bool) -> None:
        folder = self._store.folder / f"{self._shard.name}.zarr"
        for key in [key for key in self._encoded.files if metadata or not key.endswith(".json")]:
            content = self._encoded.files.pop(key)
            self._files[key] = folder.write_bytes(key, content)
            self._size += len(content)


class ShardReader:
    def __init__(self, store: EmbeddingStore, shard: EmbeddingShard, in_memory: bool) -> None:
        self._url = store.folder.at(f"{shard.name}.zarr")
        self._quantised = store.spec.dtype == "int8"
        self._arrays: dict[str, zarr.Array] = {}
        self._offsets = self._read("offsets", slice(None))
        self._cls_offsets = self._read("cls_offsets", slice(None))
        self._held = (self._rows(slice(None)), self._read("cls", slice(None))) if in_memory else None

    def document(self, number: int) -> DocumentRows:
        offsets, cls_offsets = self._offsets[number].tolist(), self._cls_offsets[number].tolist()
        span, cls_span = slice(offsets[0], offsets[-1]), slice(cls_offsets[0], cls_offsets[-1])
        if self._held:
            rows, cls = self._held[0][span], self._held[1][cls_span]
        else:
            rows, cls = self._rows(span), self._read("cls", cls_span)
        return DocumentRows(_parts(rows, offsets), _parts(cls, cls_offsets))

    def _rows(self, span: slice) -> np.ndarray:
        rows = self._read("rows", span)
        return quantising.restore(rows, self._read("scales", span)) if self._quantised else rows

    def _read(self, name: str, span: slice) -> np.ndarray:
        try:
            if name not in self._arrays:
                self._arrays[name] = zarr.open_array(self._url, path=name, mode="r", zarr_format=3)
            values = np.asarray(self._arrays[name][span])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise DamagedError(self._url) from None
        first = values[:, 0]
        if (np.isnan(first) | (first == FILL[values.dtype.name])).any():
            raise DamagedError(self._url)
        return values


def _parts(values: np.ndarray, offsets: list[int]) -> tuple[np.ndarray, ...]:
    return tuple(values[start - offsets[0] : end - offsets[0]] for start, end in pairwise(offsets))
