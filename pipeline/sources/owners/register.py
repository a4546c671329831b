"""The folder's owners, each under one name, and which patents they hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from msabert.notices import MsabertError, Remedy
from msabert.patent.owners import name_words, owner_key, spelling_key
from msabert.pipeline.sources.owners.aliases import AliasTable, current_aliases
from msabert.pipeline.sources.owners.misprints import misprints
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue

NEAREST = 5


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

    def find(self, typed: str) -> int:
        if not self.names:
            raise MsabertError(
                "No patent of this folder has an owner.",
                Remedy("For a table, name the column with {command}.", **_OWNERS_COLUMN),
            )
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
        found = np.zeros(self.held.shape[0], bool)
        for number in map(self.find, typed):
            starts = self._by_owner.indptr
            found[self._by_owner.indices[starts[number] : starts[number + 1]]] = True
        return found

    def nearest(self, typed: str, cutoff: float = 0.7) -> list[int]:
        """The largest owners that have the name's first word, and then those spelt most alike."""
        key = owner_key(typed)
        first = next((word for word in name_words(typed) if key.startswith(word)), key)
        whole = [n for own, n in self._by_key.items() if key in own]
        words = [n for own, n in self._by_key.items() if first in own]
        whole, words = (
            [n for n in some[:1000] if first in name_words(self.names[n])] for some in (whole, words)
        )
        alike = [self._by_key[own] for own in get_close_matches(key, self._by_key, NEAREST, cutoff)]
        starts = [n for own, n in self._by_key.items() if own.startswith(key)] if key else []
        return list(dict.fromkeys([*whole, *alike, *words, *starts]))[:NEAREST]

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


_OWNERS_COLUMN = {"command": "fetch-patents", "files": "TABLE", "column": "owners=NAME"}


def read_owners(dataset: Dataset) -> Owners:
    """With the patents in the catalogue's order."""
    catalogue = read_catalogue(dataset)
    lists = catalogue.table(["owners"], catalogue.positions())["owners"]
    return Owners(lists, current_aliases(dataset))
