"""Patent, publication and application numbers, as offices and people write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

_LEAD = r"(?:(?P<us>US|U\.\s?S\.?|UNITED STATES)[\s.:_-]*)?"
_WORDS = r"(?:(?:(?:PATENT|PAT|PUBLICATION|PUB|NUMBER|NO)S?|#)[\s.:]*)*"
_NUMBER = re.compile(
    rf"{_LEAD}{_WORDS}(?P<prefix>DES|D|PP|RE|H|T)?[\s.-]*"
    r"(?P<digits>20\d\d[/\s-]\d{6,7}|\d{1,2}(?:[,.'\s]\d{3}){2}|\d{1,3}[,.'\s]\d{3}|\d+)"
    # A kind code, perhaps with the day of publication after it
    r"(?:\.0+|[\s,_-]*\(?(?:[ABCEHPS]\d?|[AB][AB])\)?(?:[\s_-]\d{4}-?\d\d-?\d\d)?)?",
    re.ASCII,
)
_PLAIN = re.compile(r"[1-9][0-9]{6}|1[0-9]{7}")
_APPLICATION = re.compile(
    r"(?:(?:\d{4})?US[\s-]*)?(?:(?:19|20)\d\d(?=\d{8}))?(\d\d)[/\s]?(\d{3}),?(\d{3})"
    r"(?:\s?A|(?<=\d{12})-A)?"
)
# Without `US`, anything shorter is somebody's own id, such as 17 or D4.
_FEWEST_DIGITS = {"": 7, "D": 6, "RE": 5, "PP": 4, "H": 4, "T": 6}
_HIGHEST = {"": 19_999_999, "D": 9_999_999, "RE": 99_999, "PP": 99_999, "H": 9_999, "T": 999_999}
STORED_US = r"US(?:D|PP|RE|H|T)?\d+"
"""The pattern of what `patent_id` returns."""
_GROUPED = r"\d{6,13}|\d{1,3}(?:[ ,.]\d{3}){1,3}|"
_GROUPED += r"(?:\d\d[ -]?)?\d{1,4}[ /-]\d{5,7}|\d\d \d{4} \d{3} \d{3}"
_FOREIGN = re.compile(
    rf"(?!US)([A-Z]{{2}})[ /-]?([A-Z]{{0,2}})[ -]?({_GROUPED})(?:[ _-]*\(?([A-Z]\d?)\)?)?", re.ASCII
)
_PCT = re.compile(r"PCT/[A-Z]{2} ?\d{2,4}/\d{5,6}", re.IGNORECASE)
_KNOWN_WITHOUT_KIND = ("EP", "WO", "CN", "JP", "KR")
_ONE_NUMBER_THROUGHOUT = ("EP", "WO", "CN", "DE", "GB", "FR", "CA", "AU")
"""These offices print one number on an application and on its grant. China has since 2010."""
ABROAD = re.compile(r"(?!US|PP|RE|NO\.)(?:[A-Z]{2}(?:$|[\s/-]*[A-Z]?\d)|PCT/)", re.IGNORECASE)
"""The start of another office's number, in however odd a spelling."""
_ADDRESS = re.compile(r"(?:https?://|(?:[\w-]+\.)+[a-z]{2,3}/)\S+", re.IGNORECASE)
# Where the patent sites put the number. Patentscope's `docId` is its own key, except for WO.
_IN_ADDRESS = (
    re.compile(r"[?&]CC=([A-Z]{2})&NR=(\w+)"),
    re.compile(r"[?&]docId=(WO\d{10})"),
    re.compile(r"(?:/|\bpn=)([A-Z]{2}[_-]?[A-Z]{0,2}\d{4,13}(?:[_-]?[A-Z]\d?)?)(?:[/?#&.]|$)"),
    re.compile(
        r"(?:uspto\.gov|justia\.com|freepatentsonline\.com)/(?:[\w/-]*/)??"
        r"(?:y(20\d\d)/)?((?:D|RE|PP)?\d{5,11})(?:\.html|\.pdf)?(?:[?#]|$)"
    ),
)
_FILE_NAME = re.compile(r"(?:\S*[/\\])?([^/\\]+?)(?: ?\(\d\))?\.(?:pdf|xml|html?|txt|json|tiff?)", re.I)
# With fewer digits than its power of ten asks for, a spreadsheet may have rounded the number.
_POWER_OF_TEN = re.compile(r"([1-9])[.,](\d{6,10})E\+?(\d\d?)", re.IGNORECASE)
# A comma before exactly three digits is part of a number.
_SEPARATOR = re.compile(r'[;|\t"“”\n，、；]|,(?!\d{3}(?!\d))')
_CONJUNCTIONS = ("and", "or", "and/or", "&", "+", "/")
_MOST_WORDS = 8
"""In one number, as in `U.S. Patent Publication No. US 2023 0067653 A1`."""


class ForeignNumber(NamedTuple):
    office: str
    serial: str
    kind: str

    @property
    def application(self) -> str | None:
        """What the A and B publications of one application have in common, if anything."""
        return self.office + self.serial if self.office in _ONE_NUMBER_THROUGHOUT else None


