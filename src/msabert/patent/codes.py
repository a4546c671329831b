"""CPC and IPC symbols, whose padding and spacing differ from one source to the next."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import product

_SUBCLASS = r"([A-HY])\s?(\d\d)\s?([A-Z])"
_SPELLINGS = (
    # H01M 4/13 and G06F015/00, perhaps followed by the scheme's date
    re.compile(rf"{_SUBCLASS}\s*(\d{{1,4}})\s*[/:]\s*(\d{{1,6}})(?:\s*\([\d.]+\)|\s+\d{{8}}.*)?"),
    # H01M0004130000, the IPC's fourteen characters
    re.compile(rf"{_SUBCLASS}(\d{{4}})(\d\d\d*?)0*(?<=\d{{10}})"),
    # A45F  504: three columns of main group, then the subgroup
    re.compile(rf"{_SUBCLASS}(  \d| \d\d|\d\d\d)(\d{{2,5}})"),
)
# In an export's cell: a subclass, then a group and subgroup, or digits that may be both.
_EXPORTED = re.compile(
    r"(?<![A-Z0-9])([A-HY]) ?(\d\d) ?([A-Z])(?![A-Z])"
    r"(?:[ -]{0,5}(\d{1,4}) ?[/:] ?(\d{1,6}(?:/\d{1,4})?)|([ -]{0,5})(\d+))?",
    re.ASCII,
)
_DERWENT = re.compile(r" - (?:current|original|dwpi)", re.I)
_REMARK = re.compile(r"\([^()]{0,200}\)|\[[^][;,']{0,40}\]")
# On a recognised page: what may be a subclass, then what may be a group, and the rest of the word
_PRINTED = re.compile(
    r"(?<![A-Za-z])([A-HY8][\dOoIiLlSZ]{2}[A-Za-z\d]|[A-HY] \d\d [A-Z])"
    r" ?([\dIlO]{1,4}) ?/ ?(\d{2,6})(?![\dA-Za-z])"
    r"|(?<![A-Za-z])[A-HY][\dOIL]{1,2}[A-Z] ?[\dIl/][\w/]*|\b\w[\dO]{2}\S \w{1,4}/\w+"
)
_AS_DIGIT = {"O": "0", "I": "1", "L": "1", "S": "5", "Z": "2"}
_AS_LETTER = {"O": "QD", "0": "QD", "I": "LJ", "1": "L", "8": "B", "5": "S", "6": "G"}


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


def exported_symbols(text: str, column: str = "") -> tuple[list[str], list[str]]:
    """As much of each code in a cell as is certain (`A47J27/21`, `A47J27`, `E06C`), and the rest."""
    zeros = "0" if _DERWENT.search(column) else "000"
    codes, unread = [], []
    for piece in re.split(r"[;|\n]", _REMARK.sub(" ", text.upper())):
        found = [
            f"{m[1]}{m[2]}{m[3]}{_group(zeros, *m.groups('')[3:])}" for m in _EXPORTED.finditer(piece)
        ]
        codes += found
        if not found and re.search(r"\w", piece):
            unread.append(piece.strip())
    return codes, unread


def printed_symbols(text: str, page: str) -> tuple[tuple[str, ...], list[str]]:
    """The symbols in text that was recognised from a picture, and the pieces that give none.

    A subclass that cannot exist is mended if one reading fits, or one of several stands on the `page`.
    """
    codes, unread = [], []
    for found in _PRINTED.finditer(text):
        readings = _subclass_readings(found[1].replace(" ", "").upper()) if found[1] else []
        readings = [each for each in readings if len(readings) == 1 or each in page]
        group = (found[2] or "").translate(str.maketrans("IlO", "110"))
        if len(readings) == 1 and (code := symbol(f"{readings[0]}{group}/{found[3]}")):
            codes.append(code)
        else:
            unread.append(found[0])
    return tuple(dict.fromkeys(codes)), unread


@cache
def subclasses() -> frozenset[str]:
    table = tomllib.loads((files(__package__) / "subclasses.toml").read_text("utf-8"))
    classes = ((section, each) for section, row in table.items() for each in row.split())
    return frozenset(section + each[:2] + letter for section, each in classes for letter in each[2:])


def _subclass_readings(text: str) -> list[str]:
    tens, units = (_AS_DIGIT.get(sign, sign) for sign in text[1:3])
    # No class is 00, so a second O is a round digit.
    units = "689" if tens + units == "00" else units
    options = product(_AS_LETTER.get(text[0], text[0]), tens, units, _AS_LETTER.get(text[3], text[3]))
    return [each for each in map("".join, options) if each in subclasses()]


def fullest(codes: Iterable[str]) -> tuple[str, ...]:
    """Each code once. A subclass or main group gives its place to the first code that lies in it."""
    codes = list(codes)
    within: dict[str, str] = {}
    for code in sorted(codes, key=lambda code: ("/" not in code, len(code) == 4)):
        within.setdefault(code[:4], code)
        within.setdefault(code.partition("/")[0], code)
    return tuple(dict.fromkeys(within.get(code, code) for code in codes))


def _group(zeros: str, group: str, subgroup: str, gap: str, digits: str) -> str:
    if len(digits) == 10 or (digits.startswith(zeros) and 6 <= len(digits) < 10):
        # The group is padded to four digits, as Derwent always does. Others may pad to three.
        group, subgroup = digits[:4], digits[4:].rstrip("0") or "00"
    elif len(digits) <= 2 or (len(digits) <= 4 and (digits[0] == "0" or gap)):
        group = group or digits
    # Other digits, as in A47J2721, do not show where the group ends.
    if not int(group or 0):
        return ""
    return f"{int(group)}/{subgroup.replace('/', ''):0<2}" if subgroup else str(int(group))
