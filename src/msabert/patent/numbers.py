"""Patent, publication and application numbers, as offices and people write them."""

import re
from typing import NamedTuple
from unicodedata import normalize

_LEAD = r"(?:(?P<us>US|U\.\s?S\.?|UNITED STATES)[\s.:_-]*)?"
_WORDS = r"(?:(?:PATENT|PAT|PUBLICATION|PUB|NUMBER|NO|#)[\s.:]*)*"
_NUMBER = re.compile(
    rf"{_LEAD}{_WORDS}(?P<prefix>DES|D|PP|RE|H|T)?[\s.-]*"
    r"(?P<digits>20\d\d[/\s-]\d{6,7}|\d{1,2}(?:[,.'\s]\d{3}){2}|\d{1,3}[,.'\s]\d{3}|\d+)"
    # A kind code, perhaps with the day of publication after it
    r"(?:\.0+|[\s,_-]*\(?(?:[ABCEHPS]\d?|[AB][AB])\)?(?:[\s_-]\d{4}-?\d\d-?\d\d)?)?",
    re.ASCII,
)
_PLAIN = re.compile(r"[1-9][0-9]{6}|1[0-9]{7}")
_APPLICATION = re.compile(
    r"(?:US[\s-]*)?(?:(?:19|20)\d\d(?=\d{8}))?(\d\d)[/\s]?(\d{3}),?(\d{3})"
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
_KNOWN_WITHOUT_KIND = ("EP", "WO", "CN", "JP", "KR")
_ONE_NUMBER_THROUGHOUT = ("EP", "WO", "CN", "DE", "GB", "FR", "CA", "AU")
"""These offices print one number on an application and on its grant. China has since 2010."""


class ForeignNumber(NamedTuple):
    office: str
    serial: str
    kind: str

    @property
    def application(self) -> str | None:
        """What the A and B publications of one application have in common, if anything."""
        return self.office + self.serial if self.office in _ONE_NUMBER_THROUGHOUT else None


def patent_id(text: str) -> str | None:
    """`US 7,861,515 B2` as `US7861515`; None for what is no US patent or publication number."""
    if _PLAIN.fullmatch(text):
        return "US" + text
    text = re.sub("[\u2010-\u2015]", "-", " ".join(normalize("NFKC", text).upper().split()))
    found = _NUMBER.fullmatch(text) if len(text) < 64 else None
    if not found:
        return None
    prefix = {None: "", "DES": "D"}.get(found["prefix"], found["prefix"])
    digits = re.sub(r"\D", "", found["digits"])
    if not prefix and len(digits) in (10, 11) and digits.startswith("20"):
        # The EPO writes a publication's serial with six digits, the USPTO with seven.
        explicit = len(digits) == 11 or found["us"]
        return f"US{digits[:4]}{digits[4:]:0>7}" if explicit else None
    if not found["us"] and len(digits) < _FEWEST_DIGITS[prefix]:
        return None
    return f"US{prefix}{int(digits)}" if 0 < int(digits) <= _HIGHEST[prefix] else None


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
    found = re.match(r"(\D{0,6}\d[\d /,-]{4,20})", text.strip().upper())
    return office + re.sub(r"[^A-Z\d]", "", found[1]).removeprefix(office) if found else None


def is_own_id(id: str) -> bool:
    """Whether a stored id is no patent's number, as a row's number or a file's name is not."""
    return not (re.fullmatch(STORED_US, id) or foreign_number(id))


def spelling_key(id: str) -> str:
    """The same for all spellings of a foreign number. Any other id is its own key."""
    return "".join(number) if (number := foreign_number(id)) else id
