"""Which shards of a data set still need embedding, and what that will cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.encoders.conventions import (
    CHUNKING,
    TABLE_CHUNKING,
    conventions,
    encoder_width,
    lay_out,
)
from msabert.pipeline.encoders.encoder_files import resolve_encoder, table_folder
from msabert.pipeline.encoders.tokenizing import TokenJob
from msabert.settings.embedding import EmbeddingChoice, Stream, TokenizeSettings, usual_window
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.tokens import EncoderRef, TokenStore
from msabert.storage.patents.catalogue import Catalogue

SAMPLED_SHARDS = 3


@dataclass(frozen=True)
class EmbeddingPlan:
    shards: list[str | TokenJob]
    """Token shards by name, then those that are still to be tokenized."""
    patents: int
    tokens: int
    size: int
    estimated: bool
    """Whether tokens and size are extrapolated from the shards that have tokens."""


def encoder_of(settings: TokenizeSettings) -> EncoderRef:
    assert settings.encoder, "The flows put the folder's token table here."
    return resolve_encoder(settings.encoder)


def choose_spec(settings: EmbeddingChoice, stream: Stream = "sections") -> EmbeddingSpec:
    encoder = encoder_of(settings)
    return EmbeddingSpec(
        encoder=encoder,
        max_tokens=settings.max_tokens,
        window=settings.window or usual_window(bool(table_folder(encoder))),
        dtype=settings.dtype,
        stream=stream,
        width=encoder_width(encoder),
        chunking=TABLE_CHUNKING if table_folder(encoder) else CHUNKING,
        layer=_layer(encoder, settings.layer),
    )


def _layer(encoder: EncoderRef, layer: int) -> int:
    """One spelling for each layer, so that it is embedded once."""
    if layer == -1:
        return layer
    if table_folder(encoder):
        raise MsabertError(
            f"{encoder.name} is a token table, which has no layers.",
            Remedy("Pass {layer}.", layer=-1),
        )
    last = conventions(encoder).layers
    if not -last - 1 <= layer <= last:
        raise MsabertError(
            f"{encoder.name} has {last} layers, so there is no layer {layer}.",
            Remedy("Correct {layer}."),
        )
    return -1 if layer == last else layer % (last + 1)


def split_tokenizing(jobs: list[TokenJob], overlap: bool) -> tuple[list[TokenJob], list[TokenJob]]:
    """What to tokenize before embedding, and what during it.

    A GPU would idle for as long as it then works, so it waits only for a sample that gives the size.
    """
    if not overlap or len(jobs) <= SAMPLED_SHARDS:
        return jobs, []
    sample = {(2 * n + 1) * len(jobs) // (2 * SAMPLED_SHARDS) for n in range(SAMPLED_SHARDS)}
    return [jobs[n] for n in sorted(sample)], [job for n, job in enumerate(jobs) if n not in sample]


def plan_embedding(
    catalogue: Catalogue, spec: EmbeddingSpec, later: Sequence[TokenJob] = (), force: bool = False
) -> EmbeddingPlan:
    """`later` is the tokenizing that is left to be done during embedding."""
    dataset, tokens = catalogue.dataset, TokenStore(catalogue.dataset, spec.tokens)
    missing = EmbeddingStore(dataset, spec).locate(catalogue.text_hashes).missing | force
    if not missing.any():
        return EmbeddingPlan([], 0, 0, 0, False)
    wanted = catalogue.text_hashes[missing]
    places = tokens.locate(wanted)
    names = [places.names[number] for number in np.unique(places.shards[~places.missing])]
    untokenized = np.unique(wanted[places.missing])
    jobs, covered = _jobs_for(catalogue, later, missing)
    if count := len(np.setdiff1d(untokenized, covered)):
        raise MsabertError(
            f"{count:,} patents are not tokenized for this encoder.",
            Remedy(
                "Run {command} first.",
                command="tokenize",
                data=dataset,
                encoder=spec.encoder.name,
                max_tokens=spec.max_tokens,
            ),
        )
    cls_bytes = 2 * spec.width
    row_bytes = spec.width + 2 * quantising.scale_count(spec.width)
    row_bytes = row_bytes if spec.dtype == "int8" else cls_bytes
    rules, known, length, size = conventions(spec.encoder, spec.chunking), 0, 0, 0
    for name in names or places.names[:SAMPLED_SHARDS]:
        layout = lay_out(np.ravel(tokens.manifest(name).lengths), spec.stream, rules)
        known, length = known + len(layout.counts), length + int(layout.lengths.sum())
        size += int(layout.rows(spec.window).sum()) * row_bytes
        size += len(layout.lengths) * spec.chunking.cls * cls_bytes
    patents = known * bool(names) + sum(len(job.rows) for job in jobs)
    return EmbeddingPlan(
        shards=[*names, *jobs],
        patents=patents,
        tokens=length * patents // max(1, known),
        size=size * patents // max(1, known),
        estimated=bool(jobs),
    )


def _jobs_for(
    catalogue: Catalogue, jobs: Sequence[TokenJob], missing: np.ndarray
) -> tuple[list[TokenJob], np.ndarray]:
    """The jobs that tokenize a patent which is `missing`, and the texts of those patents."""
    by_shard = dict(catalogue.by_shard(np.flatnonzero(missing))) if jobs else {}
    needed, covered = [], [np.empty(0, np.int64)]
    for job in jobs:
        positions = by_shard.get(job.shard, covered[0])
        if len(own := positions[np.isin(catalogue.rows[positions], job.rows)]):
            needed.append(job)
            covered.append(own)
    return needed, catalogue.text_hashes[np.concatenate(covered)]
