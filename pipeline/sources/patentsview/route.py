"""`--route tables`: take patents from PatentsView's tables into a data folder."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from rich.filesize import decimal

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.claims_text import claim_number, tidy_lines
from msabert.patent.numbers import application_number
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.patentsview.reader import (
    DAY,
    FILED,
    NUMBER,
    PROSE,
    REMARK,
    SYMBOL,
    Kind,
    document_numbers,
    grants,
    id_of,
    read_table,
    with_codes,
    within,
)
from msabert.pipeline.sources.patentsview.table_files import (
    ABSTRACTS,
    BY_YEAR,
    FRONT_PAGE,
    OWNERS,
    TableFile,
    find_table_files,
    needs,
    served_name,
    text_kinds,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import checksum, fingerprint
from msabert.storage.base.memory import release_memory
from msabert.storage.base.scores import Spool
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import read_manifest, read_source, write_source

FORMAT = "tables"
"""Of a patent, followed by `+claims`, `+summary` and `+description` if those were read for it."""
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
    "summary": {"summary_text": PROSE},
    "description": {"description_text": PROSE},
}

BUCKET_PATENTS = {"abstract": 50_000, "claims": 10_000, "description": 2_000}
"""How many are in memory at once, by their longest section."""
SHORT_SHARD_PATENTS = 2_000
REVISION = -1
"""Below that of any file, so that a patent's full text always wins."""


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
    def text(*kinds: str) -> str:
        cells = (cell or "" for kind in kinds for (cell,) in rows[kind][:1])
        return "\n".join(line for cell in cells for line in tidy_lines(cell))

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
        description=text("summary", "description"),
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


