"""What the search knows of a document, be it an indexed patent or a query."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from msabert.pipeline.labels.identity import links_of
from msabert.pipeline.search.terms import Terms
from msabert.storage.index.table import NO_DAY, key_of
from msabert.storage.patents.patents import Patent

DESCRIPTION_CHARACTERS = 20_000
"""Words are indexed from this much of a description: as a rule, its background and summary."""


@dataclass(frozen=True)
class Entry:
    patent: Patent
    vector: np.ndarray
    terms: Terms
    links: np.ndarray
    """Two documents that agree in one of these keys are one patent, or of one family."""
    as_document: np.ndarray | None = None
    """For a query whose prompt is not a document's: the vector that it would have in the index."""

    @classmethod
    def of(cls, patent: Patent, vector: np.ndarray) -> Self:
        text = "\n".join([*patent.sections[:3], patent.description[:DESCRIPTION_CHARACTERS]])
        links = (*links_of(patent, by_title=False), None)  # An open index fills in the invention.
        return cls(patent, vector, Terms.of(text), np.array(list(map(key_of, links))))

    @property
    def published(self) -> int:
        return day_number(self.patent.publication_date)

    @property
    def filed(self) -> int:
        return day_number(self.patent.filing_date)

    @property
    def section(self) -> int:
        return ord(self.patent.cpc[0][0]) if self.patent.cpc else 0


def day_number(day: date | None) -> int:
    return day.toordinal() if day else NO_DAY
