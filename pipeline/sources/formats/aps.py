"""Grants in APS text, of 1976 to 2001: a key in columns 1 to 4, and its value from column 6."""

import re
from collections import defaultdict

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats.record import (
    CLAIM,
    LINE,
    STRUCK,
    STRUCK_END,
    lines,
    make_patent,
    without_struck,
)

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi
    rho sigma tau upsilon phi chi psi omega"""
_GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SIGNS = """degree° times× div÷ +-± -+∓ ltoreq≤ gtoreq≥ noteq≠ apprxeq≈ congruent≅ ident≡
    tbd≡ dbd= about~
    multidot· cndot• fwdarw→ rarw← revreaction⇄ uparw↑ dwnarw↓ infin∞ intg∫ sqroot√ differential∂
    gradient∇ varies∝ perp⊥ parallel∥ vertline| angle∠ andgate∩ orgate∪ sym⊕ ANGÅ RTM® TM™ COPYRGT©
    sctn§ dagger† quadrature□ largecircle◯ functionƒ"""
_CODES = {
    **_GREEK,
    **{name.upper(): letter.upper() for name, letter in _GREEK.items()},
    **{entry[:-1]: entry[-1] for entry in _SIGNS.split()},
    **dict.fromkeys(("sub", "sup", "sbsb", "sbsp", "spsb", "spsp", "Iadd", "Iaddend"), ""),
    "[": STRUCK,
    "]": STRUCK_END,
}
_CODE = re.compile(rf"\.({'|'.join(map(re.escape, _CODES))})\.")
_EXPONENT = re.compile(r"\.sup\.(?<=\d\.sup\.)(?=[-+]?\d)")
# A space ends a subscript. It also ends the word, unless a formula goes on: `H.sub.2 SO.sub.4`.
_SCRIPT_END = re.compile(r"(\.su[bp]\.[\w+-]{1,8}) (?=[)\],;]|--?\w|(?:[A-Z][a-z]?){1,8}(?![A-Za-z]))")
_INSERTION_END = re.compile(r" \.Iaddend\.(?=[,;:.] )")
_PICTURE = re.compile(r"##[A-Z]{3}\d+##")

_TEXT = {
    "ABST": "abstract",
    **dict.fromkeys(("GOVT", "PARN", "BSUM", "DRWD", "DETD"), "description"),
    **dict.fromkeys(("CLMS", "DCLM"), "claims"),
}
_KINDS = {"D": "S", "R": "E", "P": "P", "H": "H", "T": "I4"}
# Foreign priorities, US parents, the original of a reissue, and an international filing.
_CLAIMED = ("PRIR APD", "RLAP APD", "REIS APD", "PCTA PD3")
_RULE = re.compile("_{3,}")
# Where a claim may begin without a NUM line: at a paragraph, or where a reissue adds or strikes text.
_CLAIM_START = re.compile(rf"({LINE}|\.Iadd\.|\.\[\.)(?=\s{{0,9}}(\d{{1,4}})\s?\.\s)")


def read_aps(text: str) -> Patent:
    fields: dict[str, list[str]] = defaultdict(list)
    part = table = None
    target: list[str] = []
    for line in text.split("\n"):
        key, value = line[:4].strip(), line[5:].strip()
        if not key:
            if value:
                target += (LINE if table else " ", value)
        elif len(key) == 4 and not value:
            part, target = key, []
        elif part not in _TEXT:
            # Keys recur, in citations and priorities, so each is filed under its part.
            target, table = fields[f"{part} {key}"], None
            target += (LINE, value)
        elif key in ("STM", "NUM"):
            fields["claims"].append(CLAIM if key == "NUM" else "")
            target = []
        else:
            target, table = fields[_TEXT[part]], key if key == "TBL" else None
            target += (LINE, value)

    def field(name: str) -> str:
        return "".join(fields[name]).lstrip(LINE)

    # The last character of both numbers is a check digit.
    number, serial = field("PATN WKU")[:8], field("PATN APN")[:6]
    return make_patent(
        number=number,
        kind=_KINDS.get(number[:1], "A"),
        published=field("PATN ISD"),
        application=field("PATN SRC").rjust(2, "0") + serial if field("PATN SRC") else "",
        filed=field("PATN APD"),
        claimed=[day for name in _CLAIMED for day in field(name).split(LINE)],
        owners=map(_plain, field("ASSG NAM").split(LINE)),
        sections=(
            lines(_plain(field("PATN TTL")), LINE),
            lines(_plain(field("abstract")), LINE),
            lines(_plain(_claims_apart(field("claims"))).replace(LINE, " "), CLAIM),
            lines(_plain(field("description")), LINE),
        ),
        ipc=field("CLAS ICL").split(LINE),
        granted=True,
        format="aps",
    )


def _plain(text: str) -> str:
    return without_struck(decoded(_RULE.sub(" ", text)))


def _claims_apart(text: str) -> str:
    """Mark the claims that have no NUM line. Each must carry the number that is due next."""
    last = 0

    def marked(found: re.Match[str]) -> str:
        nonlocal last
        before = text[max(0, found.start() - 12) : found.start()].strip(f" {LINE}")
        if found[2] and before.endswith(CLAIM):
            last = int(found[2])
        elif found[2] and int(found[2]) == last + 1 and not before.endswith((":", "claim")):
            last += 1
            return CLAIM + found[0]
        return found[0]

    return _CLAIM_START.sub(marked, text)


def decoded(text: str) -> str:
    """Unknown codes stay as they are. Struck text is left between the marks of `markup`."""
    text = _INSERTION_END.sub("", text)
    text = _EXPONENT.sub("^", _SCRIPT_END.sub(r"\1", _PICTURE.sub(" ", text)))
    return _CODE.sub(lambda found: _CODES[found[1]], text)
