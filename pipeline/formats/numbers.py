"""US patent, publication and application numbers, as offices and people write them."""

import re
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
