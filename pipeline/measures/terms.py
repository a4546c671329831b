"""Patents' texts as numbered words, from which words and phrases are counted."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from msabert.pipeline.encoders.words import STOP_WORDS
from msabert.storage.patents.catalogue import Catalogue

TOKEN = re.compile(r"\w+(?:-\w+)*|\S")
GAP = 0
"""The number of a stop word, a numeral or a punctuation mark. No phrase reaches across one."""
BLOCK_WORDS = 2**20
_SECOND = 32
"""A term is a word's number, or for a phrase that plus its second word's, shifted by so many bits."""


class _Numbers(dict[str, int]):
    def __init__(self, form: Callable[[str], str]) -> None:
        self.form, self.forms = form, {"": GAP}

    def __missing__(self, token: str) -> int:
        is_word = len(token) > 1 and token not in STOP_WORDS and any(map(str.isalpha, token))
        self[token] = self.forms.setdefault(self.form(token) if is_word else "", len(self.forms))
        return self[token]


@dataclass(frozen=True)
class Terms:
    words: list[str]
    """By their numbers."""
    blocks: list[tuple[np.ndarray, pa.ListArray]]
    """Some patents' positions, and for each the numbers of its words in order, ending in a gap."""
    size: int
    """How many patents the catalogue has."""

    @classmethod
    def read(
        cls,
        catalogue: Catalogue,
        patents: np.ndarray,
        sections: Sequence[str],
        form: Callable[[str], str] = str,
        characters: int | None = None,
    ) -> "Terms":
        """Words of one `form` count as one. `characters` limits each section."""
        numbers, blocks, positions, texts, waiting = _Numbers(form), [], [], [], 0
        for some, table in catalogue.placed_tables(sections, patents):
            for position, *parts in zip(some, *table.to_pydict().values(), strict=True):
                tokens = TOKEN.findall("".join(f"{(p or '')[:characters]} . " for p in parts).lower())
                texts.append(np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens)))
                positions.append(position)
                waiting += len(tokens)
            if waiting >= BLOCK_WORDS:
                blocks.append((np.array(positions), pa.array(texts)))
                positions, texts, waiting = [], [], 0
        if texts:
            blocks.append((np.array(positions), pa.array(texts)))
        return cls(list(numbers.forms), blocks, len(catalogue))

    def lengths(self) -> np.ndarray:
        """By position, how many words a patent has."""
        counts = np.zeros(self.size, np.int64)
        for patents, _ in self.uses():
            np.add.at(counts, patents, 1)
        return counts

    def uses(
        self, phrases: bool = False, part: int = 0, parts: int = 1
    ) -> Iterator[Sequence[np.ndarray]]:
        """The patent and the term of each use, in blocks. A term lies in exactly one of the `parts`."""
        for positions, texts in self.blocks:
            words = texts.values.to_numpy()
            first, second = words[:-1], words[1:] if phrases else GAP
            kept = (first != GAP) & ((second != GAP) if phrases else True)
            at = np.flatnonzero(kept & ((first + second) % parts == part))
            terms = words[at] + (words[at + 1].astype(np.int64) << _SECOND if phrases else 0)
            yield np.repeat(positions.astype(np.int32), np.diff(texts.offsets))[at], terms

    def counts(self, patents: np.ndarray) -> sparse.csr_matrix:
        """(patents, words), for sorted positions of patents that were read."""
        wanted = np.zeros(self.size, bool)
        wanted[patents] = True
        places, parts = [patents[:0]], [sparse.csr_matrix((0, len(self.words)), dtype=np.float32)]
        for positions, texts in self.blocks:
            if (kept := wanted[positions]).any():
                some = texts.filter(kept)
                words, starts = np.array(some.values), np.array(some.offsets)
                shape = len(some), len(self.words)
                parts.append(sparse.csr_matrix((np.float32(words != GAP), words, starts), shape))
                parts[-1].sum_duplicates()
                parts[-1].eliminate_zeros()
                places.append(positions[kept])
        return sparse.vstack(parts, format="csr")[np.argsort(np.concatenate(places))]

    @staticmethod
    def is_phrase(terms: np.ndarray) -> np.ndarray:
        return terms >> _SECOND > 0

    def text(self, term: int) -> str:
        second, first = divmod(int(term), 2**_SECOND)
        return f"{self.words[first]} {self.words[second]}".rstrip()
