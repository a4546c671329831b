"""Take texts out of the shards of tokens and embeddings that they share with other texts."""

import json
from collections.abc import Mapping

import numpy as np

from msabert.patent.record import SECTIONS
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import remove_files
from msabert.storage.embeddings.embeddings import EmbeddingShard, EmbeddingStore
from msabert.storage.embeddings.reader import ShardReader
from msabert.storage.embeddings.tokens import TokenShard, TokenStore


def purge(dataset: Dataset, holders: Mapping[str, str], gone: set[str]) -> None:
    """Keep only the texts in `holders`, which gives an id for each hash. Nothing is encoded again.

    No shard keeps an id that is `gone`. A new shard is whole before the old one goes.
    """
    stores: list[TokenStore | EmbeddingStore] = [
        *(EmbeddingStore(dataset, spec) for spec in EmbeddingStore.specs(dataset)),
        *(TokenStore(dataset, spec) for spec in TokenStore.specs(dataset)),
    ]
    for store in stores:
        outdated = store.begun().difference(names := store.names())
        for name in names:
            hashes = store.manifest(name).text_hashes
            kept = [row for row, text in enumerate(hashes) if text in holders]
            if len(kept) == len(hashes) and gone.isdisjoint(_ids(store, name)):
                continue
            outdated.add(name)
            texts = [hashes[row] for row in kept]
            ids, copy = [holders[text] for text in texts], fingerprint(name, texts)
            outdated.discard(copy)
            if kept and isinstance(store, TokenStore):
                rows = (len(SECTIONS) * np.array(kept)[:, None] + np.arange(len(SECTIONS))).ravel()
                store.write(copy, ids, texts, store.read(store.manifest(name)).take(rows))
            elif kept and isinstance(store, EmbeddingStore):
                described = TokenShard(name=copy, texts=texts, ids=ids, sha256="", lengths=[])
                _copy_rows(store, store.manifest(name), kept, described)
        remove_files(store.files_of(outdated), store.folder)


def _ids(store: TokenStore | EmbeddingStore, name: str) -> list[str]:
    if isinstance(store, TokenStore):
        return store.manifest(name).ids
    return list(json.loads(store.folder.read_bytes(f"{name}.zarr/zarr.json"))["attributes"]["ids"])


def _copy_rows(store: EmbeddingStore, shard: EmbeddingShard, kept: list[int], copy: TokenShard) -> None:
    from msabert.storage.embeddings.zarr_shards import ShardWriter

    reader = ShardReader(store, shard, cls=True)
    documents = (reader.document(row, in_memory=False) for row in kept)
    counts = np.array([[list(map(len, each.parts)), list(map(len, each.cls))] for each in documents])
    writer = ShardWriter(store, copy, counts[:, 0], counts[:, 1])
    for row in kept:
        document = reader.document(row, in_memory=False)
        writer.append(np.concatenate(document.parts), np.concatenate(document.cls))
    writer.finish()
