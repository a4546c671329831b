"""What a page shows beside a code or a number: a CPC section's name, and a link to the patent."""

import re

CPC_SECTIONS = {
    "A": "Human necessities",
    "B": "Operations and transport",
    "C": "Chemistry and metallurgy",
    "D": "Textiles and paper",
    "E": "Fixed constructions",
    "F": "Mechanical engineering",
    "G": "Physics",
    "H": "Electricity",
    "Y": "Technologies across sections",
}
_NUMBER = re.compile(r"(?:US(?:D|RE|PP)?|EP|WO|JP|CN|KR|DE|GB|FR|CA|AU)\d{5,13}(?:[A-Z]\d?)?")


def named_code(code: str) -> str:
    """`H` or `H01M` with the name of its section."""
    return f"{code} ({CPC_SECTIONS[code[0]]})" if code[:1] in CPC_SECTIONS else code


def patent_link(patent: str, synthetic: bool = False) -> str:
    """Its address at Google Patents. A synthetic patent's number would lead to someone else's."""
    number = re.sub(r"[ ,/-]", "", patent)
    real = not synthetic and _NUMBER.fullmatch(number)
    return f"https://patents.google.com/patent/{number}" if real else ""
