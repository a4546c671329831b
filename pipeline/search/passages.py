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
_SPELLED = 1.1
"""A word counts a little more than its other forms."""
_WORD_END = r"(?![^\W_])"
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
    wanted = [
        (_start(word), _at_word(_start(word)), _at_word(word, _WORD_END), stem(word), word, weight)
        for word, weight in weights.items()
    ]

    def at_most(text: str) -> float:
        return sum(
            weight * (_SPELLED if exact.search(text) else 1)
            for start, begins, exact, _, _, weight in wanted
            if start in text and begins.search(text)
        )

    def weight(text: str) -> float:
        words = stems_of(text)
        stems = set(words.values())
        return sum(
            w * (_SPELLED if word in words else 1) for *_, root, word, w in wanted if root in stems
        )

    best, most = None, 0.0
    for section in (*SECTIONS[1:], SECTIONS[0]):
        if not phrase and most > sum(weights.values()):  # It has them all, and some as spelled.
            break
        whole = folded(text := getattr(patent, section))
        if not phrase and at_most(whole) <= most:
            continue
        paragraphs = [
            (at_most(plain) + _QUOTED * bool(phrase), paragraph)
            for paragraph, plain in zip(text.split("\n"), whole.split("\n"), strict=True)
            if not phrase or phrase.search(plain)
        ]
        for bound, paragraph in sorted(paragraphs, key=lambda found: -found[0])[:_PARAGRAPHS]:
            number = claim_number(paragraph) if section == "claims" else None
            for piece in _pieces(paragraph) if bound > most else ():
                if at_most(plain := folded(piece)) > most or phrase:
                    value = weight(piece) + _QUOTED * bool(phrase and phrase.search(plain))
                    if value > most:
                        best, most = Passage(f"claim {number}" if number else section, piece), value
    return best


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Whole words in this order, whatever signs stand between them in a paragraph of folded text."""
    first, *rest = re.findall(r"[^\W_]+", folded(phrase)) or [phrase]
    return _at_word(first, "".join(rf"(?:[^\w\n]|_)+{word}" for word in rest) + _WORD_END)


def _at_word(start: str, rest: str = "") -> re.Pattern[str]:
    """With the look-behind after `start`, the engine can skip ahead to it."""
    return re.compile(rf"{re.escape(start)}(?<![^\W_]{re.escape(start)}){rest}")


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
