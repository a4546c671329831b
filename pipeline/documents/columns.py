"""What a user's column means, by its name, and the id that a row gets."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msabert.pipeline.documents.files import stem
from msabert.pipeline.formats.numbers import patent_id

Cells = Mapping[str, str | None]

# Names without case, spaces or punctuation, the preferred one first.
_NAMES = {
    "id": """id publicationnumber patentnumber displaykey patentid publicationid documentnumber
        documentid docid docnumber pubnumber pubnbr publnnr patnumber grantnumber uspatentnumber patent
        uspatent patents patentnumbers publicationnumbers publication pn number numbers lensid""",
    "country": "jurisdiction authority publnauth patentoffice publicationcountry countrycode country",
    "title": "title inventiontitle patenttitle titleofinvention titleoftheinvention titleen applntitle",
    "abstract": "abstract patentabstract abstracttext abstracten applnabstract",
    "claims": "claims claim claimstext claimtext patentclaims claimsen firstclaim",
    "description": """description detaileddescription descriptiontext fulldescription patentdescription
        specification descriptionen""",
    "kind": "kind kindcode",
    "application_number": "applicationnumber applicationnumbers appnumber applnnr serialnumber",
    "priority_date": "prioritydate earliestprioritydate earliestpriority",
    "filing_date": "filingdate applicationdate filingcreationdate filed datefiled applnfilingdate",
    "publication_date": "publicationdate published datepublished grantdate patentdate issuedate",
    "cpc": "cpc cpcclassifications cpcclassification cpccodes cpccode cpcs maincpc",
    "ipc": "ipc ipcrclassifications ipcclassifications ipcclassification ipcr ipccodes ipccode",
}
_MEANINGS = {
    name: (meaning, rank)
    for meaning, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
_OTHER_NUMBERS = re.compile("appl|cit|prior|famil|parent|ref", re.IGNORECASE)
_US = ("US", "USA", "U.S.", "USPTO", "UNITED STATES")


def is_known(name: str) -> bool:
    return len(name) < 64 and _plain(name) in _MEANINGS


@lru_cache(maxsize=64)
def named(columns: tuple[str, ...], meaning: str) -> tuple[str, ...]:
    """The columns that stand for `meaning` (`id`, `abstract`, `filing_date`...), the best first."""
    meanings = {name: _MEANINGS.get(_plain(name), ("", 0)) for name in columns}
    return tuple(sorted((n for n in columns if meanings[n][0] == meaning), key=meanings.__getitem__))


def cell(cells: Cells, meaning: str) -> str | None:
    return next(filter(None, (cells[name] for name in named(tuple(cells), meaning))), None)


def numbers_in(cells: Cells) -> list[str]:
    """What a row offers as its number, the best first. Bare digits take the row's country."""
    found = [text for name in named(tuple(cells), "id") if (text := cells[name])]
    name, first = next(iter(cells.items()), ("", None))
    if not found and first and not _OTHER_NUMBERS.search(name):
        found = [first] if first[:2].upper() == "US" and patent_id(first) else []
    country = (cell(cells, "country") or "US").upper()
    if country in _US:
        return found
    return [f"{country} {t}" if t[0].isdigit() and patent_id(t) else t for t in found]


def row_id(cells: Cells, name: str, position: int) -> str:
    """A US number in its stored form, another id as it is, or else the file's name and the row."""
    found = numbers_in(cells)
    return patent_id(found[0]) or found[0] if found else f"{stem(name)}-{position}"


def _plain(name: str) -> str:
    words = re.findall(r"[^\W_]+|#", name.casefold())
    if len(words) > 1 and words[-1] in ("no", "num", "#"):
        words[-1] = "number"
    return "".join(words)
