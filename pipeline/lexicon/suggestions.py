"""Search terms: words and phrases ranked by how the field uses them, and by their meaning."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from msabert.notices import MsabertError, Remedy, warn
from msabert.patent.fields import Field
from msabert.patent.record import Patent
from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.encoders.words import Term, singulars
from msabert.pipeline.lexicon.phrases import (
    BREAKS,
    CHARACTERS,
    LONGEST,
    OPENERS,
    ORDINALS,
    Phrase,
    Texts,
    closeness,
    count_phrases,
    descriptions,
    field_texts,
    joined,
    likely,
    noun_phrases,
    stems,
)
from msabert.pipeline.lexicon.synonyms import Synonym, boolean_query
from msabert.storage.base.dataset import Dataset

LEAST_PATENTS = 4
SMOOTHING = 0.75
ALONE = 0.15
"""A phrase ends where this share of its uses after an article do. Else it only describes others."""
_TOKEN = re.compile(r"[a-z][a-z\d]*|\d+|[^\s\w-]")
_MARGIN = ["."] * (LONGEST + 2)

FIT, USE, JOINED = 0.04, 0.015, 0.15
"""What is added to the closeness in meaning: for the best fit, for each unit of the logarithm of the
patents that use a phrase, and for "term or phrase". "Term and phrase" takes as much away."""
USAGE, MEANING, OR = 0.5, 0.4, 0.05
"""Where the field uses the term enough, the score is made of these instead: the likeness in use, with
1 for the best, the closeness in meaning, and "or" against "and"."""
ALIKE = 300
FITTING = 200
"""How many of the masked model's words are candidates."""
CLOSE, RELATED, SURE = 0.48, 0.3, 0.62
"""A query takes the suggestions that score `CLOSE` and mean `RELATED`, and all that score `SURE`."""
DRAFT_PHRASES = 300


