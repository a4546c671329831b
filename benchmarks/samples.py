"""Inputs that several benchmarks share."""

import itertools
import random
import string
from collections.abc import Sequence
from pathlib import Path

from msabert.pipeline.documents.read import expand, read_documents
from msabert.storage.catalogue import add_sources
from msabert.storage.dataset import Dataset
from msabert.storage.patents import Patent, write_source

WORDS = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=3)]
MEAN_TOKENS = (12, 130, 1300, 14000)
"""About the lengths of a US patent's title, abstract, claims and description."""


def patents(files: Sequence[str], count: int) -> list[Patent]:
    """The first patents of `files`; with no files, synthetic ones of realistic lengths."""
    if files:
        documents = (d for path in expand(files) for d in read_documents(path) if isinstance(d, Patent))
        return list(itertools.islice(documents, count))
    draw = random.Random(0)

    def text(mean: int) -> str:
        return " ".join(draw.choices(WORDS, k=min(4200, 1 + int(draw.gammavariate(3, mean / 3)))))

    return [Patent(f"synthetic-{n}", None, None, *map(text, MEAN_TOKENS)) for n in range(count)]


def stored(folder: Path, documents: Sequence[Patent]) -> Dataset:
    dataset = Dataset.at(folder)
    add_sources(dataset, [write_source(dataset, "benchmark", "benchmark", documents).key])
    return dataset


def random_bert_base(folder: Path) -> str:
    """bert-base's shape with random weights. Speed does not depend on them, and nothing is fetched."""
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    BertModel(BertConfig()).save_pretrained(folder)
    return str(folder)
