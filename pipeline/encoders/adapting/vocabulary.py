"""Extending a vocabulary with a corpus's words and with section tokens."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from tokenizers.models import WordPiece

from msabert.pipeline.encoders.adapting.corpus import TrainingText
from msabert.pipeline.encoders.conventions import SECTION_TOKENS
from msabert.pipeline.encoders.transformer.masked import MaskedModel

NEW_SECTION_TOKENS = {
    "title": "[title]",
    "abstract": "[abstract]",
    "claims": "[claim]",
    "description": "[description]",
}
LONGEST_WORD = 40


def is_wordpiece(tokenizer: Any) -> bool:
    return isinstance(tokenizer.backend_tokenizer.model, WordPiece)


def learn_words(tokenizer: Any, corpus: TrainingText, most: int, min_patents: int) -> list[str]:
    """The words, now split into pieces, whose own token would save the most tokens."""
    if not most:
        return []
    backend = tokenizer.backend_tokenizer

    @cache
    def words_in(spelling: str) -> list[str]:
        normal = backend.normalizer.normalize_str(spelling) if backend.normalizer else spelling
        words = (word for word, _ in backend.pre_tokenizer.pre_tokenize_str(normal))
        return [word for word in words if word.isalpha() and len(word) <= LONGEST_WORD]

    uses: Counter[str] = Counter()
    for spelling, count in corpus.spellings().items():
        for word in words_in(spelling):
            uses[word] += count
    patents: Counter[str] = Counter()
    for passages in corpus.patents:
        spellings = {spelling for passage in passages for spelling in passage.text.split()}
        patents.update({word for spelling in spellings for word in words_in(spelling)})
    saved = {
        word: uses[word] * (len(backend.model.tokenize(word)) - 1)
        for word, count in patents.items()
        if count >= min_patents
    }
    return sorted((word for word in saved if saved[word]), key=lambda w: (-saved[w], w))[:most]


def missing_section_tokens(tokenizer: Any) -> dict[str, str]:
    """The tokens to add, for the sections that the vocabulary has none for."""
    known = tokenizer.get_vocab()
    return {
        section: token
        for section, token in NEW_SECTION_TOKENS.items()
        if not any(name in known for name in SECTION_TOKENS[section])
    }


def extend(model: MaskedModel, words: Sequence[str], sections: Mapping[str, str]) -> MaskedModel:
    """Give each new token the mean of its old pieces' weights.

    The words become entries of the WordPiece model. As "added tokens" they would be cut out of the
    middle of longer words.
    """
    pieces = {word: model.encode(word) for word in words}
    pieces |= {token: model.encode(f" {token.strip('[]')}") for token in sections.values()}
    tokenizer = copy.deepcopy(model.tokenizer)
    if is_wordpiece(tokenizer):
        old, known = tokenizer.backend_tokenizer.model, tokenizer.get_vocab()
        first = max(known.values()) + 1
        tokenizer.backend_tokenizer.model = WordPiece(
            known | {token: first + number for number, token in enumerate(pieces)},
            unk_token=old.unk_token,
            continuing_subword_prefix=old.continuing_subword_prefix,
            max_input_chars_per_word=old.max_input_chars_per_word,
        )
    else:
        tokenizer.add_tokens(list(pieces), special_tokens=True)
    vocabulary, network = tokenizer.get_vocab(), copy.deepcopy(model.network)
    network.resize_token_embeddings(max(vocabulary.values()) + 1, mean_resizing=False)
    output = network.get_output_embeddings()
    with torch.no_grad():
        for weights in {network.get_input_embeddings().weight, output.weight, output.bias} - {None}:
            for token, ids in pieces.items():
                weights[vocabulary[token]] = weights[ids].mean(0)
    prefixes = {
        section: [*prefix, vocabulary[sections[section]]] if section in sections else prefix
        for section, prefix in model.prefixes.items()
    }
    return replace(model, network=network, tokenizer=tokenizer, prefixes=prefixes)


def tokens_per_word(tokenizer: Any, spellings: Mapping[str, int]) -> float:
    """A word is what stands between spaces, with its punctuation."""
    encoded = tokenizer([f" {s}" for s in spellings], add_special_tokens=False, verbose=False)
    lengths = map(len, encoded["input_ids"])
    tokens = sum(n * count for n, count in zip(lengths, spellings.values(), strict=True))
    return tokens / sum(spellings.values())
