"""Synonyms: the words that a masked-language model would put in a term's place."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from msabert.patent.fields import Field
from msabert.pipeline.encoders.transformer.masked import MaskedModel
from msabert.pipeline.encoders.words import STOP_WORDS, MaskedPassage, Term, inflections, singulars

BEST = 10
"""A word counts for an abstract when it is among this many best usable words there."""
PLAUSIBLE = 0.02
_OPERATORS = {"and", "or", "not", "xor", "near", "adj", "same", "with"}


@dataclass(frozen=True)
class Synonym:
    word: str
    count: int
    probability: float
    """Mean over the passages, with singular, plural and capitalised forms added up."""
    example: str | None
    """Of the patents that count for the word, the one where it is most probable."""


class Candidates:
    """The usable words of a vocabulary, each with all its forms."""

    def __init__(self, model: MaskedModel, term: Term) -> None:
        lowered = {index: word.lower() for index, word in model.words.items()}
        singular = singulars(lowered.values())
        banned = STOP_WORDS | inflections(term.words, lowered.values())
        self._forms: dict[str, list[int]] = defaultdict(list)
        for index, word in lowered.items():
            if len(word) > 1 and word not in banned and singular.get(word) not in banned:
                self._forms[singular.get(word, word)].append(index)
        self._words = model.words
        self._tokens = list(self._forms.values())
        self._ids = torch.tensor([index for forms in self._tokens for index in forms])
        self._groups = torch.tensor([n for n, forms in enumerate(self._tokens) for _ in forms])

    def pool(self, tokens: torch.Tensor) -> torch.Tensor:
        """(vocabulary,) probabilities to (candidates,)."""
        return torch.zeros(len(self._tokens)).index_add_(0, self._groups, tokens[self._ids])

    def spell(self, candidate: int, tokens: torch.Tensor) -> str:
        """The shortest form that is plausible here: `tank` for `tanks`, but not `len` for `lens`."""
        forms = {self._words[index]: float(tokens[index]) for index in self._tokens[candidate]}
        plausible = (form for form in forms if forms[form] >= PLAUSIBLE * max(forms.values()))
        return min(plausible, key=lambda form: (len(form), -forms[form]))


def find_synonyms(
    model: MaskedModel, term: Term, passages: Sequence[MaskedPassage], context: int, top: int
) -> list[Synonym]:
    """Patents' abstracts rank words by count, then probability; a typed text by probability."""
    if not passages:
        return []
    candidates = Candidates(model, term)
    counts: Counter[int] = Counter()
    examples: dict[int, tuple[float, str | None]] = {}
    mean = torch.zeros(())
    for passage, tokens in zip(passages, _probabilities(model, passages, context), strict=True):
        mean = mean + tokens / len(passages)
        for candidate, probability in _best(candidates.pool(tokens), BEST).items():
            counts[candidate] += 1
            if probability >= examples.get(candidate, (0.0, None))[0]:
                examples[candidate] = probability, passage.patent
    pooled = candidates.pool(mean)
    if passages[0].patent:
        order = sorted(counts, key=lambda n: (-counts[n], -float(pooled[n])))[:top]
    else:
        order = list(_best(pooled, top))
    return [
        Synonym(candidates.spell(n, mean), counts[n], float(pooled[n]), examples.get(n, (0, None))[1])
        for n in order
    ]


def boolean_query(term: Term, synonyms: Sequence[Synonym], field: Field) -> str:
    words = [term.text, *(synonym.word for synonym in synonyms)]
    quoted = (w if w.isalnum() and w.lower() not in _OPERATORS else f'"{w}"' for w in words)
    return f"({' OR '.join(quoted)})" + (f" AND CPC={field.code}" if field.code else "")


def _probabilities(
    model: MaskedModel, passages: Sequence[MaskedPassage], context: int
) -> Iterator[torch.Tensor]:
    for scores in model.predict([model.mask(passage, context) for passage in passages]):
        yield scores[0].exp()


def _best(probabilities: torch.Tensor, count: int) -> dict[int, float]:
    values, indices = probabilities.topk(min(count, len(probabilities)))
    return dict(zip(indices.tolist(), values.tolist(), strict=True))
