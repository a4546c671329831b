"""Which shards of a data set still need embedding, and what that will cost."""

from dataclasses import dataclass

import numpy as np

from msabert.errors import MsabertError
from msabert.pipeline.text.chunking import lay_out, row_count
from msabert.pipeline.text.encoder_files import CHUNKING, conventions, resolve_encoder
from msabert.settings.embedding import EmbeddingChoice, Stream
from msabert.storage import quantising
from msabert.storage.catalogue import Catalogue
from msabert.storage.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.tokens import TokenShard, TokenStore


@dataclass(frozen=True)
class ShardShape:
    rows: np.ndarray  # (patents, parts)
    chunks: np.ndarray  # (patents, parts)
    tokens: int


@dataclass(frozen=True)
class EmbeddingPlan:
    shards: list[str]
    patents: int
    tokens: int
    size: int


def choose_spec(settings: EmbeddingChoice, stream: Stream = "sections") -> EmbeddingSpec:
    encoder = resolve_encoder(settings.encoder)
    return EmbeddingSpec(
        encoder=encoder,
        max_tokens=settings.max_tokens,
        window=settings.window,
        dtype=settings.dtype,
        stream=stream,
        width=conventions(encoder).width,
        chunking=CHUNKING,
    )


def shard_shape(shard: TokenShard, spec: EmbeddingSpec) -> ShardShape:
    encoder = conventions(spec.encoder, spec.chunking)
    parts = [part for lengths in shard.lengths for part in lay_out(lengths, spec.stream, encoder)]
    rows = [sum(row_count(chunk.length, spec.window) for chunk in part) for part in parts]
    return ShardShape(
        rows=np.reshape(rows, (-1, len(spec.parts))),
        chunks=np.reshape([len(part) for part in parts], (-1, len(spec.parts))),
        tokens=sum(chunk.length for part in parts for chunk in part),
    )


def plan_embedding(catalogue: Catalogue, spec: EmbeddingSpec) -> EmbeddingPlan:
    dataset = catalogue.dataset
    missing = EmbeddingStore(dataset, spec).missing(catalogue)
    shards = [
        s for s in TokenStore(dataset, spec.tokens).shards() if not missing.isdisjoint(s.text_hashes)
    ]
    if untokenized := missing.difference(*(shard.text_hashes for shard in shards)):
        raise MsabertError(
            f"{len(untokenized):,} patents are not tokenized for this encoder. Run `msabert tokenize "
            f"--data {dataset} --encoder {spec.encoder.name} --max-tokens {spec.max_tokens}` first."
        )
    shapes = [shard_shape(shard, spec) for shard in shards]
    cls_bytes = 2 * spec.width
    row_bytes = spec.width + 2 * quantising.scale_count(spec.width)
    row_bytes = row_bytes if spec.dtype == "int8" else cls_bytes
    return EmbeddingPlan(
        shards=[shard.name for shard in shards],
        patents=sum(len(shard.text_hashes) for shard in shards),
        tokens=sum(shape.tokens for shape in shapes),
        size=sum(int(s.rows.sum()) * row_bytes + int(s.chunks.sum()) * cls_bytes for s in shapes),
    )
