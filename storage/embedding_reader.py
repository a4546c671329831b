"""Read a set of embeddings by patent."""

import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import google_crc32c
import numpy as np

from msabert.errors import DamagedError, MsabertError
from msabert.storage import quantising
from msabert.storage.catalogue import Catalogue
from msabert.storage.embeddings import DocumentRows, EmbeddingShard, EmbeddingSpec, EmbeddingStore
from msabert.storage.folder import Folder
from msabert.storage.memory import memory_allowance

MEMORY_SHARE = 0.3
REQUESTS = 16
"""Patents that one call reads at once from an object store."""


class EmbeddingReader:
    """Reads patents in any order, from any thread. Shards stay in memory if they all fit."""

    def __init__(self, catalogue: Catalogue, spec: EmbeddingSpec, memory: int | None = None) -> None:
        self.spec = spec
        self._catalogue = catalogue
        store = EmbeddingStore(catalogue.dataset, spec)
        shards = store.shards()
        self._places = {
            text: (number, row)
            for number, shard in enumerate(shards)
            for row, text in enumerate(shard.text_hashes)
        }
        needed = sum(shard.rows + shard.chunks for shard in shards) * spec.width * 2
        limit = memory_allowance() * MEMORY_SHARE if memory is None else memory
        self.in_memory = bool(needed <= limit)
        self._is_local = store.folder.is_local
        self._shards = [_ShardReader(store, shard, self.in_memory) for shard in shards]

    def read(self, ids: Sequence[str]) -> list[DocumentRows]:
        if self._is_local:
            return [self._read_one(patent) for patent in ids]
        with ThreadPoolExecutor(REQUESTS) as pool:
            return list(pool.map(self._read_one, ids))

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
        return self._shards[place[0]].document(place[1])


class _ShardReader:
    """Opens its shard when the first patent is wanted."""

    def __init__(self, store: EmbeddingStore, shard: EmbeddingShard, in_memory: bool) -> None:
        self._folder, self._in_memory = store.folder / f"{shard.name}.zarr", in_memory
        self._checksums = {name: value for name, value in shard.files.items() if name.endswith(".json")}
        self._names = ["rows", "cls", *["scales"] * (store.spec.dtype == "int8")]
        self._opening = threading.Lock()
        self._arrays: dict[str, _Array | np.ndarray] = {}

    def document(self, number: int) -> DocumentRows:
        with self._opening:
            arrays = self._arrays = self._arrays or self._open()
        offsets, cls_offsets = (
            arrays[name][number : number + 1][0].tolist() for name in ("offsets", "cls_offsets")
        )
        rows = _rows(arrays, slice(offsets[0], offsets[-1]))
        cls = arrays["cls"][cls_offsets[0] : cls_offsets[-1]]
        return DocumentRows(_parts(rows, offsets), _parts(cls, cls_offsets))

    def _open(self) -> dict[str, "_Array | np.ndarray"]:
        def array(name: str) -> _Array:
            return _Array(self._folder / name, self._checksums[f"{name}/zarr.json"])

        arrays: dict[str, _Array | np.ndarray] = {name: array(name) for name in self._names}
        if self._in_memory:
            arrays = {"rows": _rows(arrays, slice(None)), "cls": arrays["cls"][:]}
        return arrays | {name: array(name)[:] for name in ("offsets", "cls_offsets")}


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
                content = self._folder.fs.cat_file(self._folder.at(name), start=start, end=end)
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
