"""Tokens to finished Zarr shards. Tokenizing, reading and writing go on while the encoder works."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from msabert.pipeline.encoders.conventions import conventions, cut, lay_out, row_count
from msabert.pipeline.encoders.embedder import load_encoder
from msabert.pipeline.encoders.tokenizing import TokenJob, on_threads, tokenize_shards
from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.tokens import Sequences, TokenStore, offsets_of
from msabert.storage.embeddings.zarr_shards import ShardWriter

BLOCK_VALUES = 50_000_000
"""The encoder's output is held in blocks of about this many numbers, whatever the window."""
TAIL_SHARE = 0.2
"""The share of a shard's rows in its last block, the only one whose writing the encoder waits for."""
TOKENIZED_AHEAD = 2


@dataclass(frozen=True)
class _Block:
    writer: ShardWriter
    chunks: Sequences
    last: bool

    def write(self, rows: np.ndarray, cls: np.ndarray) -> None:
        self.writer.append(rows, cls)
        if self.last:
            self.writer.finish()


def embed_shards(
    dataset: Dataset,
    spec: EmbeddingSpec,
    shards: Sequence[str | TokenJob],
    precision: Precision = "auto",
    announce: bool = False,
    salt: str = "",
) -> None:
    """With `announce`, say which device and precision the encoder uses.

    A shard is named like its tokens. With `salt` it gets another name, and so is made again.
    """
    if not shards:
        return
    conventions(spec.encoder, spec.chunking)  # Two threads must not import transformers at once.
    if spec.is_table:
        _look_up(dataset, spec, shards, salt)
        return
    with (
        ThreadPoolExecutor(TOKENIZED_AHEAD) as tokenizers,
        ThreadPoolExecutor(1) as reader,
        ThreadPoolExecutor(1) as writer,
    ):
        blocks = _blocks(dataset, spec, _tokenized(dataset, spec, shards, tokenizers), salt)
        reading = reader.submit(next, blocks, None)
        encoder = load_encoder(spec, precision)
        if announce:
            encoder.announce()
        writing: Future[None] | None = None
        while block := reading.result():
            reading = reader.submit(next, blocks, None)
            rows, cls = encoder.encode(block.chunks, spec.window)
            if writing:
                writing.result()
            writing = writer.submit(block.write, rows, cls)
            if block.last:  # Finished before the next is begun, so that a kill costs one shard.
                writing.result()


def _look_up(
    dataset: Dataset, spec: EmbeddingSpec, shards: Sequence[str | TokenJob], salt: str
) -> None:
    """A table costs no more than reading and writing do, so each thread takes whole shards."""
    tokenize_shards(dataset, spec.tokens, [shard for shard in shards if isinstance(shard, TokenJob)])
    table = load_encoder(spec)

    def work(shard: str | TokenJob) -> int:
        count = 0
        for block in _blocks(dataset, spec, [shard if isinstance(shard, str) else shard.name], salt, 0):
            block.write(*table.encode(block.chunks, spec.window))
            count += len(block.chunks.ids)
        return count

    on_threads(work, shards)


def _tokenized(
    dataset: Dataset, spec: EmbeddingSpec, shards: Sequence[str | TokenJob], pool: ThreadPoolExecutor
) -> Iterator[str]:
    """Each shard's name, once its tokens are stored."""

    def store(shard: str | TokenJob) -> str:
        if isinstance(shard, str):
            return shard
        tokenize_shards(dataset, spec.tokens, [shard])
        return shard.name

    waiting: deque[Future[str]] = deque()
    for shard in shards:
        waiting.append(pool.submit(store, shard))
        if len(waiting) > TOKENIZED_AHEAD:
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)


def _blocks(
    dataset: Dataset, spec: EmbeddingSpec, shards: Iterable[str], salt: str, tail: float = TAIL_SHARE
) -> Iterator[_Block]:
    tokens, store = TokenStore(dataset, spec.tokens), EmbeddingStore(dataset, spec)
    rules = conventions(spec.encoder, spec.chunking)
    for name in shards:
        if store.has(own := fingerprint(name, salt) if salt else name):
            continue
        ids = tokens.read(shard := tokens.manifest(name))
        shard = shard.model_copy(update={"name": own})
        layout = lay_out(ids.lengths, spec.stream, rules)
        chunks, rows = cut(ids, layout, rules), offsets_of(row_count(layout.lengths, spec.window))
        writer = ShardWriter(store, shard, layout.rows(spec.window), layout.counts * spec.chunking.cls)
        marks = [*range(0, rows[-1], max(1, BLOCK_VALUES // spec.width)), rows[-1] * (1 - tail)]
        inner = np.setdiff1d(rows.searchsorted(marks), [0, len(chunks)])
        for start, stop in pairwise([0, *inner, len(chunks)]):
            yield _Block(writer, chunks.between(start, stop), last=stop == len(chunks))
