"""Autocomplete: append a mask, fill it, repeat.

A lone mask at the end of a text is nearly always filled with a full stop. So more masks follow the
one being filled, and the full stop stands after them; they run out as the last words are chosen.
"""

from dataclasses import dataclass
from itertools import islice, pairwise

import torch

from msabert.notices import MsabertError
from msabert.pipeline.encoders.transformer.masked import CHARACTERS_PER_TOKEN, Masked, MaskedModel
from msabert.pipeline.encoders.words import STOP_WORDS, stem
from msabert.settings.lexicon import CompleteSettings

LOOKAHEAD = 3
BEAM = 2
CONSIDERED = 500


@dataclass(frozen=True)
class Completion:
    continuation: str
    log_probability: float
    """Mean over the added words."""


@dataclass(frozen=True)
class _Draft:
    ids: tuple[int, ...] = ()
    score: float = 0.0


def complete_text(model: MaskedModel, settings: CompleteSettings) -> list[Completion]:
    """The best continuations that start with different words, best first."""
    wanted = 2 * settings.context
    given = model.encode(settings.text.strip()[-wanted * CHARACTERS_PER_TOKEN :])[-wanted:]
    if not given:
        raise MsabertError('Give some text to continue, as in `msabert complete "A battery with"`.')
    stop = model.encode(".")
    usable = torch.tensor([i for i, word in model.words.items() if len(word) > 1 or word in "aA"])
    last = model.tokenizer.decode(given[-1:]).strip().lower()
    drafts = [_Draft()]
    for left in reversed(range(settings.words)):
        tail = [model.tokenizer.mask_token_id] * (1 + min(left, LOOKAHEAD)) + stop
        items = []
        for draft in drafts:
            text = [*given, *draft.ids][len(tail) - model.room(settings.section) :]
            head = model.prefixes[settings.section] + text
            items.append(Masked(head + tail + model.suffix, [len(head)]))
        grown = []
        for draft, scores in zip(drafts, model.predict(items), strict=True):
            words = [last, *(model.words[index].lower() for index in draft.ids)]
            best = usable[scores[0, usable].topk(min(CONSIDERED, len(usable))).indices].tolist()
            closing = not left and bool(draft.ids)
            allowed = (i for i in best if may_follow(words, model.words[i].lower(), closing))
            for index in islice(allowed, BEAM if draft.ids else settings.alternatives):
                grown.append(_Draft((*draft.ids, index), draft.score + float(scores[0, index])))
        drafts = _best_of_each_start(grown, BEAM if left else 1)
    completions = []
    for draft in drafts:
        added = " ".join(model.words[index] for index in draft.ids)
        if last.endswith((".", "!", "?")):
            added = added[0].upper() + added[1:]
        completions.append(Completion(added, draft.score / settings.words))
    return completions


def may_follow(words: list[str], word: str, closing: bool) -> bool:
    """No pair of words comes twice, nor any single word but a stop word.

    Stop words come at most three in a row, and never close the text.
    """
    if word in words[-2:] or (words[-1], word) in pairwise(words):
        return False
    if word in STOP_WORDS:
        return not closing and sum(earlier in STOP_WORDS for earlier in words[-3:]) < 3
    return stem(word) not in map(stem, words)


def _best_of_each_start(drafts: list[_Draft], count: int) -> list[_Draft]:
    kept: list[_Draft] = []
    for draft in sorted(drafts, key=lambda draft: -draft.score):
        if sum(other.ids[0] == draft.ids[0] for other in kept) < count:
            kept.append(draft)
    return kept
