"""Masked-language training, as BERT had it, and a loss that compares two vocabularies.

A word's later pieces are easy to guess from its first, so loss over all tokens favours the
vocabulary that splits more. Here both encoders fill the same masks in the same text, on words that
each holds as one token.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from msabert.pipeline.encoders.adapting.corpus import Text
from msabert.pipeline.encoders.adapting.tuning import run_steps
from msabert.pipeline.encoders.transformer.masked import Masked, MaskedModel
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.runs.adapted_encoders import Workspace

MASK_RATE = 0.15
MOST_MASKS = 45
RATE_TIMES_WIDTH = 0.064
SORTED_BATCHES = 32


def choose_masks(places: Sequence[int], rng: np.random.Generator) -> list[int]:
    size = min(MOST_MASKS, max(1, round(MASK_RATE * len(places))), len(places))
    return sorted(places[n] for n in rng.choice(len(places), size, replace=False))


def corrupt(
    model: MaskedModel, passage: Text, tokens: int, rng: np.random.Generator
) -> tuple[Masked, list[int]]:
    """BERT's rule: of the chosen tokens 80% are masked, 10% replaced and 10% kept. Also the truth."""
    prefix = model.prefixes[passage.section]
    ids = prefix + model.encode(passage.text)[: tokens - len(prefix) - len(model.suffix)]
    positions = choose_masks(range(len(prefix), len(ids)), rng)
    truth = [ids[at] for at in positions]
    for at, draw in zip(positions, rng.random(len(positions)), strict=True):
        if draw < 0.8:
            ids[at] = model.tokenizer.mask_token_id
        elif draw < 0.9:
            ids[at] = int(rng.integers(model.network.get_input_embeddings().num_embeddings))
    return Masked(ids + model.suffix, positions), truth


def batches(passages: Sequence[Text], size: int, seed: int) -> Iterator[list[Text]]:
    """Epoch after epoch in random order, with passages of like length together to save padding."""
    for epoch in count():
        rng = np.random.default_rng([seed, 0, epoch])
        order = rng.permutation(len(passages))
        for start in range(0, len(order), size * SORTED_BATCHES):
            drawn = (passages[n] for n in order[start : start + size * SORTED_BATCHES])
            pool = sorted(drawn, key=lambda passage: len(passage.text))
            for at in rng.permutation(range(0, len(pool), size)):
                yield pool[at : at + size]


def train(
    model: MaskedModel, passages: Sequence[Text], settings: AdaptSettings, workspace: Workspace
) -> int:
    """Train the network in place, from the workspace's checkpoint if any. Returns the steps."""
    network = model.network
    steps = min(settings.steps, settings.epochs * math.ceil(len(passages) / settings.batch_size))
    tokens = min(settings.sequence_tokens, model.max_length)
    # A fixed divisor keeps a batch of titles from weighing as much as one of full sequences.
    full = settings.batch_size * min(MOST_MASKS, MASK_RATE * tokens)

    def loss_of(batch: list[Text], rng: np.random.Generator) -> torch.Tensor:
        items, truths = zip(*(corrupt(model, passage, tokens, rng) for passage in batch), strict=True)
        truth = torch.tensor(
            [i for ids in truths for i in ids], dtype=torch.long, device=network.device
        )
        return cross_entropy(model.logits(items).float(), truth, reduction="sum") / full

    peak = settings.learning_rate or RATE_TIMES_WIDTH / network.config.hidden_size
    order = batches(passages, settings.batch_size, settings.seed)
    run_steps(network, order, loss_of, steps, peak, settings, workspace)
    return steps


@dataclass(frozen=True)
class Question:
    masked: Masked
    truth: list[int]


def paired_questions(
    base: MaskedModel, extended: MaskedModel, passages: Sequence[Text], tokens: int
) -> tuple[list[Question], list[Question]]:
    """The same questions as each of the two reads them. Only their tokenizers are used."""
    models = (base, extended)
    asked: tuple[list[Question], list[Question]] = ([], [])
    for number, passage in enumerate(passages):
        readings = [_words(model, passage.text) for model in models]
        room = extended.room(passage.section) - max(0, extended.max_length - tokens)
        fitting = min(bisect_right(list(accumulate(map(len, words))), room) for words in readings)
        old, new = (words[:fitting] for words in readings)
        whole = [
            n for n, ids in enumerate(old) if ids == new[n] and len(ids) == 1 and ids[0] in base.words
        ]
        if chosen := choose_masks(whole, np.random.default_rng(number)):
            for model, words, questions in zip(models, (old, new), asked, strict=True):
                questions.append(_question(model, passage.section, words, chosen))
    return asked


def masked_loss(model: MaskedModel, asked: Sequence[Question]) -> float:
    ordered = sorted(asked, key=lambda question: len(question.masked.ids))
    answers = model.predict([question.masked for question in ordered])
    return fmean(
        -float(scores[row, token])
        for question, scores in zip(ordered, answers, strict=True)
        for row, token in enumerate(question.truth)
    )


def _words(model: MaskedModel, text: str) -> list[list[int]]:
    """The token ids of each word or punctuation mark."""
    encoding = model.tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
    words = defaultdict(list)
    for word, token in zip(encoding.word_ids(), encoding["input_ids"], strict=True):
        words[word].append(token)
    return list(words.values())


def _question(model: MaskedModel, section: str, words: list[list[int]], chosen: list[int]) -> Question:
    ids, positions = list(model.prefixes[section]), []
    for number, pieces in enumerate(words):
        if number in chosen:
            positions.append(len(ids))
        ids += [model.tokenizer.mask_token_id] if number in chosen else pieces
    return Question(Masked(ids + model.suffix, positions), [words[number][0] for number in chosen])
