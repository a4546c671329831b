"""What the indexed patents cite, and what cites them. The publications of an application are one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from msabert.pipeline.labels.identity import applications
from msabert.pipeline.labels.uspto.citations import us_numbers
from msabert.pipeline.search.searcher import Hit, Searcher
from msabert.pipeline.sources.patentsview.reader import id_of
from msabert.storage.index.table import key_of
from msabert.storage.labels.citations import read_citation_info, read_citations


@dataclass(frozen=True)
class Cited:
    hit: Hit
    in_folder: int
    """How many of the folder's patents cite it."""
    in_field: int


@dataclass(frozen=True)
class Citations:
    searcher: Searcher
    until: date | None
    """The day of the last grant in the tables."""

    @classmethod
    def of(cls, searcher: Searcher) -> "Citations | None":
        """None if the folder was not given the USPTO's table."""
        info = read_citation_info(searcher.dataset)
        return cls(searcher, info.last_grant) if info else None

    def cites(self, id: str) -> list[Hit]:
        return self._hits(self._pairs(self.searcher.places([id]), "citing")[:, 1])

    def cited_by(self, id: str) -> list[Hit]:
        return self._hits(self._pairs(self.searcher.places([id]), "cited")[:, 0])

    def most_cited(self, field: Sequence[Hit], count: int) -> list[Cited]:
        """Those of the field that the folder's patents cite most."""
        field = [hit for hit in field if hit.shard]
        places = self.searcher.index.places(np.array([key_of(hit.id) for hit in field], np.int64))
        own = self._applications(places)
        citing, cited = self._applications(self._pairs(places, "cited").ravel()).reshape(-1, 2).T
        totals, within = (
            np.searchsorted(some, own, "right") - np.searchsorted(some, own)
            for some in (np.sort(cited), np.sort(cited[np.isin(citing, own)]))
        )
        best = np.lexsort((-within, -totals))[:count]
        return [Cited(field[n], int(totals[n]), int(within[n])) for n in best if totals[n]]

    def _applications(self, places: np.ndarray) -> np.ndarray:
        return applications(self.searcher.index.facts.links[places])

    def _pairs(self, places: np.ndarray, column: str) -> np.ndarray:
        """The places of (citing, cited), once for two applications, with `places` in that column."""
        index = self.searcher.index
        same = np.isin(applications(index.facts.links), self._applications(places))
        numbers = us_numbers(index.take(np.flatnonzero(same))["id"].combine_chunks())
        named, pairs = np.unique(
            read_citations(self.searcher.dataset, column, numbers).ravel(), return_inverse=True
        )
        keys = np.array([key_of(id_of(number)) for number in named.tolist()], np.int64)
        pairs = index.places(keys)[pairs].reshape(-1, 2)
        pairs = pairs[(pairs >= 0).all(1)]  # Some may have been removed since.
        joined = self._applications(pairs.ravel()).reshape(-1, 2)
        first = np.unique(joined, axis=0, return_index=True)[1]
        return pairs[first[joined[first, 0] != joined[first, 1]]]

    def _hits(self, places: np.ndarray) -> list[Hit]:
        """The latest first."""
        hits = self.searcher.hits(self.searcher.index.take(np.sort(places)), np.zeros(len(places)))
        return sorted(hits, key=lambda hit: (hit.published or date.min, hit.id), reverse=True)
