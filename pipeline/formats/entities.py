"""The named characters of 2001 to 2004, which those documents take from DTDs that they do not carry."""

import re
from html.entities import html5

_ENTITY = re.compile(rb"&(?:([A-Za-z][\w.]{0,30});|(?!#))")
# ISO 8879's Greek letters, such as `&agr;` and `&Dgr;`, in the alphabet's order. HTML lacks them.
_ISO_GREEK = "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh"


def with_characters(content: bytes) -> bytes:
    """Each named entity as a numeric one, and U+FFFD for an unknown name. A stray `&` is escaped."""
    return _ENTITY.sub(lambda found: _references(found[1].decode() if found[1] else "amp"), content)


def _references(name: str) -> bytes:
    name = name.removeprefix("b.")
    text = html5.get(f"{name};") or _GREEK.get(name, "\N{REPLACEMENT CHARACTER}")
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _greek() -> dict[str, str]:
    first = ord("α")
    small = {name: chr(first + place) for place, name in enumerate(_ISO_GREEK.split())}
    capital = {name.upper(): letter.upper() for name, letter in small.items()}
    return {f"{name}gr": letter for name, letter in (small | capital).items()}


_GREEK = _greek()
