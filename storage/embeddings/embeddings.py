"""`embeddings/<key>/`: what a set of embeddings is, and which shards it has."""

import math
from dataclasses import dataclass

import numpy as np

from msabert.patent.record import SECTIONS
from msabert.settings.embedding import RowType, Stream
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.records import Record
from msabert.storage.base.shards import Manifest, ShardStore, Spec
from msabert.storage.embeddings.tokens import EncoderRef, TokenSpec

GROUP = 64


class Chunking(Record):
    """The constants that cut tokens into chunks. The defaults are those of sets that record none."""

    overlap: int = 50
    section_tokens: tuple[tuple[str, ...], ...] = (
        ("[title]", "[abstract]"),
        ("[abstract]",),
        ("[claims]", "[claim]"),
        ("[description]", "[invention]"),
    )
    """For each section, the tokens that may mark it; the first that the vocabulary has is used."""
    cls: bool = True
    """Whether each chunk has a [CLS] row. A token table has none."""


class EmbeddingSpec(Spec):
    encoder: EncoderRef
    max_tokens: int
    window: int
    dtype: RowType
    stream: Stream
    width: int
    chunking: Chunking = Chunking()
    layer: int = -1
    """The last is always -1. Any other counts from 0, the encoder's input."""

    @property
    def tokens(self) -> TokenSpec:
        return TokenSpec(encoder=self.encoder, max_tokens=self.max_tokens)

    @property
    def is_table(self) -> bool:
        return not self.chunking.cls

    @property
    def parts(self) -> tuple[str, ...]:
        return SECTIONS if self.stream == "sections" else (self.stream,)

    @property
    def key(self) -> str:
        shown = f"t{self.max_tokens}-w{self.window}-{self.dtype}-{self.stream}"
        shown += f"-layer{self.layer}" if self.layer != -1 else ""
        changed = filter(None, [self.chunking.model_dump(exclude_defaults=True)])
        identity = fingerprint(self.encoder.revision, shown, self.format_version, *changed)
        return f"{self.encoder.slug}-{shown}-{identity[:10]}"


@dataclass(frozen=True)
class DocumentRows:
    """One patent's embeddings: a float16 array per part, empty for a missing section."""

    parts: tuple[np.ndarray, ...]  # (rows, width)
    cls: tuple[np.ndarray, ...]  # (chunks, width)


NO_ROWS = DocumentRows((), ())
"""For a model that reads no embeddings."""


class EmbeddingShard(Manifest):
    rows: int
    chunks: int
    size: int
    files: dict[str, str]
    """The checksum of every file of the shard's Zarr group."""

    @property
    def checksums(self) -> dict[str, str]:
        return {f"{self.name}.zarr/{file}": sha256 for file, sha256 in self.files.items()}


class EmbeddingStore(ShardStore[EmbeddingSpec, EmbeddingShard]):
    PLACE = "embeddings"
    FILES = r"zarr/((rows|scales|cls|(cls_)?offsets)/(c/\d+/0|zarr\.json)|zarr\.json)"
    spec_type, manifest_type = EmbeddingSpec, EmbeddingShard


def scale_count(width: int) -> int:
    return width // math.gcd(width, GROUP)


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return int8 values (rows, width) and float16 scales (rows, groups)."""
    count, width = rows.shape
    groups = scale_count(width)
    values = rows.astype(np.float32).reshape(count, groups, width // groups)
    scales = np.maximum(np.abs(values).max(axis=2) / 127, 1e-4).astype(np.float16)
    values /= scales[:, :, None]
    return np.rint(values).clip(-127, 127).astype(np.int8).reshape(count, width), scales


def restore(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    spread = np.repeat(scales.astype(np.float32), values.shape[1] // scales.shape[1], axis=1)
    return (values * spread).astype(np.float16)
