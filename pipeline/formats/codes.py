"""CPC and IPC symbols, whose padding and spacing differ from one source to the next."""

import re
from collections.abc import Iterable

_SUBCLASS = r"([A-HY])\s?(\d\d)\s?([A-Z])"
_SPELLINGS = (
    # H01M 4/13 and G06F015/00, perhaps followed by the scheme's date
    re.compile(rf"{_SUBCLASS}\s*(\d{{1,4}})\s*[/:]\s*(\d{{1,6}})(?:\s*\([\d.]+\)|\s+\d{{8}}.*)?"),
    # H01M0004130000, the IPC's fourteen characters
    re.compile(rf"{_SUBCLASS}(\d{{4}})(\d\d\d*?)0*(?<=\d{{10}})"),
    # A45F  504: three columns of main group, then the subgroup
    re.compile(rf"{_SUBCLASS}(  \d| \d\d|\d\d\d)(\d{{2,5}})"),
)


def symbol(text: str) -> str | None:
    """A symbol in the form `H01M4/13`, or None if the text is no whole symbol."""
    text = text.strip().upper()
    for spelling in _SPELLINGS if len(text) < 80 else ():
        if (found := spelling.fullmatch(text)) and int(found[4]):
            return f"{found[1]}{found[2]}{found[3]}{int(found[4])}/{found[5]:0<2}"
    return None


def symbols(texts: Iterable[str]) -> tuple[str, ...]:
    """The valid symbols among `texts`, in order, each once."""
    return tuple(dict.fromkeys(filter(None, map(symbol, texts))))
