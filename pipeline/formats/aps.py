"""Grants in APS text, of 1976 to 2001: a key in columns 1 to 4, and its value from column 6."""

import re
from collections import defaultdict

from msabert.pipeline.formats.dot_codes import decoded
from msabert.pipeline.formats.markup import CLAIM, LINE, lines, without_struck
from msabert.pipeline.formats.record import make_patent
from msabert.storage.patents.patents import Patent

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
