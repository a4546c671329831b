"""A patent's text in passages, which are compared with the elements of a claim."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msabert.pipeline.documents.claims import numbered_claims
from msabert.storage.patents.patents import SECTIONS, Patent

PASSAGE_WORDS = (12, 70)
_SENTENCE_END = re.compile(r"(?<=[;:])\s+|(?<=[.?!])\s+(?=[A-Z(\[])")


@dataclass(frozen=True)
class Passage:
    place: str
    """`abstract`, `claim 3`, and so on."""
    text: str


def passages_of(patent: Patent) -> list[Passage]:
    """All of a patent's text, in pieces of about a sentence."""
    parts = []
    for section, text in zip(SECTIONS, patent.sections, strict=True):
        if section == "claims":
            parts += [(f"claim {claim.number}", claim.text) for claim in numbered_claims(text)]
        else:
            parts += [(section, paragraph) for paragraph in text.split("\n")]
    return [Passage(place, piece) for place, text in parts for piece in _pieces(text)]


def _pieces(text: str) -> Iterator[str]:
    shortest, longest = PASSAGE_WORDS
    words: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        words += sentence.split()
        if len(words) >= shortest:
            size = -(-len(words) // -(-len(words) // longest))
            yield from (" ".join(words[at : at + size]) for at in range(0, len(words), size))
            words = []
    if words:
        yield " ".join(words)
