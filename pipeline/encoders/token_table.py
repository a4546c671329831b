"""A token table: its files, as model2vec or sentence-transformers save them, and its look-up."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from model2vec_rs import Tokenizer
from safetensors import SafetensorError
from scipy import sparse

from msabert.pipeline.encoders.encoder_files import MODULES, read_json, table_folder, unloadable
from msabert.storage.embeddings.tokens import EncoderRef, Sequences


def _place(ref: EncoderRef) -> Path:
    folder = table_folder(ref)
    assert folder, "Only a token table has these files."
    return folder


def table_vocabulary(ref: EncoderRef) -> str:
    """Its `tokenizer.json`, without padding or truncation."""
    return json.dumps(read_json(_place(ref) / "tokenizer.json") | {"padding": None, "truncation": None})


@lru_cache(maxsize=4)
def table_tokenizer(ref: EncoderRef) -> Tokenizer:
    """It drops unknown tokens."""
    try:
        return Tokenizer.from_str(table_vocabulary(ref))
    except (ValueError, RuntimeError) as error:
        raise unloadable(ref, error) from None


@lru_cache(maxsize=2)
def table_rows(ref: EncoderRef) -> np.ndarray:
    """(tokens, width) in float32, with model2vec's mapping and weights multiplied out."""
    try:
        tensors = safetensors.numpy.load_file(_place(ref) / "model.safetensors")
        stored = tensors.get("embedding.weight", tensors.get("embeddings"))
        if stored is None or stored.ndim != 2:
            raise ValueError("its weights hold no matrix named embeddings or embedding.weight")
        rows = stored.astype(np.float32)
        if stored.dtype == np.int8:
            rows /= 127  # The file does not keep its scale.
        if "mapping" in tensors:
            rows = rows[tensors["mapping"].astype(np.int64)]
        if "weights" in tensors:
            rows *= tensors["weights"].astype(np.float32)[:, None]
        if len(rows) < (needed := table_tokenizer(ref).vocab_size):
            raise ValueError(f"it has {len(rows):,} rows for {needed:,} tokens")
        if not np.abs(rows).max() <= np.finfo(np.float16).max:
            raise ValueError("its rows hold values that are no numbers, or too large to store")
    except (OSError, ValueError, IndexError, TypeError, SafetensorError) as error:
        raise unloadable(ref, error) from None
    return rows


def save_table(folder: Path, rows: np.ndarray, vocabulary: str) -> None:
    """In model2vec's layout, which sentence-transformers opens too."""
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": rows.shape[1],
        "embedding_dtype": "float32",
        "normalize": True,
    }
    modules = [
        {
            "idx": number,
            "name": str(number),
            "path": path,
            "type": f"sentence_transformers.models.{kind}",
        }
        for number, (path, kind) in enumerate([(".", "StaticEmbedding"), ("1_Normalize", "Normalize")])
    ]
    weights = {"embeddings": np.ascontiguousarray(rows, np.float32)}
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(vocabulary, "utf-8")
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    (folder / MODULES).write_text(json.dumps(modules, indent=2))


def token_counts(texts: Sequences, vocabulary: int) -> sparse.csr_matrix:
    """(texts, vocabulary), with an entry of 1 for each use. It shares the ids of `texts`."""
    ones = np.ones(len(texts.ids), np.float32)
    return sparse.csr_matrix((ones, texts.ids, texts.offsets), (len(texts), vocabulary))


def damped_counts(texts: Sequences, vocabulary: int) -> sparse.csr_matrix:
    """The square root of each token's count, so that one repeated word does not drown the others."""
    counts = token_counts(texts, vocabulary).copy()
    counts.sum_duplicates()
    return counts.sqrt()
