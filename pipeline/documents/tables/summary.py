"""What a fetch tells its user about the documents that it left out."""

from collections import defaultdict
from collections.abc import Iterable

from msabert.notices import warn
from msabert.storage.patents.patents import Skipped

NAMED = 10


def warn_by_reason(verb: str, documents: Iterable[Skipped]) -> None:
    """A line per reason, with its count and the first few names."""
    by_reason = defaultdict(list)
    for item in documents:
        by_reason[item.reason].append(item.document + (f" ({item.detail})" if item.detail else ""))
    for reason, names in by_reason.items():
        more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
        warn(f"{verb} {len(names):,}, {reason}: {', '.join(names[:NAMED])}{more}")
