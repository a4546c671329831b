"""What ties patents together, so that no split separates them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from msabert.pipeline.formats.numbers import application_number

FAMILY = "family:"
SAME_TEXT = "text:"
"""Ties patents that have no abstract, and whose other sections are equal."""


@dataclass(frozen=True, slots=True)
class Member:
    """A patent as the split sees it. Two that share a link are in one group."""

    id: str
    links: tuple[str, ...] = ()
    stratum: str = ""
    """A random split spreads each stratum over the splits in proportion."""
    day: date | None = None
    has_outcome: bool = False
    """Whether it has a label other than CPC."""


def abstract_link(abstract: str | None) -> str | None:
    words = re.findall(r"\w+", (abstract or "").casefold())
    if not words:
        return None
    return "abstract:" + hashlib.blake2b(" ".join(words).encode(), digest_size=12).hexdigest()


def application_link(number: str | None) -> str | None:
    known = application_number(number or "") or (number or "").strip()
    return f"application:{known}" if re.search("[1-9]", known) else None


def by_link(members: Iterable[Member]) -> dict[str, list[Member]]:
    sharing = defaultdict(list)
    for member in members:
        for link in member.links:
            sharing[link].append(member)
    return sharing


def groups_of(members: Sequence[Member]) -> list[list[Member]]:
    """The connected sets, each led by its smallest id."""
    sharing = by_link(members)
    seen = set()
    groups = []
    for first in sorted(members, key=lambda member: member.id):
        if first.id in seen:
            continue
        seen.add(first.id)
        group = [first]
        for member in group:
            for link in member.links:
                for other in sharing.pop(link, ()):
                    if other.id not in seen:
                        seen.add(other.id)
                        group.append(other)
        groups.append(group)
    return groups
