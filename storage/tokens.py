"""`tokens/<key>/`: the token ids of each distinct text, a Parquet file and a manifest per shard."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from msabert.storage.dataset import Dataset
from msabert.storage.folder import FORMAT_VERSION, Folder, Record, Stored, fingerprint
from msabert.storage.patents import SECTIONS

SPEC = "_spec.json"
Tokens = Sequence[np.ndarray]
"""One document's ids, an array per section, without special tokens."""


class EncoderRef(Record):
    name: str
    """A name on the Hugging Face Hub, or an absolute folder."""
    revision: str
    """The Hub's commit, or a hash of the folder's files."""

    @property
    def slug(self) -> str:
        return re.sub(r"[^\w.-]+", "-", self.name.rpartition("/")[2])


class TokenSpec(Stored):
    encoder: EncoderRef
    max_tokens: int

    @property
    def key(self) -> str:
        identity = fingerprint(self.encoder.revision, self.max_tokens, FORMAT_VERSION)
        return f"{self.encoder.slug}-t{self.max_tokens}-{identity[:10]}"


class TokenShard(Stored):
    """A shard's manifest. The lists run parallel to its rows; `ids` names one holder of each text."""

    name: str
    sha256: str
    ids: list[str]
    texts: list[str]
    lengths: list[list[int]]


def manifest_names(folder: Folder) -> list[str]:
    return [name for name in folder.names(".json") if name != SPEC]


def stored_specs(dataset: Dataset) -> list[TokenSpec]:
    folders = (dataset.tokens / key for key in dataset.tokens.names())
    return [folder.read_record(SPEC, TokenSpec) for folder in folders if folder.exists(SPEC)]


class TokenStore:
    def __init__(self, dataset: Dataset, spec: TokenSpec) -> None:
        self.folder = dataset.tokens / spec.key
        self.spec = spec

    def shards(self) -> list[TokenShard]:
        return [self.folder.read_record(name, TokenShard) for name in manifest_names(self.folder)]

    def has(self, name: str) -> bool:
        return self.folder.exists(f"{name}.json")

    def manifest(self, name: str) -> TokenShard:
        return self.folder.read_record(f"{name}.json", TokenShard)

    def write(self, name: str, ids: list[str], texts: list[str], tokens: Sequence[Tokens]) -> None:
        if not self.folder.exists(SPEC):
            self.folder.write_record(SPEC, self.spec)
        columns = {
            section: pa.array([document[i] for document in tokens], pa.list_(pa.int32()))
            for i, section in enumerate(SECTIONS)
        }
        table = pa.table({"id": ids, "text": texts, **columns})
        manifest = TokenShard(
            name=name,
            sha256=self.folder.write_table(f"{name}.parquet", table),
            ids=ids,
            texts=texts,
            lengths=[[len(section) for section in document] for document in tokens],
        )
        self.folder.write_record(f"{name}.json", manifest, indent=None)

    def read(self, shard: TokenShard) -> list[Tokens]:
        table = self.folder.read_table(f"{shard.name}.parquet", list(SECTIONS), shard.sha256)
        lists = [column.combine_chunks() for column in table.columns]
        sections = [np.split(c.values.to_numpy(), c.offsets.to_numpy()[1:-1]) for c in lists]
        return list(zip(*sections, strict=True))
