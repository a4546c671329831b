"""The validity test: does a term's expected synonym rank better in its own field?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.encoders.transformer.masked import MaskedModel
from msabert.pipeline.encoders.words import MaskedPassage, Term
from msabert.pipeline.lexicon.samples import FieldSample

MOST_PIECES = 8


@dataclass(frozen=True)
class WordRanks:
    word: str
    cpc: str | None
    """The code in which the word is expected; None for the term itself."""
    pieces: int
    mean_rank: dict[str, float]


@dataclass(frozen=True)
class Share:
    passed: int
    of: int

    def __str__(self) -> str:
        return f"{self.passed} of {self.of}"


@dataclass(frozen=True)
class Validity:
    term: str
    abstracts: dict[str, int]
    words: list[WordRanks]
    across_codes: dict[str, Share]
    """For each code, its words that rank better there than in the other code."""
    within_code: dict[str, Share]
    """For each code, the pairs of its word and the other's in which its word ranks better there."""


def expected_words(term: Term, typed: Sequence[str]) -> list[list[str]]:
    """Each code's synonyms, from lists typed with commas or semicolons."""
    lists = [
        list(dict.fromkeys(Term.parse(word).text for word in re.split("[,;]", text) if word.strip()))
        for text in typed
    ]
    if not all(lists):
        raise MsabertError(
            "A field needs at least one expected word.",
            Remedy("Give them as in {expect}.", expect="battery,stack"),
        )
    words = [term.text.lower(), *(word.lower() for words in lists for word in words)]
    if twice := sorted({word for word in words if words.count(word) > 1}):
        raise MsabertError(
            f"{', '.join(twice)} cannot tell the codes apart: an expected synonym belongs to one "
            "code, and is not the term itself."
        )
    return lists


def measure_validity(
    model: MaskedModel,
    term: Term,
    samples: Sequence[FieldSample],
    expected: Sequence[Sequence[str]],
    context: int,
) -> Validity:
    codes = [str(sample.field) for sample in samples]
    owners: dict[str, str | None] = {term.text: None}
    owners |= {word: code for code, words in zip(codes, expected, strict=True) for word in words}
    pieces = [model.encode(f" {word}") for word in owners]
    for word, ids in zip(owners, pieces, strict=True):
        if not 0 < len(ids) <= MOST_PIECES or model.tokenizer.unk_token_id in ids:
            raise MsabertError(
                f'The encoder cannot spell "{word}" in {MOST_PIECES} known tokens. Use another word.'
            )
    means = [mean_ranks(model, sample.passages, pieces, context) for sample in samples]
    words = [
        WordRanks(word, owner, len(ids), dict(zip(codes, ranks, strict=True)))
        for (word, owner), ids, *ranks in zip(owners.items(), pieces, *means, strict=True)
    ]
    abstracts = {str(sample.field): len(sample.passages) for sample in samples}
    return Validity(term.text, abstracts, words, *readings(words, codes))


def mean_ranks(
    model: MaskedModel, passages: Sequence[MaskedPassage], words: Sequence[list[int]], context: int
) -> list[float]:
    """Each word's mean rank in the whole vocabulary; 1 is the best.

    A word of several pieces has the rank that its probability would have at one mask.
    """
    spelled = {
        n: _spelled(model, passages, ids, context) for n, ids in enumerate(words) if len(ids) > 1
    }
    ranks = []
    for row, [scores] in enumerate(model.predict([model.mask(p, context) for p in passages])):
        own = [spelled[n][row] if n in spelled else scores[ids[0]] for n, ids in enumerate(words)]
        ranks.append([1 + int((scores > score).sum()) for score in own])
    return [fmean(column) for column in zip(*ranks, strict=True)]


def readings(
    words: Sequence[WordRanks], codes: Sequence[str]
) -> tuple[dict[str, Share], dict[str, Share]]:
    across, within = {}, {}
    for code, other in (codes, reversed(codes)):
        own = [word.mean_rank for word in words if word.cpc == code]
        foreign = [word.mean_rank for word in words if word.cpc == other]
        across[code] = Share(sum(rank[code] < rank[other] for rank in own), len(own))
        wins = [ours[code] < theirs[code] for ours in own for theirs in foreign]
        within[code] = Share(sum(wins), len(wins))
    return across, within


def _spelled(
    model: MaskedModel, passages: Sequence[MaskedPassage], pieces: list[int], context: int
) -> torch.Tensor:
    """A word's log-probability in each passage: a mask for each piece, filled from the left."""
    items = [model.mask(passage, context, len(pieces)) for passage in passages]
    total = torch.zeros(len(items))
    for number, piece in enumerate(pieces):
        total += torch.stack([scores[number, piece] for scores in model.predict(items)])
        for item in items:
            item.ids[item.positions[number]] = piece
    return total
