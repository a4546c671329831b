"""Patents from the rows of several tables, which come in any order and need not fit in memory."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from msabert.patent.numbers import application_number
from msabert.pipeline.documents.claims_text import claim_number, tidy_lines
from msabert.pipeline.patentsview.reader import read_table
from msabert.pipeline.patentsview.table_files import ABSTRACTS, OWNERS, TableFile
from msabert.pipeline.patentsview.values import DAY, FILED, NUMBER, PROSE, REMARK, SYMBOL, Kind, id_of
from msabert.storage.base.scores import Spool
from msabert.storage.patents.patents import Patent, Skipped

FORMAT = "tables"
"""Of a patent, followed by `+claims` and `+description` if those tables were read for it."""
_NAMES = [
    f"disambig_assignee_{n}" for n in ("organization", "individual_name_first", "individual_name_last")
]
COLUMNS: dict[str, dict[str, Kind]] = {
    "g_patent": {"patent_date": DAY, "patent_title": PROSE, "wipo_kind": REMARK},
    ABSTRACTS: {"patent_abstract": PROSE},
    "g_application": {"application_id": REMARK, "filing_date": FILED},
    "g_cpc_current": {"cpc_sequence": REMARK, "cpc_group": SYMBOL},
    OWNERS: dict.fromkeys(["assignee_sequence", *_NAMES], REMARK),
    "claims": {"claim_sequence": REMARK, "claim_number": REMARK, "claim_text": PROSE},
    "description": {"description_text": PROSE},
}


class Sorter:
    """Keeps the rows of the wanted patents in a file, in buckets of neighbouring numbers."""

    def __init__(self, buckets: Sequence[np.ndarray], file: IO[bytes]) -> None:
        self._numbers = np.concatenate(buckets)
        self._firsts = np.array([bucket[0] for bucket in buckets])
        self._spool = Spool(file)
        self._pieces: dict[tuple[int, str], list[int]] = defaultdict(list)

    def add(self, kind: str, file: TableFile) -> list[str]:
        """`kind` is a key of `COLUMNS`. Returns notes on what could not be read."""
        notes: list[str] = []
        for part in read_table(file, {"patent_id": NUMBER} | COLUMNS[kind], notes):
            numbers = np.asarray(part["patent_id"].fill_null(0))
            places = self._numbers.searchsorted(numbers).clip(max=len(self._numbers) - 1)
            rows = np.flatnonzero(self._numbers[places] == numbers)
            rows = rows[np.argsort(numbers[rows], kind="stable")]
            found, starts = np.unique(self._firsts.searchsorted(numbers[rows], "right") - 1, True)
            for bucket, some in zip(found.tolist(), np.split(rows, starts)[1:], strict=True):
                self._pieces[bucket, kind].append(self._spool.append(part.take(some)))
        return notes

    def patents(
        self, bucket: int, formats: Mapping[int, str], source: str
    ) -> Iterator[Patent | Skipped]:
        """`formats` is by year of grant."""
        rows: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for kind in COLUMNS:
            for piece in self._pieces[bucket, kind]:
                for number, *cells in zip(*self._spool[piece].to_pydict().values(), strict=True):
                    rows[number][kind].append(cells)
        for number in sorted(rows):
            patent = _patent(id_of(number), rows.pop(number), formats, source)
            yield patent if any(patent.sections) else Skipped(document=patent.id, reason="no text")


def _patent(id: str, rows: Mapping[str, list[Any]], formats: Mapping[int, str], source: str) -> Patent:
    def text(kind: str) -> str:
        return "\n".join(line for (cell,) in rows[kind][:1] for line in tidy_lines(cell or ""))

    granted, title, kind = next(row for row in rows["g_patent"] if row[0])
    application, filed = next(iter(rows["g_application"]), (None, None))
    cpc = dict.fromkeys(code for _, code in _in_sequence(rows["g_cpc_current"]) if code)
    owners = (firm or " ".join(filter(None, person)) for _, firm, *person in _in_sequence(rows[OWNERS]))
    return Patent(
        id=id,
        kind=kind or None,
        application_number=application_number((application or "").rpartition("/")[2]),
        title=" ".join((title or "").split()),
        abstract=text(ABSTRACTS),
        claims=_claims(rows["claims"]),
        description=text("description"),
        cpc=tuple(cpc),
        cpc_source="document" if cpc else None,
        filing_date=filed,
        publication_date=granted,
        variant="granted",
        format=formats[granted.year],
        source=source,
        owners=tuple(dict.fromkeys(filter(None, owners))),
    )


def _number(text: str | None, otherwise: int = 0) -> int:
    return int(found[0]) if (found := re.match(r"\d{1,9}", text or "")) else otherwise


def _in_sequence(rows: list[Any]) -> list[Any]:
    return sorted(rows, key=lambda row: (_number(row[0]), str(row[1:]))) if len(rows) > 1 else rows


def _claims(rows: list[Any]) -> str:
    """By the number in the text, else the stated one, else the sequence, which starts at 0 or 1."""
    first, claims = min((_number(row[0], 1) for row in rows), default=0), []
    for sequence, stated, cell in rows:
        if text := " ".join((cell or "").split()):
            typed = claim_number(text)
            number = typed or _number(stated) or _number(sequence) + 1 - first
            claims.append((number, _number(sequence), text if typed else f"{number}. {text}"))
    return "\n".join(dict.fromkeys(text for *_, text in sorted(claims)))
