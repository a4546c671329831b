"""Text to token ids, and which shards of a data set still need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from tokenizers import Tokenizer

from msabert.notices import advance
from msabert.pipeline.text.encoder_files import load_tokenizer
from msabert.storage import patents
from msabert.storage.catalogue import Catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.folder import fingerprint
from msabert.storage.patents import SECTIONS, Sections
from msabert.storage.tokens import EncoderRef, Tokens, TokenSpec, TokenStore

CHARACTERS_PER_TOKEN = 6
BATCH_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class TokenJob:
    """Rows of one patent shard that become one token shard."""

    name: str
    shard: str
    rows: list[int]


@cache
def plain_tokenizer(ref: EncoderRef) -> Tokenizer:
    """Without padding or truncation, and reading a typed `[SEP]` as the text that it is."""
    tokenizer = Tokenizer.from_str(load_tokenizer(ref).backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


def tokenize(spec: TokenSpec, documents: Sequence[Sections]) -> list[Tokens]:
    """Each section's first `max_tokens` ids. Only as much text is tokenized as the cap can use."""
    tokenizer, cap = plain_tokenizer(spec.encoder), spec.max_tokens or None
    texts = [text for document in documents for text in document]
    found: dict[int, np.ndarray] = {}
    reach = spec.max_tokens * CHARACTERS_PER_TOKEN
    while waiting := [i for i in range(len(texts)) if i not in found]:
        heads = [_head(texts[i], reach) if cap else texts[i] for i in waiting]
        for i, head, ids in zip(waiting, heads, _encode(tokenizer, heads), strict=True):
            if len(head) == len(texts[i]) or len(ids) > spec.max_tokens:
                found[i] = ids[:cap]
        reach *= 2
    width = len(SECTIONS)
    return [[found[start + i] for i in range(width)] for start in range(0, len(texts), width)]


def plan_tokens(catalogue: Catalogue, spec: TokenSpec) -> list[TokenJob]:
    """A text that several patents share is tokenized for the one that is stored first."""
    texts = catalogue.text_hashes
    wanted = np.flatnonzero(TokenStore(catalogue.dataset, spec).locate(texts).missing)
    wanted = wanted[catalogue.stored_order(wanted)]
    firsts = wanted[np.unique(texts[wanted], return_index=True)[1]]
    return [
        TokenJob(fingerprint(texts[some]), shard, catalogue.rows[some].tolist())
        for shard, some in catalogue.by_shard(firsts)
    ]


def tokenize_shards(dataset: Dataset, spec: TokenSpec, jobs: Sequence[TokenJob]) -> None:
    store = TokenStore(dataset, spec)
    for job in jobs:
        if not store.has(job.name):
            table = patents.read_shard(dataset, job.shard, ["id", *SECTIONS]).take(job.rows)
            documents = list(zip(*(table[section].to_pylist() for section in SECTIONS), strict=True))
            texts = [patents.text_hash(document) for document in documents]
            store.write(job.name, table["id"].to_pylist(), texts, tokenize(spec, documents))
        advance(len(job.rows))


def _head(text: str, reach: int) -> str:
    """At least `reach` characters, ending before a space so that no word is cut."""
    end = text.find(" ", reach)
    return text if end < 0 else text[:end]


def _encode(tokenizer: Tokenizer, texts: list[str]) -> list[np.ndarray]:
    """In bounded batches, as an encoding takes about a hundred bytes a token."""
    ids: list[np.ndarray] = []
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= BATCH_CHARACTERS or end == len(texts):
            encodings = tokenizer.encode_batch_fast(texts[start:end], add_special_tokens=False)
            ids += [np.array(encoding.ids, np.int32) for encoding in encodings]
            start, size = end, 0
    return ids
