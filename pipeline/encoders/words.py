"""Words: which tokens are words, which words are forms of one another, and where a term stands."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import snowballstemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from msabert.notices import MsabertError

_TECHNICAL = {
    "back",
    "bottom",
    "empty",
    "fill",
    "fire",
    "front",
    "mill",
    "side",
    "thick",
    "thin",
    "top",
}
_PATENT_FILLERS = {"said", "thereof", "thereto", "therefrom", "therewith", "herein", "respectively"}
STOP_WORDS = frozenset(ENGLISH_STOP_WORDS - _TECHNICAL | _PATENT_FILLERS | {"does", "did", "having"})

_PLURAL_ENDINGS = [
    *(("y", "ies"), ("f", "ves"), ("fe", "ves"), ("man", "men"), ("child", "children")),
    *(("foot", "feet"), ("tooth", "teeth"), ("mouse", "mice"), ("die", "dice")),
    *(("is", "es"), ("ix", "ices"), ("ex", "ices"), ("us", "i"), ("um", "a"), ("a", "ae")),
    *(("erion", "eria"), ("enon", "ena")),
]

TERM_CHARACTERS = 200
PASSAGE_MASKS = 20
_GAP = r"[\s\-\u2010-\u2015]+"
_TYPED_MASK = re.compile(r"\[MASK\]|<mask>", re.IGNORECASE)


def plurals(word: str) -> set[str]:
    """Every way that a lower-case noun might form its plural; most of them are no words."""
    forms = {word.removesuffix(one) + many for one, many in _PLURAL_ENDINGS if word.endswith(one)}
    regular = word + "es" if word.endswith(("s", "x", "z", "ch", "sh", "o")) else word + "s"
    return {form for form in forms if len(form) > 3 or len(word) == 3} | {regular}


@lru_cache(maxsize=2**18)
def stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word.lower()))


def inflections(term: Iterable[str], words: Iterable[str]) -> set[str]:
    """Those of `words` that are a form of one of the term's words. Both are in lower case."""
    parts = set(term)
    forms = parts.union(*map(plurals, parts))
    stems = set(map(stem, parts))
    # Stemming a whole vocabulary is slow, and a stem keeps its word's first two letters.
    starts = {part[:2] for part in parts}
    return {
        word
        for word in words
        if word in forms or plurals(word) & parts or (word[:2] in starts and stem(word) in stems)
    }


def singulars(words: Iterable[str]) -> Mapping[str, str]:
    """Maps each plural among lower-case `words` to its singular, if that is among them too."""
    known = set(words)
    return {many: one for one in sorted(known) if len(one) > 2 for many in plurals(one) & known}


def whole_words(tokenizer: Any) -> dict[int, str]:
    """The tokens that start a word and are all letters, as text.

    WordPiece marks the pieces that continue a word; BPE and SentencePiece mark those that start one.
    """
    tokens = tokenizer.tokenize(" the")
    mark = tokens[0][0] if tokens and not tokens[0].lower().startswith("t") else ""
    decoder = tokenizer.backend_tokenizer.decoder
    words = {
        index: decoder.decode([token]).strip() if mark else token
        for token, index in tokenizer.get_vocab().items()
        if token.startswith(mark)
    }
    return {index: words[index] for index in sorted(words) if words[index].isalpha()}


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
