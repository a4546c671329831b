"""Many sequences of token ids in one flat array, so that no step needs a loop over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence `i` is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "Sequences":
        return cls(np.concatenate([np.empty(0, np.int32), *arrays]), offsets_of(list(map(len, arrays))))

    @classmethod
    def gather(cls, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> "Sequences":
        """The runs of `ids` with these starts and lengths."""
        offsets = offsets_of(lengths)
        places = np.repeat(starts - offsets[:-1], lengths)
        places += np.arange(len(places))
        return cls(ids.take(places), offsets)

    @classmethod
    def join(cls, pieces: Sequence["Sequences"]) -> "Sequences":
        lengths = np.concatenate([piece.lengths for piece in pieces])
        return cls(np.concatenate([piece.ids for piece in pieces]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> np.ndarray:
        return self.ids[self.offsets[number] : self.offsets[number + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, chosen: np.ndarray | slice, most: int | None = None) -> "Sequences":
        """The chosen sequences, each cut to its first `most` ids."""
        return self.gather(self.ids, self.offsets[:-1][chosen], self.lengths[chosen].clip(0, most))

    def between(self, start: int, stop: int) -> "Sequences":
        """Neighbouring sequences, without a copy."""
        offsets = self.offsets[start : stop + 1]
        return Sequences(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


def places_within(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end: each item's group, and its place in that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - offsets_of(counts)[groups]
