"""Text to token ids, and which shards of a data set still need it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from tokenizers import Tokenizer

from msabert.notices import advance
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.conventions import load_tokenizer, refuse_causal
from msabert.pipeline.encoders.encoder_files import table_folder
from msabert.pipeline.encoders.token_table import table_tokenizer, table_vocabulary
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.embeddings.tokens import EncoderRef, Sequences, TokenSpec, TokenStore
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import Catalogue

T = TypeVar("T")
CHARACTERS_PER_TOKEN = 6
BATCH_CHARACTERS = 2_000_000
SHARDS_AT_ONCE = 3
"""So that reading, tokenizing and writing overlap."""


@dataclass(frozen=True)
class TokenJob:
    """Rows of one patent shard that become one token shard."""

    name: str
    shard: str
    rows: list[int]


@cache
def plain_tokenizer(ref: EncoderRef) -> Tokenizer:
    """Without padding or truncation. A transformer's reads a typed `[SEP]` as the text that it is."""
    if table_folder(ref):
        return Tokenizer.from_str(table_vocabulary(ref))
    tokenizer = Tokenizer.from_str(load_tokenizer(ref).backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


def tokenize(spec: TokenSpec, texts: Sequence[str], reach: int = 0) -> Sequences:
    """Each text's first `max_tokens` ids. Only as much text is tokenized as the cap can use."""
    if not (cap := spec.max_tokens):
        return _encode(spec.encoder, texts)
    reach = reach or cap * CHARACTERS_PER_TOKEN
    sizes, heads = np.fromiter(map(len, texts), np.int64, len(texts)), np.array(texts, object)
    long = np.flatnonzero(sizes > reach)
    heads[long] = [_head(text, reach) for text in heads[long]]
    tokens, order = _encode(spec.encoder, heads.tolist()), np.arange(len(texts))
    if len(again := long[tokens.lengths[long] <= cap]):
        tokens = Sequences.join([tokens, tokenize(spec, [texts[i] for i in again], 2 * reach)])
        order[again] = len(texts) + np.arange(len(again))
    return tokens.take(order, cap)


def token_starts(ref: EncoderRef, text: str) -> list[int]:
    """The character at which each of the text's tokens starts."""
    dropped = table_tokenizer(ref).unk_token_id if table_folder(ref) else None
    encoding = plain_tokenizer(ref).encode(text, add_special_tokens=False)
    return [
        start for id, (start, _) in zip(encoding.ids, encoding.offsets, strict=True) if id != dropped
    ]


def plan_tokens(catalogue: Catalogue, spec: TokenSpec, force: bool = False) -> list[TokenJob]:
    """A text that several patents share is tokenized for the one that is stored first.

    With `force` all are, into shards whose names are new.
    """
    texts = catalogue.text_hashes
    places = TokenStore(catalogue.dataset, spec).locate(texts)
    wanted, salt = (
        np.flatnonzero(places.missing | force),
        ([fingerprint(places.names)] if force else []),
    )
    wanted = wanted[catalogue.stored_order(wanted)]
    firsts = wanted[np.unique(texts[wanted], return_index=True)[1]]
    return [
        TokenJob(fingerprint(texts[some], *salt), shard, catalogue.rows[some].tolist())
        for shard, some in catalogue.by_shard(firsts)
    ]


def tokenize_shards(dataset: Dataset, spec: TokenSpec, jobs: Sequence[TokenJob]) -> None:
    store = TokenStore(dataset, spec)
    if not jobs:
        return
    if not store.folder.exists():
        refuse_causal(spec.encoder)
    _encode(spec.encoder, [""])  # Two threads must not import transformers at once.

    def work(job: TokenJob) -> int:
        if not store.has(job.name):
            table = patents.read_shard(dataset, job.shard, ["id", *SECTIONS])
            table = table if len(job.rows) == len(table) else table.take(job.rows)
            texts = np.column_stack([table[section].to_numpy() for section in SECTIONS])
            hashes = np.array(patents.read_manifest(dataset, job.shard).text_hashes)[job.rows]
            tokens = tokenize(spec, texts.ravel().tolist())
            store.write(job.name, table["id"].to_pylist(), hashes.tolist(), tokens)
        return len(job.rows)

    on_threads(work, jobs)


def on_threads(work: Callable[[T], int], shards: Sequence[T]) -> None:
    """Work on a few shards at once. `work` returns the progress that it has made."""
    pool = ThreadPoolExecutor(SHARDS_AT_ONCE)
    try:
        for count in pool.map(work, shards):
            advance(count)
    finally:
        pool.shutdown(cancel_futures=True)


def _head(text: str, reach: int) -> str:
    """At least `reach` characters, ending before a space so that no word is cut."""
    end = text.find(" ", reach)
    return text if end < 0 else text[:end]


def _encode(ref: EncoderRef, texts: Sequence[str]) -> Sequences:
    if table_folder(ref):
        return Sequences(*table_tokenizer(ref).tokenize(texts))
    tokenizer, ids = plain_tokenizer(ref), []
    start = size = 0
    for end, text in enumerate(texts, 1):  # In batches, as an encoding takes a hundred bytes a token.
        size += len(text)
        if size >= BATCH_CHARACTERS or end == len(texts):
            encodings = tokenizer.encode_batch_fast(texts[start:end], add_special_tokens=False)
            ids += [np.array(encoding.ids, np.int32) for encoding in encodings]
            start, size = end, 0
    return Sequences.of(ids)
