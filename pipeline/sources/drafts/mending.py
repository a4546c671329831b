"""Mending a PDF's text: spaced punctuation, ligatures, and words that were split or run together.

A word is known from the rest of the document, and else from symspellpy's list of English words.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from string import punctuation
from typing import Literal
from unicodedata import normalize

from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.english import english

Origin = Literal["typed", "typeset", "recognised"]
"""A typesetter adds hyphens at the ends of lines. Text recognition often drops them again."""

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_LOST_LIGATURE = re.compile(r"\?(?=[a-z])|\?(?<=[a-z]\?)")
_BEFORE_MARK = re.compile(r" (?=[,;:)\]”](?!\w)|\.(?![\w]| \.))")
_AFTER_MARK = re.compile(r"([(\[“]) ")
# Only where every mark has a space before it are these no dashes, quotes or ends of sentences.
_ALL_SPACED = (
    (re.compile(r" ([-/]) (?<=[\w)%.] . )(?=[\w(])"), r"\1"),
    (re.compile(r" (['’]) (?=s\b)"), r"\1"),
    (re.compile(r" \. (?<=\d \. )(?=\d)"), "."),
    (re.compile(r" \. (?<=\b[A-Za-z] \. )(?=[A-Za-z] \.)"), "."),
    (re.compile(r" , (?<=\d , )(?=000\b)| , (?<=\b\d , )(?=\d{3} , \d{3}\b)"), ","),
    (re.compile(r" , (?<=\d,\d{3} , )(?=\d{3}\b)"), ","),
    (re.compile(r" ([%°])"), r"\1"),
)
_LINE_END = re.compile(r"(?<![^\W\d])([^\W\d]+)( ?[-¬\xad])?$")
_LINE_START = re.compile(r"([^\W\d]+)\S*")
_SHORT_WORDS = {"a", "an", "and", "as", "by", "for", "in", "of", "on", "or", "the", "to", "with"}
_COMMONEST = 500_000_000
"""About a hundred words have a higher count."""
_MARKS = str.maketrans(dict.fromkeys(punctuation.replace("-", "").replace("?", "") + "“”", " "))


def _count(word: str) -> int:
    return int(english().get(word, 0))


def tidied(text: str) -> str:
    """Without the spaces that text recognition puts around punctuation. Lines stay lines."""
    if 2 * text.count(" ,") + text.count(" )") > text.count(",") + text.count(")") / 2:
        for pattern, replacement in _ALL_SPACED:
            text = pattern.sub(replacement, text)
    return _AFTER_MARK.sub(r"\1", _BEFORE_MARK.sub("", text))


class Mender:
    """`texts` are the document's lines."""

    def __init__(self, texts: Sequence[str], origin: Origin = "typed") -> None:
        self._origin, self._whole = origin, "\n".join(texts).lower()
        # At either end of a line stands what may be half a word.
        inner = "\n".join([text.partition(" ")[2].rpartition(" ")[0] for text in texts])
        self._text = _without_ligatures(inner).lower().translate(_MARKS)
        self._words = Counter(self._text.split())

    def lines(self, lines: list[DraftLine]) -> list[DraftLine]:
        """A word that is broken over two lines ends up whole on the first."""
        texts = _without_ligatures("\n".join([line.text for line in lines])).split("\n")
        aparts = [line.apart for line in lines]
        if self._origin == "recognised":
            texts = [self._with_ligatures(text) if "?" in text else text for text in texts]
        for place in range(len(lines) - 1):
            if (joined := self._joined(texts[place], texts[place + 1])) is not None:
                texts[place], texts[place + 1], aparts[place + 1] = *joined, False
        rows = zip(texts, aparts, strict=False)
        return [DraftLine(text, None, apart) for text, apart in rows if text]

    def prose(self, text: str) -> str:
        """Join the halves of a word inside a line, as in `correspond ing`."""
        words: list[str] = []
        for word in text.split(" ") if self._origin == "recognised" else [text]:
            start, end = words[-1].lower() if words else "", word.rstrip(",;:.")
            is_split = start and end and start + end in self._words and end.islower()
            if is_split and not (_count(start) and _count(end)) and _count(start + end):
                words[-1] += word
            else:
                words.append(word)
        return " ".join(words)

    def title(self, text: str) -> str:
        """Recognition is at its worst on bold capitals. The other words show what is meant."""
        if self._origin != "recognised":
            return text
        return re.sub(r"\b[A-Z]{3,30}\b", lambda found: self._meant(found[0].lower()).upper(), text)

    def _meant(self, word: str) -> str:
        if _count(word) and len(word) > 3:
            return word
        slips = [w for w in _slips(word) if _count(w) and len(word) > (4 if w in self._whole else 6)]
        if len(slips) == 1 and self._whole.count(word) <= self._whole.count(slips[0]):
            return slips[0]
        halves = ((word[:cut], word[cut:]) for cut in range(1, len(word)))
        readings = [
            f"{start} {end}"
            for start, end in halves
            if all(w in _SHORT_WORDS or (len(w) > 3 and self._is_usual(w)) for w in (start, end))
            and (_SHORT_WORDS & {start, end} or f"{start} {end}" in self._text)
            and f"{start} {end}" not in ("a an", "a as", "a on", "a in")
        ]
        return readings[0] if len(readings) == 1 and self._words[word] < 2 else word

    def _is_usual(self, word: str) -> bool:
        return word in self._words or _count(word) > 0

    def _joined(self, line: str, following: str) -> tuple[str, str] | None:
        """Both lines after the change, if a word runs from one into the other."""
        if not (line[-1:] in "-¬\xad" or (self._origin == "recognised" and line[-1].isalpha())):
            return None
        first = _LINE_END.search(line, max(0, line.rfind(" ", 0, -2)))
        if not (first and (second := _LINE_START.match(following))):
            return None
        start, end = first[1].lower(), second[1].lower()
        compound = f"{start}-{end}" in self._words or start in ("self", "non")
        written = start + end in self._words
        if not second[1].islower() and not (written and (first[2] or not _count(end))):
            link = "-" if first[2] == "-" else None
        elif first[2]:
            typeset = self._origin != "typed" or first[2] != "-"
            one_word = _count(start + end) or not (self._is_usual(start) and self._is_usual(end))
            link = "" if written or (typeset and not compound and one_word) else "-"
        elif self._is_split(start, end):
            link = ""
        else:
            link = "-" if compound and f"{start} {end}" not in self._text else None
        if link is None:
            return None
        rest = second[0] if link or first[1].isupper() else end + second[0][len(end) :]
        return line[: first.end(1)] + link + rest, following[second.end() :].lstrip()

    def _is_split(self, start: str, end: str) -> bool:
        """Whether these are the halves of one word, with no hyphen left to show it."""
        whole, words = start + end, self._words
        if min(len(start), len(end)) < 2:
            return False
        if start in words and end in words:
            return whole in words and f"{start} {end}" not in self._text
        if whole in words or _count(whole):
            # `small est` is one word, and `may be` is two.
            rarer = min(_count(start), _count(end))
            return whole in words or rarer < min(20 * _count(whole), max(5 * _count(whole), _COMMONEST))
        # Two pieces that mean nothing alone are a rare word.
        return not (start in words or self._is_usual(end) or (len(start) > 4 and _count(start)))

    def _with_ligatures(self, text: str) -> str:
        """`?uid` as `fluid`, where a font's fi or fl had no letters."""

        def word(found: re.Match[str]) -> str:
            parts = found[0].split("?")
            if not 1 < len(parts) < 4 or (not parts[-1] and self._is_usual(found[0][:-1].lower())):
                return found[0]
            options = product(("fi", "fl", "ff", "ffi", "ffl"), repeat=len(parts) - 1)
            readings = ["".join(map(str.__add__, parts, (*option, ""))) for option in options]
            best = max(readings, key=lambda reading: _count(reading.lower()))
            if _count(best.lower()):
                return best
            # Half a word or a rare one. Before a consonant only fi can stand.
            return re.sub(r"\?(?=[b-df-hj-np-tv-xz])", "fi", found[0])

        return re.sub(r"[A-Za-z?]{2,}", word, text) if _LOST_LIGATURE.search(text) else text


def _without_ligatures(text: str) -> str:
    return _LIGATURE.sub(lambda found: normalize("NFKC", found[0]), text)


def _slips(word: str) -> set[str]:
    """The word with one thin letter more or less, which is how recognition slips."""
    cuts = [(word[:cut], word[cut:]) for cut in range(1, len(word))]
    longer = {start + letter + end for start, end in cuts for letter in "il"}
    return longer | {start + end[1:] for start, end in cuts if end[0] in "il"}
