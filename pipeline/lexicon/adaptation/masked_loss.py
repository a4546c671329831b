"""Masked loss that can be compared between two vocabularies.

A word's later pieces are easy to guess from its first, so loss over all tokens favours the
vocabulary that splits more. Here both encoders fill the same masks in the same text, on words that
each holds as one token.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

import numpy as np

from msabert.pipeline.lexicon.adaptation.corpus import Text
from msabert.pipeline.lexicon.adaptation.pretraining import choose_masks
from msabert.pipeline.lexicon.masked import Masked, MaskedModel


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
