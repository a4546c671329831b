"""Each owner's patents within some limits, and the owners whose portfolios are most alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from msabert.notices import MsabertError
from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.labels.identity import application_link, applications
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.sources.owners.aliases import current_aliases
from msabert.pipeline.sources.owners.register import Owners
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue

SIMILARITY = (
    "Similarity is the cosine of two owners' mean text vectors, after the folder's mean is taken off. "
    "It runs from -1 to 1, and compares owners within this folder only."
)


class Portfolios:
    """An application with several publications counts once. A joint patent counts for each owner."""

    def __init__(self, owners: Owners, keys: np.ndarray, allowed: np.ndarray, limits: Limits) -> None:
        """`keys` number each patent's application."""
        self.owners, self.limits = owners.require(), limits
        pairs = pd.DataFrame(dict(zip(("patent", "owner"), owners.held.nonzero(), strict=True)))
        pairs = pairs[allowed[pairs["patent"]]]
        pairs = pairs[~pairs.assign(patent=keys[pairs["patent"]]).duplicated()]
        self.held = sparse.csr_array(
            (np.ones(len(pairs), np.float32), (pairs["owner"], pairs["patent"])),
            owners.held.shape[::-1],
        )
        """(owners, patents)"""
        self.counts = np.diff(self.held.indptr)
        self.patents = len(pd.unique(keys[allowed]))
        self.unowned = self.patents - len(pd.unique(keys[pairs["patent"]]))
        if not len(pairs):
            raise MsabertError(f"The folder has no patent{limits} that has an owner.")

    @classmethod
    def stored(cls, dataset: Dataset) -> "Portfolios":
        """Of all patents. It needs no index."""
        catalogue = read_catalogue(dataset).require()
        table = catalogue.table(["id", "application_number", "owners"], catalogue.positions())
        numbers = zip(table[0].to_pylist(), table[1].to_pylist(), strict=True)
        keys, _ = pd.factorize(pd.Series([application_link(id, own) or id for id, own in numbers]))
        owners = Owners(table["owners"], current_aliases(dataset))
        return cls(owners, keys, np.ones(len(keys), bool), Limits())

    def places(self, owner: int) -> np.ndarray:
        return self.held.indices[self.held.indptr[owner] : self.held.indptr[owner + 1]]

    def find(self, typed: str) -> int:
        if not self.counts[owner := self.owners.find(typed)]:
            raise MsabertError(f"{self.owners.names[owner]} has no patent{self.limits}.")
        return owner

    def table(self) -> pa.Table:
        order = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)].tolist()
        return pa.table(
            {
                "owner": [self.owners.names[n] for n in order],
                "patents": self.counts[order].astype(np.int64),
                "spellings": ["; ".join(self.owners.spellings(n)) for n in order],
            }
        )

    def sentences(self) -> Iterator[str]:
        owned = self.patents - self.unowned
        yield (
            f"{np.count_nonzero(self.counts):,} owners hold {owned:,} of the folder's "
            f"{self.patents:,} patents{self.limits}. A joint patent counts for each of its owners."
        )

    def account(self, owner: int) -> str:
        """Which names were counted as this owner, and which like ones were not."""
        names, name = self.owners.spellings(owner), self.owners.names[owner]
        count = int(self.counts[owner])
        text = f"“{name}” has {count:,} patent{'s' if count != 1 else ''}{self.limits}"
        if len(names) > 1:
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            text += f", under the names {', '.join(f'“{name}”' for name in names[:5])}{more}"
        others = [n for n in self.owners.resembling(owner) if self.counts[n]]
        apart = ", ".join(f"“{self.owners.names[n]}” ({self.counts[n]:,})" for n in others)
        return f"{text}." + (f" Similar names that count apart: {apart}." if apart else "")


class IndexedPortfolios(Portfolios):
    def __init__(self, searcher: Searcher, limits: Limits) -> None:
        self.searcher, index = searcher, searcher.index
        allowed = index.allowed(limits.filter())
        super().__init__(searcher.owners, applications(index.facts.links), allowed, limits)

    @cached_property
    def vectors(self) -> np.ndarray:
        """(owners, width), of length 1."""
        by_patent, centre = self.held.T.tocsr(), self.searcher.ranker.centre
        sums = np.zeros((len(self.counts), len(centre)), np.float32)
        for places, vectors in self.searcher.index.vector_batches():
            owners = np.unique((held := by_patent[places]).indices)
            sums[owners] += held[:, owners].T @ unit(vectors - centre)
        return unit(sums)

    @cached_property
    def filed(self) -> np.ndarray:
        return self.searcher.index.scan(["filed"])["filed"].to_numpy()


def portfolios_of(searcher: Searcher, limits: Limits) -> IndexedPortfolios:
    """The latest are kept, until the index or the aliases change."""
    return _kept(searcher, searcher.owners, limits)


@lru_cache(1)
def _kept(searcher: Searcher, _: Owners, limits: Limits) -> IndexedPortfolios:
    return IndexedPortfolios(searcher, limits)


@dataclass(frozen=True)
class Competitors:
    """All other owners, the closest to one first."""

    portfolios: IndexedPortfolios
    owner: int

    @cached_property
    def similarities(self) -> np.ndarray:
        vectors = self.portfolios.vectors
        return (vectors @ vectors[self.owner]).astype(float).round(4)

    @cached_property
    def order(self) -> np.ndarray:
        order = np.argsort(-self.similarities, kind="stable")
        return order[(order != self.owner) & (self.portfolios.counts[order] > 0)]

    def table(self) -> pa.Table:
        names = self.portfolios.owners.names
        return pa.table(
            {
                "owner": pa.array([names[n] for n in self.order.tolist()], pa.string()),
                "patents": self.portfolios.counts[self.order].astype(np.int64),
                "similarity": self.similarities[self.order],
            }
        )

    def sentences(self) -> Iterator[str]:
        yield self.portfolios.account(self.owner)
        yield f"The {len(self.order):,} other owners are ranked by their patents' text. {SIMILARITY}"
        if 2 * self.portfolios.counts[self.owner] > self.portfolios.patents:
            yield "This owner holds most of these patents, so the similarities say little."
