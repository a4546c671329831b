"""Contrastive training: texts of one patent, or of related patents, are pulled together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from msabert.pipeline.lexicon.adaptation.pairs import Batch, Example, Pairs
from msabert.pipeline.lexicon.adaptation.tuning import run_steps
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.runs.adapted_encoders import Workspace

TEMPERATURE = 0.05
RATE_TIMES_WIDTH = 0.04
PIECE = {"cpu": 16, "cuda": 256}
"""Texts of like length go through the encoder together, this many at a time."""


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
