"""Contrastive training: texts of one patent, or of related patents, are pulled together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from msabert.notices import MsabertError
from msabert.patent.numbers import patent_id
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.adapting.tuning import run_steps
from msabert.pipeline.sources.tables.columns import find, listing
from msabert.pipeline.sources.tables.table_reader import open_table
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.adapted_encoders import Workspace

CHARACTERS_PER_TOKEN = 8
OWN_SHARE = 0.5
"""How often a partner is another section of the same patent, where there is a choice."""
_CITING = ("citing", "citing id", "query", "patent id", "id")
_CITED = ("cited", "cited id", "citation patent id")

TEMPERATURE = 0.05
RATE_TIMES_WIDTH = 0.04
PIECE = {"cpu": 16, "cuda": 256}
"""Texts of like length go through the encoder together, this many at a time."""


@dataclass(frozen=True)
class Example:
    id: str
    front: str
    """The title and the abstract."""
    others: tuple[str, ...]
    """The starts of the claims and of the description."""
    codes: tuple[str, ...]

    @property
    def groups(self) -> list[str]:
        return [code.partition("/")[0] for code in self.codes if len(code) > 4]


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    """The anchors, then their partners in the same order."""
    owners: list[Example]


def read_examples(catalogue: Catalogue, ids: Iterable[str], tokens: int) -> list[Example]:
    examples, size = [], tokens * CHARACTERS_PER_TOKEN
    for table in catalogue.tables(["id", "cpc", *SECTIONS], ids):
        for row in table.to_pylist():
            title, abstract, *rest = ((row[name] or "")[:size] for name in SECTIONS)
            texts = [f"{title}. {abstract}".strip(". "), *rest] if any(rest) else [abstract, title]
            front, *others = [text for text in texts if text] or [""]
            codes = tuple(code for code in row["cpc"] or () if code[0] != "Y")
            examples.append(Example(row["id"], front, tuple(others), codes))
    return sorted(examples, key=lambda example: example.id)


def read_citations(path: str, ids: set[str]) -> list[tuple[str, str]]:
    """The citations between these patents."""
    found, columns = set(), ("", "")
    with open_table(path) as table:
        for row in table.rows():
            if not columns[0]:
                columns = _column(path, row.cells, _CITING), _column(path, row.cells, _CITED)
            typed = ((row.cells.get(column) or "").strip() for column in columns)
            citing, cited = (text if text in ids else patent_id(text) or "" for text in typed)
            if citing != cited and {citing, cited} <= ids:
                found.add((citing, cited))
    if not found:
        raise MsabertError(f"{path} has no citation between two training patents. Leave it out.")
    return sorted(found)


class Pairs:
    def __init__(self, examples: Sequence[Example], citations: Sequence[tuple[str, str]]) -> None:
        by_id = {example.id: example for example in examples}
        self._cited: dict[str, list[Example]] = defaultdict(list)
        self._by_group: dict[str, list[Example]] = defaultdict(list)
        for citing, cited in citations:
            self._cited[citing].append(by_id[cited])
            self._cited[cited].append(by_id[citing])
        for example in examples:
            for group in dict.fromkeys(example.groups):
                self._by_group[group].append(example)
        self.anchors = [example for example in examples if example.others or self._related(example)]

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        """Epoch after epoch. Every batch is full."""
        size = min(size, len(self.anchors))
        for epoch in count():
            rng = np.random.default_rng([seed, 0, epoch])
            order = [self.anchors[n] for n in rng.permutation(len(self.anchors))]
            for start in range(0, len(order) - size + 1, size):
                anchors = order[start : start + size]
                texts, owners = zip(*(self._partner(anchor, rng) for anchor in anchors), strict=True)
                yield Batch([*(anchor.front for anchor in anchors), *texts], [*anchors, *owners])

    def _related(self, example: Example) -> list[Example]:
        """Its citations, or else all patents of its first CPC group that has another."""
        groups = (self._by_group[group] for group in example.groups)
        return self._cited.get(example.id) or next((found for found in groups if len(found) > 1), [])

    def _partner(self, anchor: Example, rng: np.random.Generator) -> tuple[str, Example]:
        related = self._related(anchor)
        if anchor.others and (not related or rng.random() < OWN_SHARE):
            return anchor.others[rng.integers(len(anchor.others))], anchor
        at = int(rng.integers(len(related)))
        other = related[at - (related[at] is anchor)]
        texts = (other.front, *other.others)
        return texts[rng.integers(len(texts))], other


def _column(path: str, names: Iterable[str], wanted: Sequence[str]) -> str:
    if found := next(filter(None, (find(choice, names) for choice in wanted)), None):
        return found
    raise MsabertError(f"{path} needs the columns citing and cited. It has {listing(names)}.")


@dataclass(frozen=True)
class SentenceModel:
    network: Any
    tokenizer: Any
    tokens: int

    def vectors(self, texts: Sequence[str]) -> torch.Tensor:
        """The mean of each text's token vectors, at unit length."""
        ids = self.tokenizer(
            list(texts), truncation=True, max_length=self.tokens, split_special_tokens=True
        )["input_ids"]
        order, size = np.argsort(list(map(len, ids)), kind="stable"), PIECE[self.network.device.type]
        sums = []
        for start in range(0, len(order), size):
            piece = {"input_ids": [ids[n] for n in order[start : start + size]]}
            padded = self.tokenizer.pad(piece, return_tensors="pt").to(self.network.device)
            sums.append(
                (self.network(**padded)[0].float() * padded["attention_mask"][..., None]).sum(1)
            )
        return functional.normalize(torch.cat(sums)[np.argsort(order)])


