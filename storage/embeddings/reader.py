"""Read a set of embeddings by patent."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import google_crc32c
import numpy as np

from msabert.notices import DamagedError, MsabertError, Remedy
from msabert.storage.base.folder import Folder
from msabert.storage.base.memory import memory_allowance
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings.embeddings import (
    DocumentRows,
    EmbeddingShard,
    EmbeddingSpec,
    EmbeddingStore,
)
from msabert.storage.patents.catalogue import Catalogue, Patents

MEMORY_SHARE = 0.3
MOST_HELD_FROM_DISK = 2**28
"""Bytes. More are left to the system's file cache, which all workers share."""
REQUESTS = 16
"""Patents that one call reads at once from an object store."""


class EmbeddingReader:
    """Reads patents in any order, from any thread. Shards stay in memory if they all fit."""

    def __init__(
        self, catalogue: Catalogue, spec: EmbeddingSpec, memory: int | None = None, cls: bool = True
    ) -> None:
        """Without `cls`, those rows are left empty, which saves half of the reads."""
        self.spec = spec
        self._catalogue = catalogue
        store, shards = EmbeddingStore(catalogue.dataset, spec), list[ShardReader]()
        self._places = store.locate(
            catalogue.text_hashes, lambda s: shards.append(ShardReader(store, s, cls))
        )
        self._shards, self._is_local = shards, store.folder.is_local
        if memory is None:
            memory = int(memory_allowance() * MEMORY_SHARE)
            memory = min(memory, MOST_HELD_FROM_DISK) if self._is_local else memory
        self.in_memory = sum(shard.rows for shard in shards) * spec.width * 2 <= memory

    def read(self, chosen: Patents) -> list[DocumentRows]:
        positions = self._catalogue.positions(chosen)
        if self._is_local:
            return [self._read_one(position) for position in positions]
        with ThreadPoolExecutor(REQUESTS) as pool:
            return list(pool.map(self._read_one, positions))

    def _read_one(self, position: int) -> DocumentRows:
        if (shard := self._places.shards[position]) < 0:
            patent, dataset = self._catalogue.ids[position], self._catalogue.dataset
            raise MsabertError(
                f"{patent} is not embedded.", Remedy("Run {command}.", command="embed", data=dataset)
            )
        return self._shards[shard].document(int(self._places.rows[position]), self.in_memory)


class ShardReader:
    """Opens its shard when the first patent is wanted."""

    def __init__(self, store: EmbeddingStore, shard: EmbeddingShard, cls: bool) -> None:
        self._folder, self.rows = store.folder / f"{shard.name}.zarr", shard.rows + shard.chunks * cls
        self._checksums = {name: value for name, value in shard.files.items() if name.endswith(".json")}
        self._names = [
            "rows",
            *(["cls"] if cls else []),
            *(["scales"] if store.spec.dtype == "int8" else []),
        ]
        self._opening = threading.Lock()
        self._arrays: dict[str, _Array | np.ndarray] = {}

    def document(self, number: int, in_memory: bool) -> DocumentRows:
        with self._opening:
            arrays = self._arrays = self._arrays or self._open(in_memory)
        offsets = arrays["offsets"][number : number + 1][0].tolist()
        rows = _rows(arrays, slice(offsets[0], offsets[-1]))
        if "cls" not in arrays:
            return DocumentRows(_parts(rows, offsets), (rows[:0],) * (len(offsets) - 1))
        ends = arrays["cls_offsets"][number : number + 1][0].tolist()
        return DocumentRows(_parts(rows, offsets), _parts(arrays["cls"][ends[0] : ends[-1]], ends))

    def _open(self, in_memory: bool) -> dict[str, "_Array | np.ndarray"]:
        def array(name: str) -> _Array:
            return _Array(self._folder / name, self._checksums[f"{name}/zarr.json"])

        arrays: dict[str, _Array | np.ndarray] = {name: array(name) for name in self._names}
        offsets = {"offsets": array("offsets")[:]}
        if "cls" in arrays:
            offsets["cls_offsets"] = array("cls_offsets")[:]
        if in_memory:
            held = {"cls": arrays["cls"][:]} if "cls" in arrays else {}
            arrays = {"rows": _rows(arrays, slice(None)), **held}
        return arrays | offsets


class _Array:
    """An array that `ShardWriter` wrote, read without Zarr, which reads whole chunks for any rows.

    Chunks are not compressed. Each is read whole and checked once; later reads take only their bytes.
    """

    def __init__(self, folder: Folder, sha256: str) -> None:
        metadata = json.loads(folder.read_bytes("zarr.json", sha256))
        self._folder = folder
        self._length, self._width = metadata["shape"]
        self._step: int = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._dtype = np.dtype(metadata["data_type"]).newbyteorder("<")
        self._checked: set[int] = set()

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self._length)
        values, row = np.empty((stop - start, self._width), self._dtype), start
        while row < stop:
            chunk, first = divmod(row, self._step)
            count = min(self._step - first, stop - row)
            values[row - start :][:count] = self._read(chunk, first, count)
            row += count
        return values

    def _read(self, chunk: int, first: int, count: int) -> np.ndarray:
        name, row_bytes = f"c/{chunk}/0", self._width * self._dtype.itemsize
        start, end = first * row_bytes, (first + count) * row_bytes
        try:
            if chunk in self._checked:
                content = self._folder.read_range(name, start, end)
            else:
                content = self._checked_whole(name, self._step * row_bytes)[start:end]
                self._checked.add(chunk)
            return np.frombuffer(content, self._dtype).reshape(count, self._width)
        except (FileNotFoundError, ValueError):
            raise DamagedError(self._folder.at(name)) from None

    def _checked_whole(self, name: str, size: int) -> bytes:
        content = self._folder.read_bytes(name)
        values = content[:size]
        if content[size:] != google_crc32c.value(values).to_bytes(4, "little"):
            raise DamagedError(self._folder.at(name))
        return values


def _rows(arrays: dict[str, "_Array | np.ndarray"], span: slice) -> np.ndarray:
    rows = arrays["rows"][span]
    return quantising.restore(rows, arrays["scales"][span]) if "scales" in arrays else rows


def _parts(values: np.ndarray, offsets: list[int]) -> tuple[np.ndarray, ...]:
    return tuple(values[start - offsets[0] : end - offsets[0]] for start, end in pairwise(offsets))