@dataclass(frozen=True)
class TableRoute:
    dataset: Dataset
    folder: str
    sections: Sequence[str]
    """Of `claims` and `description`."""
    codes: Sequence[str]
    download: Callable[[list[str]], object]
    """Is told which tables are about to be read."""
    force: bool = False

    def take(self, wanted: Sequence[str] | tuple[date, date], dry_run: bool = False) -> list[Skipped]:
        """The patents with these ids, or of these days. Returns those that the tables lack."""
        self.download(list(FRONT_PAGE))
        files = find_table_files(self.folder, FRONT_PAGE)
        for table in FRONT_PAGE:
            if table in files:
                continue
            lacking = f"{self.folder} has no {served_name(table)}"
            if table in ("g_patent", ABSTRACTS) or (self.codes and table == "g_cpc_current"):
                raise MsabertError(
                    f"{lacking}.",
                    Remedy("Run {command}.", command="fetch-outcomes", outcomes=self.folder),
                )
            warn(f"{lacking}, so the patents lack what it holds.")
        numbers, years, missing = self._choose(files, wanted)
        texts = text_kinds(self.sections)
        due = self._lacking(numbers, dict.fromkeys(np.unique(years).tolist(), texts))
        long = {BY_YEAR[s].format(y): (s, y) for s in texts for y in np.unique(years[due]).tolist()}
        self.download(list(long))
        if dry_run:
            say(f"Plan: read {due.sum():,} patents from the tables; {(~due).sum():,} are held.")
            say(needs(int(due.sum()), self.sections))
            return missing
        files |= find_table_files(self.folder, list(long))
        if absent := [served_name(table) for table in long if table not in files]:
            warn(f"{self.folder} has no {', '.join(absent)}, so those years lack that text.")
        read = {y: [s for s in texts if BY_YEAR[s].format(y) in files] for _, y in long.values()}
        due &= self._lacking(numbers, read) if absent else True
        kinds = {table: long[table][0] if table in long else table for table in files}
        formats = {y: "+".join([FORMAT, *read.get(y, ())]) for y in np.unique(years).tolist()}
        keys = self._write(numbers[due], files, kinds, formats) if due.any() else []
        add_sources(self.dataset, keys)
        say(f"Read {due.sum():,} patents from the tables; {(~due).sum():,} were held already.")
        return missing

    def _choose(
        self, files: dict[str, TableFile], wanted: Sequence[str] | tuple[date, date]
    ) -> tuple[np.ndarray, np.ndarray, list[Skipped]]:
        """Their numbers in ascending order, and their years of grant."""
        (numbers, days, withdrawn), missing = grants(files["g_patent"]), []
        end = f"which end on {days.max()}"
        if isinstance(wanted, tuple):
            chosen = within(days, wanted)
            if count := (chosen & withdrawn).sum():
                say(f"Left out {count:,} withdrawn patents.")
            if np.datetime64(wanted[1]) - days.max() >= 7:
                warn(f"Later grants are not in the tables, {end}. Add the USPTO's weekly files.")
            chosen &= ~withdrawn
        else:
            asked = np.asarray(document_numbers(pa.array(wanted, pa.string())).fill_null(0))
            chosen, absent = np.isin(numbers, asked), np.flatnonzero(~np.isin(asked, numbers)).tolist()
            missing = [
                Skipped(document=wanted[n], reason="not in the tables", detail=end) for n in absent
            ]
        if self.codes:
            coded = np.isin(numbers, with_codes(files["g_cpc_current"], self.codes))
            say(
                f"Left out {(chosen & ~coded).sum():,} patents with no code in {', '.join(self.codes)}."
            )
            chosen &= coded
        if not chosen.any():
            example = f", such as {missing[0].document}" if missing else ""
            raise MsabertError(f"None of the patents asked for{example} is in the tables, {end}.")
        return numbers[chosen], days[chosen].astype("datetime64[Y]").astype(int) + 1970, missing

    def _lacking(self, numbers: np.ndarray, sections: Mapping[int, Sequence[str]]) -> np.ndarray:
        """Which patents are not held, or were read from the tables without their year's `sections`."""
        if self.force:
            return np.ones(len(numbers), bool)
        catalogue, held = read_catalogue(self.dataset), [np.zeros(0, np.int64)]
        for shard, positions in catalogue.by_shard():
            listed = read_manifest(self.dataset, shard)
            whole = [
                listed.ids[row]
                for row in catalogue.rows[positions].tolist()
                if listed.variants[row] == "granted"
                and (
                    not listed.formats[row].startswith(FORMAT)
                    or all(s in listed.formats[row] for s in sections.get(listed.years[row] or 0, ()))
                )
            ]
            bare = pa.array([patent.removeprefix("US") for patent in whole], pa.string())
            held.append(np.asarray(document_numbers(bare).fill_null(0)))
        return ~np.isin(numbers, np.concatenate(held))

    def _write(
        self,
        numbers: np.ndarray,
        files: dict[str, TableFile],
        kinds: dict[str, str],
        formats: dict[int, str],
    ) -> list[str]:
        """The keys of a source for each bucket. A killed run keeps the finished ones."""
        size = min(BUCKET_PATENTS[section] for section in ("abstract", *self.sections))
        contents = {table: file.content for table, file in files.items()}
        buckets = {
            fingerprint(FORMAT, contents, checksum(some.tobytes())): some
            for some in np.split(numbers, range(size, len(numbers), size))
        }
        due = {k: some for k, some in buckets.items() if self.force or not read_source(self.dataset, k)}
        if not due:
            return list(buckets)
        with tempfile.TemporaryFile() as scratch:
            sorter, folder = Sorter(list(due.values()), scratch), Path(self.folder).name
            for table, file in files.items():
                say(f"Reading {file.path.name} ({decimal(file.size)} of text).")
                for note in sorter.add(kinds[table], file):
                    warn(note)
            for bucket, (key, some) in enumerate(due.items()):
                name = f"{folder}, {id_of(some[0])} to {id_of(some[-1])}"
                patents = sorter.patents(bucket, formats, folder)
                most = None if self.sections else SHORT_SHARD_PATENTS
                write_source(self.dataset, key, name, patents, REVISION, most=most, force=self.force)
                release_memory()
                say(f"Stored part {bucket + 1:,} of {len(due):,}.")
        return list(buckets)
