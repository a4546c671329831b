"""`tokens/<key>/`: the token ids of each distinct text, a Parquet file and a manifest per shard."""

import re

import numpy as np
import pyarrow as pa
from pydantic import ValidationInfo, field_validator

from msabert.storage.base.folder import fingerprint
from msabert.storage.base.records import Record, nearby
from msabert.storage.base.shards import Manifest, ShardStore, Spec
from msabert.storage.embeddings.sequences import Sequences
from msabert.storage.patents.patents import SECTIONS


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
