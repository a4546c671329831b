"""Changing the index. Each step is a commit of the engine, so a killed update goes on from there."""

import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import make_folder, remove_files
from msabert.storage.base.memory import freeing_at_once
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.index.index import (
    HINT,
    INFO,
    IndexInfo,
    index_folder,
    is_lasting,
    is_manifest,
    own_files,
    read_info,
)
from msabert.storage.index.table import (
    TERM_SLOTS,
    cluster_count,
    connect,
    engine_errors,
    matrix,
    open_table,
    schema,
)

EXACT_PATENTS = 20_000
"""Up to this many patents, every vector is compared with the query."""
SAMPLE = 50_000
FILE_BYTES = 64 * 2**20
FILE_ROWS = 1000
"""Files with fewer rows are merged with their neighbours. Larger ones are not written again."""
WORD_INDEX_MEGABYTES = 160
GRACE = timedelta(days=1)
"""Versions up to this much older than the one in use are kept, for searches that still read them."""


class IndexWriter:
    """Use it under the data folder's lock. Searches see nothing of its work before `finish`."""

    def __init__(
        self, dataset: Dataset, spec: EmbeddingSpec, pooling: str, width: int, afresh: bool = False
    ) -> None:
        """With `afresh`, a new table is written beside the one in use."""
        self._folder, self._spec = index_folder(dataset), spec
        self._pooling, self._width = pooling, width
        self._folder.require_ours(INFO)
        if self._folder.is_local:
            make_folder(Path(self._folder.url))
        old = read_info(dataset)
        old = old if old and (old.embedding.key, old.pooling) == (spec.key, pooling) else None
        self._name = old.table if old else fingerprint(spec.key, pooling or 1)
        if old and afresh:
            self._name, old = fingerprint(old.table, old.version), None
        self._old = old
        if self._old:
            self._folder.write_record(INFO, self._old.model_copy(update={"updating": True}), None)
        files = [path for path in own_files(self._folder) if path.startswith(self._name)]
        if afresh and not self._old:
            self._remove(files)
            files = []
        if self._old or any(map(is_manifest, files)):
            self._table = open_table(self._folder, self._name)
        else:
            with engine_errors(self._folder):
                self._table = connect(self._folder).create_table(self._name, schema=schema(width))

    def keys(self) -> np.ndarray:
        with engine_errors(self._folder):
            return self._table.search().select(["key"]).limit(None).to_arrow()["key"].to_numpy()

    def remove(self, keys: np.ndarray) -> None:
        with engine_errors(self._folder):
            for start in range(0, len(keys), SAMPLE):
                listed = ",".join(map(str, keys[start : start + SAMPLE].tolist()))
                self._table.delete(f"key IN ({listed})")

    def add(self, batches: Iterable[pa.Table]) -> None:
        waiting, size = [], 0
        for batch in batches:
            waiting.append(batch)
            size += batch.nbytes
            if size >= FILE_BYTES:
                self._commit(waiting)
                waiting, size = [], 0
        if waiting:
            self._commit(waiting)

    def finish(self, state: str) -> IndexInfo:
        with engine_errors(self._folder):
            patents = self._table.count_rows()
            clustered = self._update_lookups(patents)
            sampled, centre, frequencies = self._statistics(patents)
        info = IndexInfo(
            embedding=self._spec,
            pooling=self._pooling,
            table=self._name,
            version=self._table.version,
            patents=patents,
            state=state,
            clustered=clustered,
            sampled=sampled,
            centre=centre.round(6).tolist(),
            files={},
            grown=bool(self._old),
        )
        known = self._old.files if self._old else {}
        files = {info.frequencies: self._folder.write_table(info.frequencies, frequencies)}
        replaced = []
        for path in own_files(self._folder):
            if is_lasting(path, self._name):
                if not path.endswith(HINT):
                    files[path] = known.get(path) or self._folder.checksum_of(path)
            elif path not in (INFO, info.frequencies):
                replaced.append(path)
        info = info.model_copy(update={"files": files})
        self._folder.write_record(INFO, info, indent=None)
        self._remove(replaced)
        return info

    def _remove(self, paths: list[str]) -> None:
        """Manifests go first, so that a kill leaves no table with some of its files missing."""
        ordered = sorted(paths, key=lambda path: not is_manifest(path))
        remove_files(map(self._folder.at, ordered), self._folder)

    def _commit(self, batches: list[pa.Table]) -> None:
        with engine_errors(self._folder):
            self._table.add(pa.concat_tables(batches), write_parallelism=1)

    def _update_lookups(self, patents: int) -> int:
        """Returns `IndexInfo.clustered`. The clusters are trained again when the patents double."""
        from lancedb.index import FTS, IvfSq

        clustered = self._old.clustered if self._old else 0
        foreign = set(self._folder.files(f"{self._name}.lance")) - set(own_files(self._folder))
        if not self._old or any("/_indices/" in f or not f.endswith("/.DS_Store") for f in foreign):
            # Extending the lookups also clears away unknown files, which may be someone else's.
            clustered = 0
            words = FTS(
                base_tokenizer="whitespace",
                stem=False,
                remove_stop_words=False,
                ascii_folding=False,
                memory_limit=WORD_INDEX_MEGABYTES,
            )
            self._create_lookup("words", words)
            self._create_lookup("vocabulary", replace(words, max_token_length=256))
        else:
            self._table.optimize(
                cleanup_older_than=self._age_to_keep(self._old.version),
                delete_unverified=True,
                compaction_options={"target_rows_per_fragment": FILE_ROWS},
            )
        if patents <= max(EXACT_PATENTS, 2 * clustered):
            return clustered
        clusters = IvfSq(num_partitions=cluster_count(patents), sample_rate=64, max_iterations=20)
        self._create_lookup("vector", clusters)
        return patents

    def _create_lookup(self, column: str, config: object) -> None:
        """The engine works on several threads, which do not reuse what others have freed."""
        with freeing_at_once():
            self._table.create_index(column, config=config)

    def _age_to_keep(self, version: int) -> timedelta:
        """The engine's clean-up goes by age, and must spare the version in use."""
        made = {entry["version"]: entry["timestamp"] for entry in self._table.list_versions()}
        age = time.time() - made[version].timestamp()
        return GRACE + timedelta(seconds=max(0, age))

    def _statistics(self, patents: int) -> tuple[int, np.ndarray, pa.Table]:
        """Over an even sample: its size, its mean vector, and how many patents use each term."""
        chosen = f"key % {-(-patents // SAMPLE)} = 0"
        rows = self._table.search().where(chosen).select(["vector", "terms"]).limit(None)
        count, total, uses = 0, np.zeros(self._width), np.zeros(TERM_SLOTS, np.int64)
        for batch in rows.to_batches(4096):
            count += len(batch)
            total += matrix(batch["vector"]).sum(0, dtype=np.float64)
            np.add.at(uses, np.asarray(pc.list_flatten(batch["terms"])), 1)
        terms = np.flatnonzero(uses)
        return count, total / max(count, 1), pa.table({"term": terms, "patents": uses[terms]})


def compact(dataset: Dataset, info: IndexInfo) -> None:
    """Copy the rows in use into a new table, which holds nothing of earlier versions."""
    old = open_table(folder := index_folder(dataset), info.table, info.version)
    writer = IndexWriter(dataset, info.embedding, info.pooling, len(info.centre), afresh=True)
    with engine_errors(folder):
        writer.add(pa.Table.from_batches([b]) for b in old.search().limit(None).to_batches(1024))
    writer.finish(info.state)
