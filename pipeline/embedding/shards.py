"""Tokens to finished Zarr shards. Tokenizing, reading and writing go on while the encoder works."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from msabert.pipeline.embedding.device import pick_device, say_device
from msabert.pipeline.embedding.embedder import load_encoder
from msabert.pipeline.embedding.plan import EmbeddingPlan, plan_embedding, shard_shape, split_tokenizing
from msabert.pipeline.text.chunking import cut, row_count
from msabert.pipeline.text.encoder_files import conventions
from msabert.pipeline.text.tokenizing import TokenJob, plan_tokens, tokenize_shards
from msabert.settings.embedding import Precision
from msabert.storage.catalogue import read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.tokens import TokenStore
from msabert.storage.zarr_shards import ShardWriter

BLOCK_VALUES = 50_000_000
"""The encoder's output is held in blocks of about this many numbers, whatever the window."""
TAIL_SHARE = 0.2
"""The share of a shard's rows in its last block, the only one whose writing the encoder waits for."""
TOKENIZED_AHEAD = 2


@dataclass(frozen=True)
class _Block:
    writer: ShardWriter
    chunks: list[np.ndarray]
    last: bool

    def write(self, rows: np.ndarray, cls: np.ndarray) -> None:
        self.writer.append(rows, cls)
        if self.last:
            self.writer.finish()


def embed_shards(
    dataset: Dataset,
    spec: EmbeddingSpec,
    shards: Sequence[str | TokenJob],
    compiled: bool = False,
    precision: Precision = "auto",
    announce: bool = False,
) -> None:
    """With `announce`, say which device and precision the encoder uses."""
    if not shards:
        return
    conventions(spec.encoder, spec.chunking)  # Two threads must not import transformers at once.
    with (
        ThreadPoolExecutor(TOKENIZED_AHEAD) as tokenizers,
        ThreadPoolExecutor(1) as reader,
        ThreadPoolExecutor(1) as writer,
    ):
        blocks = _blocks(dataset, spec, _tokenized(dataset, spec, shards, tokenizers))
        reading = reader.submit(next, blocks, None)
        encoder = load_encoder(spec, compiled, precision)
        if announce:
            say_device("The encoder runs", encoder.device, encoder.precision)
        writing: Future[None] | None = None
        while block := reading.result():
            reading = reader.submit(next, blocks, None)
            rows, cls = encoder.encode(block.chunks, spec.window)
            if writing:
                writing.result()
            writing = writer.submit(block.write, rows, cls)
            if block.last:  # Finished before the next is begun, so that a kill costs one shard.
                writing.result()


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


def _blocks(dataset: Dataset, spec: EmbeddingSpec, shards: Iterator[str]) -> Iterator[_Block]:
    tokens, store = TokenStore(dataset, spec.tokens), EmbeddingStore(dataset, spec)
    for name in shards:
        if store.has(name):
            continue
        shard, encoder = tokens.manifest(name), conventions(spec.encoder, spec.chunking)
        documents, shape = tokens.read(shard), shard_shape(shard, spec)
        writer = ShardWriter(store, shard, shape.rows, shape.chunks)
        chunks: list[np.ndarray] = []
        rows, left = 0, int(shape.rows.sum())
        tail = int(left * TAIL_SHARE)
        for document in documents:
            for chunk in (chunk for part in cut(document, spec.stream, encoder) for chunk in part):
                if rows * spec.width >= BLOCK_VALUES or left - rows <= tail < left:
                    yield _Block(writer, chunks, last=False)
                    chunks, rows, left = [], 0, left - rows
                chunks.append(chunk)
                rows += row_count(len(chunk), spec.window)
        yield _Block(writer, chunks, last=True)


def embed_dataset(
    dataset: Dataset, spec: EmbeddingSpec, compiled: bool = False, precision: Precision = "auto"
) -> EmbeddingPlan:
    """Tokenize and embed what is missing, in this process."""
    catalogue = read_catalogue(dataset).require()
    now, later = split_tokenizing(plan_tokens(catalogue, spec.tokens), pick_device().type == "cuda")
    tokenize_shards(dataset, spec.tokens, now)
    plan = plan_embedding(catalogue, spec, later)
    embed_shards(dataset, spec, plan.shards, compiled, precision, announce=True)
    return plan
