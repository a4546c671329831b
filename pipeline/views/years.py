"""By which date a chart counts patents, and what it then says."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dating:
    filed: int
    published: int
    """How many of the patents have each date."""

    @property
    def by_filing(self) -> bool:
        return self.filed >= 0.9 * self.published

    @property
    def title(self) -> str:
        return "Filings by year" if self.by_filing else "Publications by year"

    def note(self, patents: int) -> str:
        if not (dated := self.filed if self.by_filing else self.published):
            return "None of these patents has a filing or publication date in this folder."
        sentences = [
            "" if self.by_filing else "Too many of these patents lack a filing date to count by it.",
            f"{patents - dated:,} lack this date, and are not counted." if dated < patents else "",
            "The counts depend on which years the folder holds.",
            "The last years may be low, as filings are published late." if self.by_filing else "",
        ]
        return " ".join(filter(None, sentences))
