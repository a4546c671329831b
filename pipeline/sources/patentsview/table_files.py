"""The USPTO's tables as files: finding them, opening them, and the room that their patents need."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO

import numpy as np

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.sources.archives import open_archive, open_route, visible_members
from msabert.pipeline.sources.files import file_name
from msabert.storage.base.fingerprints import fingerprint

# Millions of grants from 1976 to the start of each year, from the patents' numbers.
GRANTS = {1976: 0.0, 1990: 1.08, 2000: 2.34, 2010: 4.17, 2015: 5.62, 2020: 7.42, 2025: 9.29}
# For one patent: kB kept, kB of scratch, and milliseconds on two cores. The first row is from
# `benchmarks.archive`, and the others are scaled from it by the length of the text.
COSTS = {"abstract": (3.9, 0.8, 0.75), "claims": (12.0, 3.5, 1.5), "description": (42.0, 20.0, 5.0)}
FIXED_SECONDS = 240

FEES = "MaintFeeEvents"
TABLES = (
    "g_patent",
    "g_application",
    "g_us_patent_citation",
    "g_us_application_citation",
    "g_wipo_technology",
    "g_cpc_current",
    "pg_granted_pgpubs_crosswalk",
    "pg_published_application",
    FEES,
)
_CITATIONS = ("g_patent", "g_us_patent_citation")
CITED_APPLICATIONS = "g_us_application_citation"
"""Without it, only the citations of grants are counted, and the labels say so."""
CROSSWALK = "pg_granted_pgpubs_crosswalk"
NEEDS = {
    "us_citations_5y": (*_CITATIONS, CROSSWALK),
    "us_citation_percentile": (*_CITATIONS, CROSSWALK, "g_wipo_technology"),
    "us_top_cited": (*_CITATIONS, CROSSWALK, "g_wipo_technology"),
    "us_renewed_8y": (FEES,),
    "us_granted": ("g_patent", CROSSWALK, "pg_published_application"),
    "us_claims": ("g_patent",),
    "us_references": _CITATIONS,
    "us_subclasses": ("g_cpc_current",),
}
"""The tables without which a column is null."""

ABSTRACTS, OWNERS = "g_patent_abstract", "g_assignee_disambiguated"
FRONT_PAGE = ("g_patent", ABSTRACTS, "g_application", "g_cpc_current", OWNERS)
"""What `--route tables` always reads."""
BY_YEAR = {
    "claims": "g_claims_{}",
    "summary": "g_brf_sum_text_{}",
    "description": "g_detail_desc_text_{}",
}
"""By kind of text. The `summary` holds the background too, and starts a patent's description."""
_KNOWN = [*TABLES, ABSTRACTS, OWNERS, *(name.format(r"\d{4}") for name in BY_YEAR.values())]
MAX_TABLE_BYTES = 64 * 2**30
"""Unpacked. The largest table has 150 million rows of under 100 bytes."""
DEPTH = 3

_COPY = r"(?: ?\(\d+\))?"
_NAME = re.compile(
    rf"({'|'.join(_KNOWN)})(?:(?<={FEES})_(\d{{8}}))?{_COPY}(?:(?:\.tsv|\.txt){_COPY}(?:\.zip)?|\.zip)",
    re.IGNORECASE | re.ASCII,
)


def served_name(table: str) -> str:
    return f"{FEES}_YYYYMMDD.zip" if table == FEES else f"{table}.tsv.zip"


def text_kinds(sections: Sequence[str]) -> list[str]:
    """The keys of `BY_YEAR` that these sections are made of."""
    return [kind for kind in BY_YEAR if kind.replace("summary", "description") in sections]


def kind_of(table: str) -> str:
    """A key of `BY_YEAR`, or `tables` for one that covers all years."""
    return next((kind for kind, name in BY_YEAR.items() if table.startswith(name[:-2])), "tables")


def table_in_name(name: str) -> str | None:
    found = _NAME.fullmatch(name)
    return found and (FEES if found[1].lower() == FEES.lower() else found[1].lower())


