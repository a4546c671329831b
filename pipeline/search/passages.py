"""A patent's text in pieces of about a sentence, and the piece that has a query's words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msabert.patent.claims import numbered_claims
from msabert.patent.claims_text import claim_number
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.encoders.words import stem
from msabert.pipeline.search.entries import folded, stems_of

PASSAGE_WORDS = (12, 70)
_PARAGRAPHS = 20
_QUOTED = 1000
"""A piece with the phrase outweighs any without it."""
_SENTENCE_END = re.compile(r"(?<=[;:])\s+|(?<=[.?!])\s+(?=[A-Z(\[])")


@dataclass(frozen=True)
class Passage:
    place: str
    """`abstract`, `claim 3`, and so on."""
    text: str


def passages_of(patent: Patent) -> list[Passage]:
    """All of a patent's text."""
    parts = []
    for section, text in zip(SECTIONS, patent.sections, strict=True):
        if section == "claims":
            parts += [(f"claim {claim.number}", claim.text) for claim in numbered_claims(text)]
        else:
            parts += [(section, paragraph) for paragraph in text.split("\n")]
    return [Passage(place, piece) for place, text in parts for piece in _pieces(text)]


def passage_with(
    patent: Patent, weights: Mapping[str, float], phrase: re.Pattern[str] | None = None
) -> Passage | None:
    """The piece whose words weigh most, in a paragraph with the phrase. None if it has no such word.

    Only the paragraphs that might have the words are split and stemmed.
    """
    starts = [(_start(word), word, w) for word, w in weights.items()]

    def at_most(text: str) -> float:
        return sum(w * (1.1 if word in text else 1) for start, word, w in starts if start in text)

    def weight(text: str) -> float:
        """A word's other forms count a little less than the word."""
        words = stems_of(text)
        stems = set(words.values())
        return sum(w * (1.1 if word in words else 1) for _, word, w in starts if stem(word) in stems)

    paragraphs = [
        (at_most(plain), section, paragraph)
        for section in (*SECTIONS[1:], SECTIONS[0])
        for text in [getattr(patent, section)]
        for paragraph, plain in zip(text.split("\n"), folded(text).split("\n"), strict=True)
        if not phrase or phrase.search(plain)
    ]
    best, most = None, 0.0
    for bound, section, paragraph in sorted(paragraphs, key=lambda found: -found[0])[:_PARAGRAPHS]:
        if bound <= most and (best or not phrase):
            break
        number = claim_number(paragraph) if section == "claims" else None
        for piece in _pieces(paragraph):
            if at_most(plain := folded(piece)) > most or phrase:
                value = weight(piece) + _QUOTED * bool(phrase and phrase.search(plain))
                if value > most:
                    best, most = Passage(f"claim {number}" if number else section, piece), value
    return best


def _start(word: str) -> str:
    """What all forms of the word begin with: "bod" for body and bodies."""
    root = stem(word)
    root = root[:-1] if root.endswith(("i", "e")) else root
    return root if word.startswith(root) else word[:2]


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
