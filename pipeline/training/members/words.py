"""TF-IDF features. Words are hashed, so a vocabulary is two arrays of numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from msabert.storage.patents.patents import Sections

SECTION_CHARACTERS = 10_000
BUCKETS = 2**20
MOST_WORDS = 50_000


def count_words(texts: Iterable[Sections], characters: int, pairs: bool) -> sparse.csr_matrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        n_features=BUCKETS,
        ngram_range=(1, 1 + pairs),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return hasher.transform("\n".join(part[:characters] for part in text) for text in texts)


@dataclass(frozen=True)
class Vocabulary:
    buckets: np.ndarray
    idf: np.ndarray
    characters: np.ndarray = field(default_factory=lambda: np.array([10_000]))
    """How much of each section is counted. The default describes the runs that store none."""
    pairs: np.ndarray = field(default_factory=lambda: np.array([False]))
    """Whether pairs of neighbouring words are counted too."""

    @classmethod
    def of(cls, counts: sparse.csr_matrix, pairs: bool) -> "Vocabulary":
        patents = np.bincount(counts.indices, minlength=BUCKETS)
        size = np.clip((patents > 1).sum(), 1, MOST_WORDS)
        buckets = np.sort(np.argsort(-patents, kind="stable")[:size])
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