def train(model: SentenceModel, pairs: Pairs, settings: AdaptSettings, workspace: Workspace) -> int:
    """Train the network in place. Returns the steps."""
    network = model.network
    # A step sees few words, so their vectors stay as they are.
    network.get_input_embeddings().requires_grad_(False)
    steps = min(settings.steps, settings.epochs * max(1, len(pairs.anchors) // settings.batch_size))

    def loss_of(batch: Batch, _: np.random.Generator) -> torch.Tensor:
        vectors = model.vectors(batch.texts)
        with torch.autocast(network.device.type, enabled=False):
            logits = (vectors @ vectors.T / TEMPERATURE).fill_diagonal_(-1e4)
        return functional.cross_entropy(logits, torch.from_numpy(targets(batch)).to(logits))

    peak = settings.learning_rate or RATE_TIMES_WIDTH / network.config.hidden_size
    order = pairs.batches(settings.batch_size, settings.seed)
    run_steps(network, order, loss_of, steps, peak, settings, workspace)
    return steps


def targets(batch: Batch) -> np.ndarray:
    """For each text, a distribution over the others: its partner, and those that share its codes.

    Without the codes, two patents of one group that meet in a batch would be pushed apart.
    """
    levels = [
        {level for c in owner.codes for level in (c[:4], c.partition("/")[0])} for owner in batch.owners
    ]
    shared = np.array([[len(a & b) / max(1, len(a | b)) for b in levels] for a in levels])
    ids = np.array([owner.id for owner in batch.owners])
    partners = np.roll(np.eye(len(ids)), len(ids) // 2, axis=1)
    weights = np.maximum.reduce([partners, ids[:, None] == ids, shared])
    np.fill_diagonal(weights, 0)
    return weights / weights.sum(1, keepdims=True)


@torch.inference_mode()
def measure(model: SentenceModel, examples: Sequence[Example]) -> dict[str, float]:
    """Two shares of these patents, each where it can be found.

    `own_section`: their last section is nearer to their own title and abstract than to any other's.
    `same_subclass`: the nearest other patent has their CPC subclass.
    """
    fronts, figures = model.vectors([example.front for example in examples]).cpu(), {}
    if whole := [n for n, example in enumerate(examples) if example.others]:
        others = model.vectors([examples[n].others[-1] for n in whole]).cpu()
        figures["own_section"] = float(np.mean((others @ fronts.T).argmax(1).numpy() == whole))
    if len(coded := [n for n, example in enumerate(examples) if example.codes]) > 1:
        subclasses = np.array([examples[n].codes[0][:4] for n in coded])
        nearest = (fronts[coded] @ fronts[coded].T).fill_diagonal_(-2).argmax(1).numpy()
        figures["same_subclass"] = float(np.mean(subclasses[nearest] == subclasses))
    return figures
