"""Inputs that several benchmarks share."""

import itertools
import random
import string
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np

from msabert.patent.record import Patent
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source

WORDS = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=3)]
MEAN_TOKENS = (12, 130, 1300, 14000)
"""About the lengths of a US patent's title, abstract, claims and description."""


def patents(files: Sequence[str], count: int) -> list[Patent]:
    """The first patents of `files`; with no files, synthetic ones of realistic lengths."""
    if files:
        from msabert.pipeline.sources.read import expand, read_documents

        documents = (d for path in expand(files) for d in read_documents(path) if isinstance(d, Patent))
        return list(itertools.islice(documents, count))
    draw = random.Random(0)

    def text(mean: int) -> str:
        return " ".join(draw.choices(WORDS, k=min(4200, 1 + int(draw.gammavariate(3, mean / 3)))))

    return [
        Patent(f"synthetic-{n}", None, None, *map(text, MEAN_TOKENS), cpc=(f"{'ABCH'[n % 4]}01B1/00",))
        for n in range(count)
    ]


def stored(folder: Path | str, documents: Sequence[Patent]) -> Dataset:
    dataset = Dataset.at(folder)
    add_sources(dataset, [write_source(dataset, "benchmark", "benchmark", documents).key])
    return dataset


def random_bert(folder: Path, layers: int = 12, width: int = 768) -> str:
    """bert-base's shape with random weights. Speed does not depend on them, and nothing is fetched."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer, logging

    logging.disable_progress_bar()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokens += [f"[unused{n}]" for n in range(BertConfig().vocab_size - len(tokens))]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    shape = {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_attention_heads": -(-width // 64),
    }
    network = BertForMaskedLM(BertConfig(num_hidden_layers=layers, **shape))
    network.cls.predictions.transform.dense.bias.data.normal_(std=0.02)  # Else it counts as untrained.
    network.save_pretrained(folder)
    return str(folder)


def free_encoder(width: int) -> mock._patch:
    """Within this block, `embed` takes its rows from a pool of random numbers, at next to no cost."""
    pool = np.random.default_rng(0).standard_normal((80_000, width), np.float32).astype(np.float16)

    def encode(chunks: Sequence[np.ndarray], window: int) -> tuple[np.ndarray, np.ndarray]:
        counts = sum(-(-len(chunk) // window) for chunk in chunks), len(chunks)
        rows, cls = (pool[:n] if n <= len(pool) else np.resize(pool, (n, width)) for n in counts)
        return rows, cls

    encoder = mock.Mock()
    encoder.encode = encode
    return mock.patch("msabert.pipeline.encoders.shards.load_encoder", return_value=encoder)
