"""When a folder's patents were filed, and which years it covers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msabert.notices import warn
from msabert.pipeline.encoders.words import stem
from msabert.pipeline.measures.terms import Terms
from msabert.storage.patents.catalogue import Catalogue

WINDOW = 5
"""Calendar years."""
SECTIONS = ("title", "abstract", "claims")
STRAY = 0.005
"""So large a share of the dates at each end does not extend the folder's span."""
PUBLISHED = 0.9
"""A year's filings are in once this share of the folder's patents would have been published."""


@dataclass(frozen=True)
class Timeline:
    catalogue: Catalogue
    days: np.ndarray
    """By position, the day of filing or else of publication."""
    years: np.ndarray
    """The year of that day, or 0 for a patent without one."""
    first: int
    last: int
    """These two years are taken to be incomplete."""

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Timeline":
        dates = catalogue.table(["filing_date", "publication_date"], catalogue.positions())
        filed, published = (column.to_numpy().astype("datetime64[D]") for column in dates.columns)
        days = np.where(np.isnat(filed), published, filed)
        if count := (np.isnat(filed) & ~np.isnat(days)).sum():
            warn(f"{count:,} patents have no filing date, so the measures take that of publication.")
        if count := np.isnat(days).sum():
            warn(f"{count:,} patents have no date at all, and take no part in the measures.")
        if count == len(days):
            return cls(catalogue, days, np.zeros(len(days), int), 0, 0)
        start, end = _span(days)
        # A folder of some years' publications lacks the early filings that came out before it,
        # and the late ones that are still pending.
        if len(lags := (published - filed)[~np.isnat(published - filed)]) > len(days) / 2:
            earliest, latest = _span(published)
            lag = np.sort(lags)[int(PUBLISHED * (len(lags) - 1))]
            start, end = max(start, earliest), min(end, latest - lag)
        years = np.where(np.isnat(days), 0, _year(days))
        return cls(catalogue, days, years, int(_year(start)), int(_year(end)))

    @cached_property
    def covered(self) -> set[int]:
        return {year for year in np.unique(self.years).tolist() if self.first < year < self.last}

    @cached_property
    def with_past(self) -> list[int]:
        """The years whose preceding window is covered."""
        return sorted(y + WINDOW for y in self.covered if self.covered >= {*range(y, y + WINDOW)})

    @cached_property
    def with_future(self) -> list[int]:
        """The covered years whose following window is covered too."""
        return [year - WINDOW - 1 for year in self.with_past if year - WINDOW - 1 in self.covered]

    @cached_property
    def terms(self) -> Terms:
        return Terms.read(self.catalogue, np.flatnonzero(self.years), SECTIONS, stem)

    def filed(self, year: int) -> np.ndarray:
        return np.flatnonzero(self.years == year)

    def __str__(self) -> str:
        if not self.covered:
            return "It covers no whole year of filing."
        return f"Its whole years of filing lie between {min(self.covered)} and {max(self.covered)}."


def _span(days: np.ndarray) -> tuple[np.datetime64, np.datetime64]:
    days = np.sort(days[~np.isnat(days)])
    return days[stray := int(STRAY * len(days))], days[-1 - stray]


def _year(days: np.ndarray | np.datetime64) -> np.ndarray:
    return days.astype("datetime64[Y]").astype(int) + 1970