def patent_id(written: str) -> str | None:
    """`US 7,861,515 B2` as `US7861515`; None for what is no US patent or publication number."""
    if _PLAIN.fullmatch(written):
        return "US" + written
    text = re.sub("[\u2010-\u2015]", "-", " ".join(normalize("NFKC", written).upper().split()))
    found = _NUMBER.fullmatch(text) if len(text) < 64 else None
    if not found:
        return patent_id(inner) if (inner := unwrapped(written)) != written else None
    prefix = {None: "", "DES": "D"}.get(found["prefix"], found["prefix"])
    digits = re.sub(r"\D", "", found["digits"])
    if not prefix and len(digits) in (10, 11) and digits.startswith("20"):
        # The EPO writes a publication's serial with six digits, the USPTO with seven.
        explicit = len(digits) == 11 or found["us"]
        return f"US{digits[:4]}{digits[4:]:0>7}" if explicit else None
    if not found["us"] and len(digits) < _FEWEST_DIGITS[prefix]:
        return None
    return f"US{prefix}{int(digits)}" if 0 < int(digits) <= _HIGHEST[prefix] else None


def unwrapped(text: str) -> str:
    """The number in an address, a file's name, `1.0600203E7` or a padded cell; else the text itself."""
    if text.isalnum() or len(text) > 2000:
        return text
    inner = text.strip()
    if _ADDRESS.fullmatch(inner):
        found = next(filter(None, (place.search(unquote(inner)) for place in _IN_ADDRESS)), None)
        inner = re.sub("[_-]", "", "".join(found.groups(""))) if found else ""
    elif found := _FILE_NAME.fullmatch(inner):
        inner = found[1]
    elif (found := _POWER_OF_TEN.fullmatch(inner)) and len(found[2]) == int(found[3]):
        inner = found[1] + found[2]
    elif "  " in inner and _FOREIGN.fullmatch(" ".join(inner.split())):
        inner = "".join(inner.split())
    else:
        return text
    return inner if patent_id(inner) or foreign_number(inner) else text


def is_number(text: str) -> bool:
    """Whether the text is one whole number of a patent or publication, of any office."""
    text = unwrapped(text)
    # Only capitals make any two letters an office: `at 10,000` is no Austrian patent.
    return bool(
        patent_id(text) or foreign_number(text) or _FOREIGN.fullmatch(text) or _PCT.fullmatch(text)
    )


def split_numbers(text: str) -> list[str]:
    """The pieces of a line or cell, in order: each number, and each run of other words.

    `US 3,731,396 EP 0 123 456 A1 and 3777406 Dryer` has four. Only conjunctions are dropped.
    """
    if (text := text.strip()) and not _SEPARATOR.search(text) and is_number(text):
        return [unwrapped(text)]
    return [piece for part in _SEPARATOR.split(text) for piece in _pieces(part.split())]


def _pieces(words: list[str]) -> Iterator[str]:
    others: list[str] = []
    place = 0
    while place < len(words):
        length, number = _leading_number(words[place : place + _MOST_WORDS])
        # After other words, as in `German patent 1234567`, only its office makes a number sure.
        if number and (not others or re.match(r"U\.? ?S|[A-Z]{2}\W?[A-Z]{0,2}\d", number)):
            yield from _joined(others)
            yield number
            others, place = [], place + length
        else:
            if others or words[place].lower() not in _CONJUNCTIONS:
                others.append(words[place])
            place += 1
    yield from _joined(others)


def _joined(words: list[str]) -> list[str]:
    words = words[:-1] if words and words[-1].lower() in _CONJUNCTIONS else words
    return [" ".join(words)] if any(map(str.isalnum, "".join(words))) else []


def _leading_number(words: list[str]) -> tuple[int, str]:
    """The longest that the words start with, and how many of them it takes."""
    if words[0].lower() in _CONJUNCTIONS or not re.search(r"\d", "".join(words)):
        return 0, ""
    for length in range(len(words), 0, -1):
        whole = " ".join(words[:length])
        for text in dict.fromkeys((whole, whole.strip(".,:()[]<>'"))):
            if is_number(text) or application_number(text):
                return length, unwrapped(text)
    return 0, ""


def application_number(text: str) -> str | None:
    """`15/458,258`, or `US 201715458258 A` with the filing year in front, as `15458258`."""
    found = _APPLICATION.fullmatch(text.strip().upper())
    return "".join(found.groups()) if found else None


def foreign_number(text: str) -> ForeignNumber | None:
    """The same for `EP 3 670 109 B1` and `EP3670109B1`. None for a US number or somebody's own id."""
    if text.startswith("US") or len(text) > 40:
        return None
    if not (found := _FOREIGN.fullmatch(" ".join(text.upper().split()))):
        return None
    office, era, digits, kind = found.groups("")
    digits = re.sub(r"\D", "", digits)
    if not kind and (office not in _KNOWN_WITHOUT_KIND or len(digits) < 7):
        return None
    return ForeignNumber(office, era + digits.lstrip("0"), kind)


def foreign_application(text: str, office: str) -> str | None:
    """`JP 2019-123456 A` as `JP2019123456`. With its office in front, it equals no US number."""
    text = re.sub(r"^(\d{4})([A-Z]{2})-", r"\2\1", text.strip().upper())  # Orbit's 2019JP-0123456
    found = re.match(r"(\D{0,6}\d[\d /,-]{4,20})", text)
    return office + re.sub(r"[^A-Z\d]", "", found[1]).removeprefix(office) if found else None


def is_own_id(id: str) -> bool:
    """Whether a stored id is no patent's number, as a row's number or a file's name is not."""
    return not (re.fullmatch(STORED_US, id) or foreign_number(id))


def spelling_key(id: str) -> str:
    """The same for all spellings of a foreign number. Any other id is its own key."""
    return "".join(number) if (number := foreign_number(id)) else id
