"""Finding a term in text."""

import re
from dataclasses import dataclass
from itertools import islice

from msabert.notices import MsabertError
from msabert.pipeline.encoders.words import plurals

TERM_CHARACTERS = 200
PASSAGE_MASKS = 20
_GAP = r"[\s\-\u2010-\u2015]+"
_TYPED_MASK = re.compile(r"\[MASK\]|<mask>", re.IGNORECASE)


@dataclass(frozen=True)
class MaskedPassage:
    """The text on both sides of one use of a term."""

    before: str
    after: str
    section: str = "abstract"
    patent: str | None = None


@dataclass(frozen=True)
class Term:
    text: str

    @classmethod
    def parse(cls, typed: str) -> "Term":
        text = " ".join(re.sub('["“”]', " ", typed).split())
        if not any(map(str.isalnum, text)) or len(text) > TERM_CHARACTERS:
            raise MsabertError(
                f"The term must be a word or a phrase of at most {TERM_CHARACTERS} characters."
            )
        return cls(text)

    def __str__(self) -> str:
        return self.text

    @property
    def words(self) -> list[str]:
        return [word for word in re.split(_GAP, self.text.lower()) if word]

    def pattern(self, plural: bool = False) -> re.Pattern[str]:
        """Whole words in any case, with spaces and hyphens alike."""
        *first, last = self.words
        endings = "|".join(map(re.escape, sorted(plurals(last)) if plural else [last]))
        phrase = _GAP.join([*map(re.escape, first), f"(?:{endings})"])
        return re.compile(rf"(?<!\w){phrase}(?!\w)", re.IGNORECASE)


def passages_in(text: str, term: Term, section: str) -> list[MaskedPassage]:
    """One passage for each typed mask, else for each use of the term, else of its plural."""

    def filled(side: str) -> str:
        return term.text.join(_TYPED_MASK.split(side))

    for pattern in (_TYPED_MASK, term.pattern(), term.pattern(plural=True)):
        if matches := list(islice(pattern.finditer(text), PASSAGE_MASKS)):
            return [
                MaskedPassage(filled(text[: match.start()]), filled(text[match.end() :]), section)
                for match in matches
            ]
    raise MsabertError(
        f'"{term}" does not occur in the text. Give a passage that uses it, or put [MASK] there.'
    )
