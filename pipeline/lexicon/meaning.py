"""How close two phrases are in meaning, on the scale that patent experts rate them on."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.encoders.words import STOP_WORDS, stem

WEIGHTS = np.array([0.069, 0.544, 0.243, -0.091, 0.030])
"""Of `features`: least squares on the tuning anchors, as `benchmarks.phrases` prints them."""


@lru_cache(maxsize=2**17)
def stems(phrase: str) -> tuple[str, ...]:
    words = re.findall(r"\w+", phrase.lower())
    return tuple(map(stem, [word for word in words if word not in STOP_WORDS] or words))


def features(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """(phrases, 5): 1, the cosine, "the same stems", "some stems swapped for others", and the length.

    An encoder finds "inlet valve" and "outlet valve" alike for their shared word; experts do not.
    """
    own, rows = set(stems(term)), []
    for phrase, cosine in zip(phrases, vectors(phrases) @ vectors([term])[0], strict=True):
        other = set(stems(phrase))
        swapped = bool(own & other and own - other and other - own)
        rows.append((1, cosine, own == other, swapped, min(len(phrase.split()), 4)))
    return np.array(rows, float)


def closeness(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """About 0 for unrelated phrases, 0.5 for broader or narrower ones, and 0.75 for synonyms."""
    return features(vectors, term, phrases) @ WEIGHTS if phrases else np.zeros(0)
