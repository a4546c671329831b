"""The topics among some patents, their names, and a map."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.encoders.words import STOP_WORDS
from msabert.pipeline.lexicon.phrases import stems
from msabert.pipeline.search.landscape.features import Features

MOST_TOPICS, TOPIC_PATENTS, DIMENSIONS = 8, 12, 24
NAMING, TELLING = 3, 7
_EMPTY = "method methods apparatus system systems device devices process using based use same related"
_SKIPPED = STOP_WORDS | set(_EMPTY.split())


@dataclass(frozen=True)
class Topics:
    names: list[str]
    """The largest first."""
    words: list[list[str]]
    numbers: np.ndarray
    """Each patent's topic."""
    points: np.ndarray
    subject: list[str]
    """The commonest words of all titles."""

    @property
    def of_each(self) -> list[str]:
        return [self.names[number] for number in self.numbers]

    def positions(self, count: int) -> np.ndarray:
        """Of the first patents, from 0 to 1 on two axes. Only nearness means anything."""
        from sklearn.manifold import TSNE

        points = self.points[:count]
        if len(points) < 5 or not np.ptp(points, axis=0).any():
            turns = 2 * np.pi * np.arange(len(points)) / max(len(points), 1)
            return 0.5 + 0.2 * np.column_stack([np.cos(turns), np.sin(turns)])
        layout = TSNE(perplexity=min(30, len(points) / 4), max_iter=400, random_state=0)
        placed = layout.fit_transform(points)
        return (placed - placed.min(0)) / np.maximum(np.ptp(placed, axis=0), 1e-9)


def find_topics(features: Features, titles: Sequence[str], count: int | None = None) -> Topics:
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    numbers, points = np.zeros(len(titles), int), features.dense
    count = count or min(MOST_TOPICS, round((len(titles) / TOPIC_PATENTS * 2) ** 0.5))
    if count > 1:
        terms = features.terms[:, np.unique(features.terms.indices)]
        joined = sparse.hstack([sparse.csr_array(features.dense), terms], format="csr")
        left, sizes, _ = randomized_svd(joined, DIMENSIONS, n_iter=2, random_state=0)
        points = unit(left * sizes - (left * sizes).mean(0))
        with warnings.catch_warnings(action="ignore"):  # Of patents with the same text
            found = KMeans(count, n_init=4, random_state=0).fit_predict(points)
        numbers = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    words, subject = _telling(titles, numbers), _telling(titles, 0 * numbers)
    names = [f"{n}. {', '.join(own[:NAMING]) or 'untitled'}" for n, own in enumerate(words, 1)]
    return Topics(names, words, numbers, points, subject[0][:NAMING] if subject else [])


def kept_topics(
    found: Topics, ids: Sequence[str], titles: Sequence[str], earlier: Mapping[str, Sequence[str]]
) -> Topics:
    """Topics that a reader already knows, by name. A patent that none of them had joins the nearest."""
    known = {id: number for number, members in enumerate(earlier.values()) for id in members}
    numbers = np.array([known.get(id, -1) for id in ids], int)
    if not len(held := np.unique(numbers[numbers >= 0])):
        return found
    centres = unit(np.array([found.points[numbers == number].mean(0) for number in held]))
    numbers = np.where(numbers >= 0, numbers, held[(found.points @ centres.T).argmax(1)])
    words = dict(zip(held.tolist(), _telling(titles, np.searchsorted(held, numbers)), strict=True))
    telling = [words.get(number, []) for number in range(len(earlier))]
    return replace(found, names=list(earlier), words=telling, numbers=numbers)


def _telling(titles: Sequence[str], numbers: np.ndarray) -> list[list[str]]:
    """The words and pairs that many of a topic's titles use, and few of the others'."""
    uses = [Counter[tuple[str, ...]]() for _ in range(numbers.max(initial=-1) + 1)]
    spelt: dict[tuple[str, ...], str] = {}
    for title, number in zip(titles, numbers, strict=True):
        words = [w if w.isalpha() and len(w) > 2 and w not in _SKIPPED else "" for w in _split(title)]
        phrases = [*filter(None, words), *(f"{a} {b}" for a, b in pairwise(words) if a and b)]
        own = {stems(phrase): phrase for phrase in phrases}
        spelt.update(own)
        uses[number].update(list(own))
    total, found = sum(uses, Counter[tuple[str, ...]]()), []
    for counts, size in zip(uses, np.bincount(numbers).tolist(), strict=True):
        weights = {}
        for key, count in counts.items():
            elsewhere = (total[key] - count + 1) / (len(titles) - size + 1) if uses[1:] else 1e-9
            weights[key] = count * math.log(count / size / elsewhere) * (1.3 if key[1:] else 1)
        chosen: list[tuple[str, ...]] = []
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            if len(chosen) < TELLING and all(set(key).isdisjoint(other) for other in chosen):
                chosen.append(key)
        found.append([spelt[key] for key in chosen])
    return found


def _split(title: str) -> list[str]:
    return title.lower().replace("-", " ").replace(",", " , ").split()
