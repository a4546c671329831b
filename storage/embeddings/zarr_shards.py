"""One shard of embeddings as a Zarr 3 group: written once, front to back."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from msabert.storage.base.records import MARK
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings.embeddings import EmbeddingShard, EmbeddingStore
from msabert.storage.embeddings.tokens import TokenShard

CHUNK_BYTES = 1 << 20
WRITERS = {"disk": 8, "object store": 64}
"""Files written at once."""
QUANTISED_ROWS = 512
# Zarr reads a missing chunk as the fill value, so each type's is one that is never stored.
FILL = {"float16": np.nan, "int8": -128, "int64": -1}


class _Array:
    """Cuts the rows that it is given into the array's chunks."""

    def __init__(self, group: zarr.Group, name: str, length: int, width: int, dtype: str) -> None:
        # Chunks of equal length, since Zarr stores the last one at full size however empty it is.
        pieces = max(1, -(-length * width * np.dtype(dtype).itemsize // CHUNK_BYTES))
        self.name, self.length, self.given = name, length, 0
        self._step = max(1, -(-length // pieces))
        self._waiting = np.empty((0, width), dtype)
        group.create_array(
            name,
            shape=(length, width),
            chunks=(self._step, width),
            dtype=dtype,
            fill_value=FILL[dtype],
            compressors=[Crc32cCodec()],
        )

    def add(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The chunks that these rows complete, by their files' names."""
        first, step, kind = self.given // self._step, self._step, self._waiting.dtype
        self.given += len(values)
        values, lacking = values.astype(kind, copy=False), step - len(self._waiting)
        chunks = [np.concatenate([self._waiting, values[:lacking]])]
        chunks += [values[start : start + step] for start in range(lacking, len(values), step)]
        self._waiting = (chunks.pop() if len(chunks[-1]) < step else values[:0]).copy()
        if self.given == self.length and len(self._waiting):
            spare = ((0, step - len(self._waiting)), (0, 0))
            chunks.append(np.pad(self._waiting, spare, constant_values=FILL[kind.name]))
            self._waiting = self._waiting[:0]
        return {f"{self.name}/c/{number}/0": chunk for number, chunk in enumerate(chunks, first)}


class ShardWriter:
    """Zarr writes the metadata. Chunks are encoded here, as Zarr would do it all on one thread.

    Each file is written whole, and its checksum kept. Nothing is deleted or rewritten in part, so a
    stray second writer of a shard does no harm.
    """

    def __init__(
        self, store: EmbeddingStore, shard: TokenShard, rows: np.ndarray, chunks: np.ndarray
    ) -> None:
        """`rows` and `chunks` are the counts to come, as (patents, parts)."""
        spec = store.spec
        self._store, self._shard = store, shard
        self._folder = store.folder / f"{shard.name}.zarr"
        self._files: dict[str, str] = {}
        self._size = 0
        self._metadata: dict[str, Any] = {}
        attributes = {MARK: EmbeddingShard.VERSION, "ids": shard.ids, "parts": list(spec.parts)}
        group = zarr.create_group(MemoryStore(self._metadata), attributes=attributes)
        self._rows = _Array(group, "rows", int(rows.sum()), spec.width, spec.dtype)
        self._cls = _Array(group, "cls", int(chunks.sum()), spec.width, "float16")
        self._scales = None
        if spec.dtype == "int8":
            groups = quantising.scale_count(spec.width)
            self._scales = _Array(group, "scales", int(rows.sum()), groups, "float16")
        self._unwritten: dict[str, np.ndarray | bytes] = {}
        for name, counts in (("offsets", rows), ("cls_offsets", chunks)):
            ends = counts.cumsum().reshape(counts.shape)
            offsets = _Array(group, name, len(counts), len(spec.parts) + 1, "int64")
            self._unwritten |= offsets.add(np.column_stack([ends[:, 0] - counts[:, 0], ends]))

    def append(self, rows: np.ndarray, cls: np.ndarray) -> None:
        """Returns once every chunk that is complete has been written."""
        with ThreadPoolExecutor(WRITERS["disk" if self._folder.is_local else "object store"]) as pool:
            files, self._unwritten = self._unwritten, {}
            if self._scales:
                pieces = np.split(rows, range(QUANTISED_ROWS, len(rows), QUANTISED_ROWS))
                values, scales = zip(*pool.map(quantising.quantise, pieces), strict=True)
                rows = np.concatenate(values)
                files |= self._scales.add(np.concatenate(scales))
            files |= self._rows.add(rows) | self._cls.add(cls)
            if self._complete():
                files |= {name: content.to_bytes() for name, content in self._metadata.items()}
                self._metadata.clear()
            for name, (sha256, size) in zip(files, pool.map(self._write, files.items()), strict=True):
                self._files[name] = sha256
                self._size += size

    def finish(self) -> None:
        if not (self._complete() and self._files):
            raise RuntimeError(f"Shard {self._shard.name} got other rows than were announced.")
        manifest = EmbeddingShard(
            name=self._shard.name,
            texts=self._shard.text_hashes,
            rows=self._rows.length,
            chunks=self._cls.length,
            size=self._size,
            files=dict(sorted(self._files.items())),
        )
        self._store.finish(manifest)

    def _complete(self) -> bool:
        return all(array.given == array.length for array in (self._rows, self._cls))

    def _write(self, file: tuple[str, np.ndarray | bytes]) -> tuple[str, int]:
        name, content = file
        if isinstance(content, np.ndarray):
            content = content.astype(content.dtype.newbyteorder("<"), copy=False).tobytes()
            content += google_crc32c.value(content).to_bytes(4, "little")
        return self._folder.write_bytes(name, content), len(content)