class Usage:
    def __init__(self, texts: dict[str, str]) -> None:
        self.texts, self._ids = texts, list(texts)
        tokens = [_MARGIN + _TOKEN.findall(text.lower()) + _MARGIN for text in texts.values()]
        numbers, spelt = pd.factorize(np.fromiter(chain.from_iterable(tokens), object))
        self._singular = singulars(word for word in spelt if word not in BREAKS)
        merged, words = pd.factorize(np.array(list(map(self._word, spelt)), object))
        self._words, self._text, self._spelt = pd.Index(words), merged[numbers], spelt[numbers]
        self._owner = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        self._phrases, places, rows = self._noun_phrases()
        lengths = np.array([len(phrase.text.split()) for phrase in self._phrases], int)
        counts = self._neighbours(places, lengths[rows], rows, len(lengths))
        smoothed = (counts.sum(0) + 1.0) ** SMOOTHING
        self._expected = smoothed / smoothed.sum()
        self._vectors = self._weighted(counts)

    def alike(self, term: Term) -> dict[Phrase, float]:
        """The cosine of each phrase to the term. Empty if too few patents use the term."""
        words = self._words.get_indexer([self._word(w) for w in _TOKEN.findall(term.text.lower())])
        places = np.flatnonzero(self._text == words[0]) if len(words) else np.zeros(0, int)
        for offset, word in enumerate(words):
            places = places[self._text.take(places + offset, mode="clip") == word]
        if len(np.unique(self._owner[places])) < LEAST_PATENTS or not self._phrases:
            return {}
        own = self._weighted(self._neighbours(places, len(words), 0 * places, 1))
        return dict(zip(self._phrases, (self._vectors @ own.T).toarray()[:, 0].tolist(), strict=True))

    def _word(self, token: str) -> str:
        """Reference numerals are all one word, and a plural is its singular."""
        return "0" if token.isdigit() else self._singular.get(token, token)

    def _among(self, words: Iterable[str]) -> np.ndarray:
        return self._words.isin(list(words))[self._text]

    def _noun_phrases(self) -> tuple[list[Phrase], np.ndarray, np.ndarray]:
        """What several patents put between an article and a break, and all its places."""
        usable = np.array([len(w) > 1 and w[0].isalpha() for w in self._words])[self._text]
        usable &= ~self._among(BREAKS | ORDINALS)
        opened = np.roll(self._among(OPENERS | ORDINALS), 1)
        phrases: list[Phrase] = []
        places, rows, starts, keys = [], [], np.arange(len(usable)), np.zeros(len(usable), np.int64)
        for length in range(1, LONGEST + 1):
            keys, starts = (each[usable[starts + length - 1]] for each in (keys, starts))
            keys = pd.factorize(keys * len(self._words) + self._text[starts + length - 1])[0]
            whole = opened[starts] & ~usable[starts + length]
            uses = pd.DataFrame({"key": keys, "patent": self._owner[starts], "at": starts})[whole]
            last = uses["at"] + length - 1
            plural = self._spelt[last] != self._words[self._text[last]]
            uses = uses.iloc[np.argsort(plural, stable=True)]
            found = uses.groupby("key").agg(patents=("patent", "nunique"), at=("at", "first"))
            alone = np.bincount(keys, whole) >= ALONE * np.bincount(keys, opened[starts])
            found = found[(found["patents"] >= LEAST_PATENTS) & alone[found.index]]
            numbers = found.index.get_indexer(keys)
            places.append(starts[numbers >= 0])
            rows.append(len(phrases) + numbers[numbers >= 0])
            phrases += [
                Phrase(" ".join(self._spelt[at : at + length]), n, self._ids[self._owner[at]])
                for n, at in found.to_numpy().tolist()
            ]
        return phrases, np.concatenate(places), np.concatenate(rows)

    def _neighbours(
        self, places: np.ndarray, lengths: np.ndarray | int, rows: np.ndarray, count: int
    ) -> sparse.csr_array:
        """(count, four places times the words): in how many patents each neighbour stands there."""
        width, patents, sides = len(self._words), len(self._ids), []
        for at in (places - 2, places - 1, places + lengths, places + lengths + 1):
            cells = (
                pd.unique((rows * width + self._text[at]) * patents + self._owner[places]) // patents
            )
            sides.append(
                sparse.csr_array((np.ones(len(cells)), np.divmod(cells, width)), (count, width))
            )
        return sparse.hstack(sides, format="csr")

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Positive pointwise mutual information, times the logarithm of the count."""
        totals = np.repeat(counts.sum(1), np.diff(counts.indptr))
        information = np.log(counts.data / totals / self._expected[counts.indices]).clip(0)
        counts.data = information * np.log1p(counts.data)
        return normalize(counts) if counts.shape[0] else counts


@dataclass(frozen=True)
class Suggestion(Synonym):
    """For a phrase, `count` and `probability` are those of its last word."""

    meaning: float
    score: float
    patents: int
    """How many of the patents that were read use it as a noun phrase."""


def suggest(
    vectors: TextVectors,
    term: Term,
    texts: Texts,
    fitting: Sequence[Synonym],
    top: int,
    usage: Usage | None = None,
) -> list[Suggestion]:
    """What holds the term, or a better phrase, would add nothing to a query, and is passed over."""
    fits = {stems(synonym.word): synonym for synonym in reversed(fitting)}
    if usage and (alike := usage.alike(term)):
        closest = sorted(alike, key=alike.__getitem__)[-ALIKE:]
        candidates, texts = {stems(phrase.text): phrase for phrase in closest}, usage.texts
    else:
        if usage:
            warn(f'Too few patents use "{term}" to show its sense, so its everyday sense counts.')
        alike = {}
        candidates = {key: Phrase(synonym.word, 0, synonym.example) for key, synonym in fits.items()}
        candidates |= {stems(phrase.text): phrase for phrase in likely(count_phrases(texts), term)}
    own = stems(term.text)
    usable = [p for key, p in candidates.items() if not _holds(key, own) and not set(key) <= set(own)]
    best_fit = max((synonym.probability for synonym in fitting), default=0) or 1
    best_use = max((alike.get(phrase, 0) for phrase in usable), default=0) or 1
    votes, scored = joined(texts.values(), term), []
    for phrase, meaning in zip(
        usable, closeness(vectors, term.text, [p.text for p in usable]).tolist(), strict=True
    ):
        key = stems(phrase.text)
        fit = fits.get(key[-1:], Synonym("", 0, 0.0, None))
        # An "electric fan" is as much another part as a "fan" is, but a "heating unit" may be a heater.
        akin = any(word[:4] == other[:4] for word in key for other in own)
        vote = votes[key] or (0 if akin else min(0, votes[key[-1:]]))
        if alike:
            either = math.copysign(min(1.5, math.log1p(abs(votes[key]))), votes[key])
            score = USAGE * alike[phrase] / best_use + MEANING * meaning + OR * either
        else:
            score = meaning + FIT * math.sqrt(fit.probability / best_fit)
            score += USE * math.log1p(phrase.patents) + JOINED * ((vote > 0) - (vote < 0))
        shown = round(meaning, 3), round(score, 3), phrase.patents
        scored.append(Suggestion(phrase.text, fit.count, fit.probability, phrase.example, *shown))
    chosen: list[Suggestion] = []
    for suggestion in sorted(scored, key=lambda s: (-s.score, s.word)):
        words = suggestion.word.split()
        if not any(_holds(words, better.word.split()) for better in chosen if " " in better.word):
            chosen.append(suggestion)
        if len(chosen) == top:
            break
    return chosen


def close_ones(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    return [s for s in suggestions if s.score >= (CLOSE if s.meaning >= RELATED else SURE)]


def key_terms(
    vectors: TextVectors, draft: Patent, field: Sequence[Phrase], patents: int, count: int
) -> list[Term]:
    """The draft's phrases that it repeats, its field seldom uses, and that are near its subject.

    No two share a word.
    """
    text = ".\n".join(draft.sections[:3] if draft.abstract or draft.claims else draft.sections)
    uses = Counter(noun_phrases(text))
    phrases = [phrase for phrase, _ in uses.most_common(DRAFT_PHRASES) if len(phrase.split()) < 3]
    if not phrases:
        return []
    users = {stems(phrase.text): phrase.patents for phrase in field}
    nearness = vectors(phrases) @ vectors([text[: CHARACTERS // 4]])[0]
    weights = {
        phrase: (1 + math.log(uses[phrase]))
        * math.log((patents + 2) / (max(users.get(stems(phrase), 0), patents / 100) + 1))
        * max(near, 0)
        for phrase, near in zip(phrases, nearness.tolist(), strict=True)
    }
    chosen: list[str] = []
    for phrase in sorted(weights, key=weights.__getitem__, reverse=True):
        if all(set(stems(phrase)).isdisjoint(stems(other)) for other in chosen):
            chosen.append(phrase)
    return list(map(Term, chosen[:count]))


def _holds(words: Sequence[str], part: Sequence[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} "


def draft_query(
    dataset: Dataset, field: Field, draft: Patent, vectors: TextVectors, count: int = 3, top: int = 5
) -> tuple[dict[str, str], str]:
    """Each key term with a list of its alternatives, and the query."""
    if not (texts := field_texts(dataset, field, [])):
        raise MsabertError(
            f"{dataset} has no patents in {field}.", Remedy("Fetch some, or widen {cpc}.")
        )
    if not (terms := key_terms(vectors, draft, count_phrases(texts), len(texts), count)):
        raise MsabertError(f"{draft.source or 'The draft'} has no English noun phrase to search for.")
    texts = field_texts(dataset, field, terms)
    patterns = [term.pattern() for term in terms]
    # Those that use the most of the terms show them in the draft's sense, also where no code is given.
    alike = sorted(texts, key=lambda id: -sum(bool(pattern.search(texts[id])) for pattern in patterns))
    usage = Usage(descriptions(dataset, field, alike))
    found = {term: close_ones(suggest(vectors, term, texts, [], top, usage)) for term in terms}
    fields = [Field()] * (len(terms) - 1) + [field]
    query = " AND ".join(boolean_query(t, found[t], f) for t, f in zip(terms, fields, strict=True))
    return {term.text: ", ".join(s.word for s in close) for term, close in found.items()}, query
