"""Two versions of a draft's claims: which claim became which, and what that did to its chart."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from msabert.patent.claims import Claim, numbered_claims

SAME_CLAIM, SAME_ELEMENT = 0.4, 0.5
"""Two texts are versions of one if they share this much of their words."""
KEPT = 0.8
"""So are they if the later keeps more than this share of the earlier's words, whatever it adds."""
_PLAIN = frozenset(
    "a an the said of to in on at by for with and or is are that which wherein comprising "  # noqa: SIM905
    "comprises further claim according".split()
)
Piece = tuple[Literal["same", "deleted", "inserted"], str]


@dataclass(frozen=True)
class Charted:
    """What one claim's chart showed."""

    number: int
    patents: list[str]
    elements: list[tuple[str, list[str]]]
    """Each element's text, and the patents that match it well."""
    dependent: bool = False

    @property
    def texts(self) -> list[str]:
        return [text for text, _ in self.elements]


def paired_claims(old: Sequence[Charted], new: Sequence[Charted]) -> dict[int, Charted]:
    """The earlier chart for each place in `new` that has one. Numbers only break ties."""
    texts = ([" ".join(chart.texts) for chart in charts] for charts in (old, new))
    pairs = _paired(
        *texts,
        least=SAME_CLAIM,
        distance=lambda a, b: (
            1000 * (old[a].dependent != new[b].dependent) + abs(old[a].number - new[b].number)
        ),
    )
    return {place: old[before] for place, before in pairs.items()}


def chart_changes(old: Sequence[Charted], new: Sequence[Charted]) -> tuple[list[list[str]], list[str]]:
    """Sentences for each new chart, and one for each earlier claim that has no successor."""
    pairs = paired_claims(old, new)
    changes = [
        list(_changes(pairs[n], chart)) if n in pairs else ["No claim of the earlier chart is like it."]
        for n, chart in enumerate(new)
    ]
    gone = [
        f"The earlier claim {chart.number} is no longer charted: “{'; '.join(chart.texts)[:200]}”."
        for chart in old
        if not any(chart is other for other in pairs.values())
    ]
    return changes, gone


def _changes(old: Charted, new: Charted) -> Iterator[str]:
    """A match is lost or gained only in a patent that both charts have."""
    if old.number != new.number:
        yield f"It was claim {old.number}."
    both = [id for id in new.patents if id in old.patents]
    if came := _without(new.patents, both):
        yield f"New in the chart: {', '.join(came)}."
    for id in _without(old.patents, both):
        if any(id in ids for _, ids in old.elements):
            yield f"{id} matched before, and was not matched again. It may lie outside the dates."
        else:
            yield f"{id} has left the chart. It matched no element well."
    pairs = _paired(old.texts, new.texts, least=SAME_ELEMENT)
    for place, (text, ids) in enumerate(new.elements):
        name = f"Element [{place + 1}]"
        if place not in pairs:
            yield f"{name} is new. It matches well in {', '.join(ids) or 'none of these patents'}."
            continue
        earlier, had = old.elements[pairs[place]]
        if text != earlier:
            yield f"{name} is reworded."
        for verb, found in (
            ("lost its match in", [id for id in both if id in had and id not in ids]),
            ("gained a match in", [id for id in both if id in ids and id not in had]),
            ("still matches well in", [id for id in had if id in ids and text != earlier]),
            ("also matches well in", _without(ids, both)),
        ):
            if found:
                yield f"{name} {verb} {', '.join(found)}."
    for place, (text, ids) in enumerate(old.elements):
        if place not in pairs.values():
            yield f"“{text}” is gone. It matched well in {', '.join(ids) or 'no charted patent'}."


def marked_claims(first: str, latest: str) -> list[list[Piece]]:
    """Each latest claim with its changes, then each claim that is gone."""
    old, new = numbered_claims(first), numbered_claims(latest)
    texts = ([" ".join(claim.added_elements) for claim in claims] for claims in (old, new))
    pairs = _paired(*texts, least=SAME_CLAIM, distance=lambda a, b: abs(old[a].number - new[b].number))
    marked = [_marked(old[pairs[n]] if n in pairs else None, claim) for n, claim in enumerate(new)]
    return marked + [_marked(claim, None) for n, claim in enumerate(old) if n not in pairs.values()]


def _marked(old: Claim | None, new: Claim | None) -> list[Piece]:
    was, now = (
        [f"{claim.number}.", *re.findall(r"\s*(?:\w+|\S)", f" {claim.text}")] if claim else []
        for claim in (old, new)
    )
    pieces: list[Piece] = []
    for change, a, b, c, d in SequenceMatcher(None, was, now, len(now) > 2000).get_opcodes():
        before, after = "".join(was[a:b]), "".join(now[c:d])
        pieces += [("same", after)] if change == "equal" else [("deleted", before), ("inserted", after)]
    return [piece for piece in pieces if piece[1]]


def _paired(
    old: Sequence[str],
    new: Sequence[str],
    *,
    least: float,
    distance: Callable[[int, int], int] = lambda a, b: abs(a - b),
) -> dict[int, int]:
    """The place in `old` for each place in `new`. The most alike are paired first."""
    was, now = (
        [set(re.findall(r"\w+", text.lower())) - _PLAIN for text in texts] for texts in (old, new)
    )
    ranked = sorted(
        (old[a] != new[b], -shared, distance(a, b), a, b)
        for a, first in enumerate(was)
        for b, second in enumerate(now)
        if (shared := 2 * len(first & second) / max(1, len(first) + len(second))) >= least
        or old[a] == new[b]
        or len(first & second) > max(1, KEPT * len(first))
    )
    pairs: dict[int, int] = {}
    taken = set()
    for *_, a, b in ranked:
        if b not in pairs and a not in taken:
            pairs[b] = a
            taken.add(a)
    return pairs


def _without(some: Iterable[str], others: Sequence[str]) -> list[str]:
    return [item for item in some if item not in others]
