"""The folder's owners, each under one name, and which patents they hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from msabert.notices import MsabertError, Remedy
from msabert.patent.owners import bare_words, name_words, owner_key, spelling_key
from msabert.pipeline.sources.owners.aliases import AliasTable, current_aliases
from msabert.pipeline.sources.owners.misprints import misprints, one_letter_apart
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue

NEAREST = 5
COMMON_WORD = 30
"""A first word of this many owners, such as Beijing, does not name a group."""


class Owners:
    """An owner's *number* is its place in `names`, where the largest come first."""

    def __init__(self, lists: pa.ChunkedArray, aliases: AliasTable) -> None:
        """`lists` holds each patent's owners as they were written."""
        self.aliases = aliases
        encoded = pc.list_flatten(lists).cast(pa.large_string()).combine_chunks().dictionary_encode()
        written, uses = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        self._counts = Counter(dict(zip(written, np.bincount(uses).tolist(), strict=True)))
        given = {name: owner for name in written if (owner := aliases.owner_of(name))}
        keys = {name: owner_key(name) for name in written}
        moved = {keys[name]: owner for name, owner in given.items()}
        for name, key in misprints(keys, self._counts).items():
            keys[name] = key
            if key in moved:
                given.setdefault(name, moved[key])
        keys |= {name: owner_key(owner) for name, owner in given.items()}

        totals: Counter[str] = Counter()
        shown = {owner_key(owner): owner for owner in sorted(given.values())}
        for name in sorted(written, key=lambda name: (-self._counts[name], name)):
            totals[keys[name]] += self._counts[name]
            shown.setdefault(keys[name], name)
        self._by_key = {key: n for n, key in enumerate(sorted(totals, key=lambda k: (-totals[k], k)))}
        self.names = [shown[key].replace("; ", ", ") for key in self._by_key]
        self._by_name = {name: self._by_key[key] for name, key in keys.items()}

        starts = np.append(0, np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy()))
        numbers = np.array([self._by_name[name] for name in written], np.int32)[uses]
        self.held = sparse.csr_array(
            (np.ones(len(uses), bool), numbers, starts), (len(lists), len(self.names))
        )
        """(patents, owners)"""
        self.held.sum_duplicates()

    def joined(self, written: Iterable[str]) -> list[str]:
        """The owners of a patent that has these names."""
        known = self._by_name
        return list(dict.fromkeys(self.names[known[n]] if n in known else n for n in written))

    def require(self) -> "Owners":
        if not self.names:
            raise MsabertError(
                "No patent of this folder has an owner.",
                Remedy(
                    "If your table has them, name their column with {command}.",
                    command="fetch-patents",
                    files="TABLE",
                    column="owners=NAME",
                ),
            )
        return self

    def find(self, typed: str) -> int:
        self.require()
        number = self._by_spelling.get(spelling_key(typed))
        if number is None:
            number = self._by_key.get(owner_key(self.aliases.owner_of(typed) or typed))
        if number is None:
            near = ", ".join(f"“{self.names[n]}”" for n in self.nearest(typed))
            raise MsabertError(
                f"The folder has no owner “{typed[:80]}”."
                + (f" The nearest names are {near}." if near else ""),
                None if near else Remedy("List them with {command}.", command="owners"),
            )
        return number

    def holding(self, typed: Iterable[str]) -> np.ndarray:
        """Which patents belong to any of these."""
        found, starts = np.zeros(self.held.shape[0], bool), self._by_owner.indptr
        for number in map(self.find, typed):
            found[self._by_owner.indices[starts[number] : starts[number + 1]]] = True
        return found

    def nearest(self, typed: str) -> list[int]:
        """The largest owners that have all of its words, and then those that are spelt most alike."""
        if not (words := bare_words(typed)):
            return []
        having = self._having(words)
        alike = get_close_matches("".join(words), self._by_key, NEAREST, 0.7)
        found = [*having, *map(self._by_key.__getitem__, alike), *self._having(words[:1])]
        return list(dict.fromkeys(found))[:NEAREST]

    def resembling(self, number: int) -> list[int]:
        """The largest other owners that may be its subsidiaries, or its name with a wrong letter."""
        words = bare_words(self.names[number])
        key, having = "".join(words), self._having(words[:1], COMMON_WORD)
        if len(having) == COMMON_WORD:
            having = self._having(words, NEAREST + 1)
        found = [n for own, n in self._by_key.items() if one_letter_apart(key, own)]
        return [n for n in dict.fromkeys([*found, *having]) if n != number][:NEAREST]

    def _having(self, words: list[str], most: int = NEAREST) -> list[int]:
        likely = (n for own, n in self._by_key.items() if words and words[0] in own)
        return list(islice((n for n in likely if set(words) <= set(name_words(self.names[n]))), most))

    def written_keys(self) -> set[str]:
        return set(map(owner_key, self._by_name))

    def spellings(self, number: int) -> list[str]:
        """The names that count as this owner, the commonest first. Case and punctuation aside."""
        found: dict[str, str] = {}
        for name in self._written[number]:
            found.setdefault(spelling_key(name), name)
        return list(found.values())

    @cached_property
    def _written(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for name, _ in self._counts.most_common():
            found[self._by_name[name]].append(name)
        return found

    @cached_property
    def _by_spelling(self) -> dict[str, int]:
        return {spelling_key(name): number for name, number in self._by_name.items()}

    @cached_property
    def _by_owner(self) -> sparse.csc_array:
        return self.held.tocsc()


def read_owners(dataset: Dataset) -> Owners:
    """With the patents in the catalogue's order."""
    catalogue = read_catalogue(dataset)
    lists = catalogue.table(["owners"], catalogue.positions())["owners"]
    return Owners(lists, current_aliases(dataset))
