"""Which tokens of a vocabulary are words, and which words are forms of one another."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import snowballstemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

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
