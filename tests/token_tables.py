"""A small encoder with random weights, and a token table distilled from it."""

import string
import tempfile
from functools import cache
from pathlib import Path

import torch
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.settings.lexicon import AdaptSettings
from tests.datasets import WORDS
from tests.runs import TOPICS, planted_dataset

_home = tempfile.TemporaryDirectory(prefix="msabert-tables-")


@cache
def small_teacher():
    folder, letters = Path(_home.name) / "teacher", string.ascii_lowercase + string.digits + ".,:;"
    words = [*WORDS, *" ".join(TOPICS.values()).split(), "novel", "ordinary", "query", "passage"]
    pieces = [*words, *letters, *(f"##{letter}" for letter in letters)]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    network = BertForMaskedLM(
        BertConfig(vocab_size=len(tokens), num_hidden_layers=1, initializer_range=0.2, **shape)
    )
    network.cls.predictions.transform.dense.bias.data.normal_(std=0.02)
    network.save_pretrained(folder)
    return str(folder)


def distilling(out=None, **changes):
    values = {"encoder": small_teacher(), "objective": "distil", "width": 16, "batch_size": 32}
    return AdaptSettings(out=out and str(out), **values | changes)


@cache
def small_table():
    folder = Path(_home.name)
    return str(adapt(planted_dataset(folder / "data"), distilling(folder / "table")).folder)