def date_in_name(name: str) -> str:
    """The YYYYMMDD of a fee file, and nothing for any other."""
    return (found[2] or "") if (found := _NAME.fullmatch(name)) else ""


@dataclass(frozen=True)
class TableFile:
    path: Path
    member: str | None
    """The table's name inside the zip, if the file is one."""
    size: int
    """Unpacked."""
    content: str
    """Changes when the table does."""

    @classmethod
    def at(cls, path: Path, table: str) -> "TableFile":
        if path.suffix.lower() in (".tsv", ".txt"):
            found = path.stat()
            return cls(path, None, found.st_size, fingerprint(path.name, found.st_size, found.st_mtime))
        with open_archive((str(path),), MAX_TABLE_BYTES) as archive:
            files = visible_members(archive)
        named = [member for member in files if table_in_name(file_name(member.filename)) == table]
        if len(members := named or files) != 1:
            seen = ", ".join(member.filename for member in files[:5]) or "nothing"
            raise MsabertError(f"{path} does not hold one {table} table (found: {seen}).")
        content = fingerprint(sorted((m.filename, m.file_size, m.CRC) for m in files))
        return cls(path, members[0].filename, members[0].file_size, content)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return open_route((str(self.path), *filter(None, [self.member])), MAX_TABLE_BYTES)


def table_paths(folder: Path) -> dict[str, list[Path]]:
    """Each table's files of the newest date that lie nearest to the top, zips first."""
    ranked = defaultdict(list)
    for depth in range(1, DEPTH + 1):
        for path in sorted(folder.glob("/".join("*" * depth))):
            if (table := table_in_name(path.name)) and path.is_file():
                ranked[table].append(((date_in_name(path.name), -depth), path))
    best = {table: max(rank for rank, _ in paths) for table, paths in ranked.items()}
    return {
        table: sorted(
            (path for rank, path in ranked[table] if rank == best[table]),
            key=lambda path: path.suffix.lower() != ".zip",
        )
        for table in ranked
    }


def find_table_files(folder: str, tables: Sequence[str] = TABLES) -> dict[str, TableFile]:
    fetch = Remedy("{command}", command="fetch-outcomes", outcomes=folder)
    if not Path(folder).is_dir():
        raise MsabertError(
            f"{folder} is no folder.",
            Remedy(
                "Point {outcomes} at the folder with the USPTO's tables, download them with {0}, or "
                "drop it with {forget}.",
                fetch,
                forget="outcomes",
            ),
        )
    found, paths = {}, table_paths(Path(folder))
    for table in filter(paths.get, tables):
        found[table], *copies = (TableFile.at(path, table) for path in paths[table])
        if other := next((copy for copy in copies if copy.size != found[table].size), None):
            raise MsabertError(
                f"{found[table].path} and {other.path} are different releases of {table}, or one is "
                "cut short. Keep one of them."
            )
    if not paths:
        seen = ", ".join(sorted(path.name for path in Path(folder).iterdir())[:6]) or "nothing"
        raise MsabertError(
            f"{folder} has none of the USPTO's tables, such as {served_name(TABLES[0])} or "
            f"{served_name(FEES)} (found: {seen}). Download them with {fetch}."
        )
    return found


def grants_within(span: tuple[date, date]) -> int:
    years = [day.year + day.timetuple().tm_yday / 366 for day in span]
    return round(1e6 * np.diff(np.interp(years, list(GRANTS), list(GRANTS.values())))[0])


def needs(patents: int, sections: Sequence[str]) -> str:
    kept, scratch, milliseconds = patents * np.sum([COSTS[s] for s in {"abstract", *sections}], axis=0)
    minutes = (FIXED_SECONDS + milliseconds / 1000) / 60
    time = f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.1f} hours"
    return (
        f"With a token table, {patents:,} patents need about {kept / 1e6:,.2f} GB of disk beside the "
        f"tables, {scratch / 1e6:,.2f} GB in TMPDIR, and {time} on two cores to the index. "
        "Joining the citation tables comes on top, with up to 20 GB in TMPDIR."
    )
