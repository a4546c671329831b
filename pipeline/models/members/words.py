"""A linear model of TF-IDF. Words are hashed, so a vocabulary is two arrays of numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.models.data.corpus import BLOCK, BUCKETS, Inputs
from msabert.pipeline.models.data.problem import SECTION_CHARACTERS, Problem
from msabert.pipeline.models.members.member import Member, Training
from msabert.pipeline.models.solvers.ridge import linear_solver, working_targets
from msabert.settings.training import TRAITS

MOST_WORDS = 50_000


@dataclass(frozen=True)
class Vocabulary:
    buckets: np.ndarray
    idf: np.ndarray
    characters: np.ndarray
    """How much of each section is counted."""
    pairs: np.ndarray
    """Whether pairs of neighbouring words are counted too."""

    @classmethod
    def of(cls, counts: sparse.csr_matrix, problem: Problem) -> "Vocabulary":
        """From the counts of the problem's sample. A word that only one invention uses is left out."""
        patents, pairs = np.zeros(BUCKETS, np.int64), problem.counting[1]
        groups = pd.factorize(problem.frame["group"].loc[problem.sample()])[0]
        lowest, highest = np.full(BUCKETS, len(groups)), np.full(BUCKETS, -1)
        for start in range(0, len(groups), BLOCK):
            block = counts[start : start + BLOCK]
            users = np.repeat(groups[start : start + BLOCK], np.diff(block.indptr))
            patents += np.bincount(block.indices, minlength=BUCKETS)
            np.minimum.at(lowest, block.indices, users)
            np.maximum.at(highest, block.indices, users)
        shared = np.flatnonzero(lowest < highest)
        buckets = np.sort(shared[np.argsort(-patents[shared], kind="stable")[:MOST_WORDS]])
        buckets = buckets.astype(np.int64) if len(buckets) else np.zeros(1, np.int64)
        idf = np.log((1 + counts.shape[0]) / (1 + patents[buckets])) + 1
        return cls(buckets, idf.astype(np.float32), np.array([SECTION_CHARACTERS]), np.array([pairs]))

    @property
    def counting(self) -> tuple[int, bool]:
        """The arguments of `count_words`."""
        return int(self.characters[0]), bool(self.pairs[0])

    def __call__(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """Rows of unit length, with the logarithm of each count."""
        from sklearn.preprocessing import normalize

        features = counts[:, self.buckets]
        features.data = (1 + np.log(features.data)) * self.idf[features.indices]
        return normalize(features, copy=False)


@dataclass(frozen=True)
class Words(Member):
    name, needs, PARTS = "words", frozenset({"text"}), {"vocabulary": Vocabulary}

    vocabulary: Vocabulary

    @classmethod
    def wanted(cls, training: Training) -> bool:
        model = training.corpus.model
        return model == "tf-idf" or (TRAITS[model].embeds and training.recipe.blend)

    @classmethod
    def fit(cls, training: Training) -> Self:
        texts, counting, train = (
            training.corpus.texts,
            training.problem.counting,
            training.problem.sample(),
        )
        words = Vocabulary.of(counts := texts.counts(train, *counting), training.problem)
        solve = linear_solver(words(counts), *working_targets(training.targets, train))
        del counts  # Solving needs the memory.
        return cls(*training.ridge(cls.name, solve, lambda p: words(texts.counts(p, *counting))), words)

    @classmethod
    def linear_features(cls, training: Training) -> Callable[[np.ndarray], sparse.csr_matrix]:
        texts, counting = training.corpus.texts, training.problem.counting
        words = Vocabulary.of(texts.counts(training.problem.sample(), *counting), training.problem)
        return lambda patents: words(texts.counts(patents, *counting))

    def features(self, inputs: Inputs) -> sparse.csr_matrix:
        return self.vocabulary(inputs.counts(*self.vocabulary.counting))

    @property
    def characters(self) -> int:
        return self.vocabulary.counting[0]
