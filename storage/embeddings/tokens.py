"""`tokens/<key>/`: the token ids of each distinct text, a Parquet file and a manifest per shard."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pydantic import ValidationInfo, field_validator

from msabert.patent.record import SECTIONS
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.records import Record, nearby
from msabert.storage.base.shards import Manifest, ShardStore, Spec


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence `i` is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "Sequences":
        return cls(np.concatenate([np.empty(0, np.int32), *arrays]), offsets_of(list(map(len, arrays))))

    @classmethod
    def gather(cls, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> "Sequences":
        """The runs of `ids` with these starts and lengths."""
        offsets = offsets_of(lengths)
        places = np.repeat(starts - offsets[:-1], lengths)
        places += np.arange(len(places))
        return cls(ids.take(places), offsets)

    @classmethod
    def join(cls, pieces: Sequence["Sequences"]) -> "Sequences":
        lengths = np.concatenate([piece.lengths for piece in pieces])
        return cls(np.concatenate([piece.ids for piece in pieces]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> np.ndarray:
        return self.ids[self.offsets[number] : self.offsets[number + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, chosen: np.ndarray | slice, most: int | None = None) -> "Sequences":
        """The chosen sequences, each cut to its first `most` ids."""
        return self.gather(self.ids, self.offsets[:-1][chosen], self.lengths[chosen].clip(0, most))

    def between(self, start: int, stop: int) -> "Sequences":
        """Neighbouring sequences, without a copy."""
        offsets = self.offsets[start : stop + 1]
        return Sequences(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


def places_within(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its place in that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - offsets_of(counts)[groups]


class EncoderRef(Record):
    name: str
    """A name on the Hugging Face Hub, or an absolute folder."""
    revision: str
    """The Hub's commit, or a hash of the folder's files."""

    @field_validator("name")
    @classmethod
    def _where_it_lies(cls, name: str, info: ValidationInfo) -> str:
        """The revision is checked on loading, so another folder of that name cannot pass for it."""
        return nearby(name, info.context) if info.context else name

    @property
    def slug(self) -> str:
        return re.sub(r"[^\w.-]+", "-", self.name.rpartition("/")[2])


class TokenSpec(Spec):
    encoder: EncoderRef
    max_tokens: int

    @property
    def key(self) -> str:
        identity = fingerprint(self.encoder.revision, self.max_tokens, self.format_version)
        return f"{self.encoder.slug}-t{self.max_tokens}-{identity[:10]}"


class TokenShard(Manifest):
    """The lists run parallel to the shard's rows; `ids` names one holder of each text."""

    sha256: str
    ids: list[str]
    lengths: list[list[int]]

    @property
    def checksums(self) -> dict[str, str]:
        return {f"{self.name}.parquet": self.sha256}


class TokenStore(ShardStore[TokenSpec, TokenShard]):
    PLACE, FILES = "tokens", "parquet"
    spec_type, manifest_type = TokenSpec, TokenShard

    def write(self, name: str, ids: list[str], texts: list[str], tokens: Sequences) -> None:
        """`tokens` has each document's four sections in turn, without special tokens."""
        sections = (tokens.take(slice(i, None, len(SECTIONS))) for i in range(len(SECTIONS)))
        lists = (pa.ListArray.from_arrays(s.offsets.astype(np.int32), s.ids) for s in sections)
        table = pa.table([ids, texts, *lists], ["id", "text", *SECTIONS])
        manifest = TokenShard(
            name=name,
            sha256=self.folder.write_table(f"{name}.parquet", table),
            ids=ids,
            texts=texts,
            lengths=tokens.lengths.reshape(-1, len(SECTIONS)).tolist(),
        )
        self.finish(manifest)

    def read(self, shard: TokenShard) -> Sequences:
        table = self.folder.read_table(f"{shard.name}.parquet", list(SECTIONS), shard.sha256)
        lists = [column.combine_chunks() for column in table.columns]
        by_section = Sequences.join(
            [Sequences(c.values.to_numpy(), c.offsets.to_numpy()) for c in lists]
        )
        return by_section.take(np.arange(len(by_section)).reshape(len(SECTIONS), -1).T.ravel())
