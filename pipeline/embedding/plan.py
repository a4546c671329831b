"""Which shards of a data set still need embedding, and what that will cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msabert.errors import MsabertError
from msabert.pipeline.text.chunking import lay_out, row_count
from msabert.pipeline.text.encoder_files import CHUNKING, conventions, encoder_width, resolve_encoder
from msabert.pipeline.text.tokenizing import TokenJob
from msabert.settings.embedding import EmbeddingChoice, Stream
from msabert.storage import quantising
from msabert.storage.catalogue import Catalogue
from msabert.storage.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.tokens import EncoderRef, TokenShard, TokenStore

SAMPLED_SHARDS = 3


@dataclass(frozen=True)
class ShardShape:
    rows: np.ndarray  # (patents, parts)
    chunks: np.ndarray  # (patents, parts)
    tokens: int


@dataclass(frozen=True)
class EmbeddingPlan:
    shards: list[str | TokenJob]
    """Token shards by name, then those that are still to be tokenized."""
    patents: int
    tokens: int
    size: int
    estimated: bool
    """Whether tokens and size are extrapolated from the shards that have tokens."""


def choose_spec(settings: EmbeddingChoice, stream: Stream = "sections") -> EmbeddingSpec:
    encoder = resolve_encoder(settings.encoder)
    return EmbeddingSpec(
        encoder=encoder,
        max_tokens=settings.max_tokens,
        window=settings.window,
        dtype=settings.dtype,
        stream=stream,
        width=encoder_width(encoder),
        chunking=CHUNKING,
        layer=_layer(encoder, settings.layer),
    )


def _layer(encoder: EncoderRef, layer: int) -> int:
    """One spelling for each layer, so that it is embedded once."""
    if layer == -1:
        return layer
    last = conventions(encoder).layers
    if not -last - 1 <= layer <= last:
        raise MsabertError(f"{encoder.name} has {last} layers, so there is no --layer {layer}.")
    return -1 if layer == last else layer % (last + 1)


def shard_shape(shard: TokenShard, spec: EmbeddingSpec) -> ShardShape:
    encoder = conventions(spec.encoder, spec.chunking)
    parts = [part for lengths in shard.lengths for part in lay_out(lengths, spec.stream, encoder)]
    rows = [sum(row_count(chunk.length, spec.window) for chunk in part) for part in parts]
    return ShardShape(
        rows=np.reshape(rows, (-1, len(spec.parts))),
        chunks=np.reshape([len(part) for part in parts], (-1, len(spec.parts))),
        tokens=sum(chunk.length for part in parts for chunk in part),
    )


def split_tokenizing(jobs: list[TokenJob], overlap: bool) -> tuple[list[TokenJob], list[TokenJob]]:
    """What to tokenize before embedding, and what during it.

    A GPU would idle for as long as it then works, so it waits only for a sample that gives the size.
    """
    if not overlap or len(jobs) <= SAMPLED_SHARDS:
        return jobs, []
    sample = {(2 * n + 1) * len(jobs) // (2 * SAMPLED_SHARDS) for n in range(SAMPLED_SHARDS)}
    return [jobs[n] for n in sorted(sample)], [job for n, job in enumerate(jobs) if n not in sample]


def plan_embedding(
    catalogue: Catalogue, spec: EmbeddingSpec, later: Sequence[TokenJob] = ()
) -> EmbeddingPlan:
    """`later` is the tokenizing that is left to be done during embedding."""
    dataset = catalogue.dataset
    missing = EmbeddingStore(dataset, spec).missing(catalogue)
    held = TokenStore(dataset, spec.tokens).shards()
    shards = [shard for shard in held if not missing.isdisjoint(shard.text_hashes)]
    untokenized, jobs = missing.difference(*(shard.text_hashes for shard in shards)), []
    if later:
        texts = {(e.shard, e.row): e.text_hash for e in catalogue.entries.values()}
        for job in later:
            if wanted := untokenized.intersection(texts[job.shard, row] for row in job.rows):
                untokenized -= wanted
                jobs.append(job)
    if untokenized:
        raise MsabertError(
            f"{len(untokenized):,} patents are not tokenized for this encoder. Run `msabert tokenize "
            f"--data {dataset} --encoder {spec.encoder.name} --max-tokens {spec.max_tokens}` first."
        )
    patents = sum(len(shard.text_hashes) for shard in shards) + sum(len(job.rows) for job in jobs)
    measured = shards or (held[:SAMPLED_SHARDS] if jobs else [])
    shapes = [shard_shape(shard, spec) for shard in measured]
    cls_bytes = 2 * spec.width
    row_bytes = spec.width + 2 * quantising.scale_count(spec.width)
    row_bytes = row_bytes if spec.dtype == "int8" else cls_bytes
    size = sum(int(s.rows.sum()) * row_bytes + int(s.chunks.sum()) * cls_bytes for s in shapes)
    known = max(1, sum(len(shard.text_hashes) for shard in measured))
    return EmbeddingPlan(
        shards=[*(shard.name for shard in shards), *jobs],
        patents=patents,
        tokens=sum(shape.tokens for shape in shapes) * patents // known,
        size=size * patents // known,
        estimated=bool(jobs),
    )
