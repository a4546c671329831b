"""Find the OECD's tables in a folder, loose or inside zip and 7z archives, and open them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.sources.archives import Route, routes
from msabert.pipeline.sources.files import file_name

WAITING_YEARS = 8
"""Filings younger than this at an edition's date are often undecided and little cited."""
TRIADIC = ("core", "uspto", "cpc", "ipc")

_TABLE = re.compile(
    r"(?:.*[_ -])?(?:tpf_(core|uspto|cpc|ipc)|patent_(quality)_uspto(?:_indic)?)"
    r"(?: ?\(\d+\))?\.(?:txt|csv|tsv)"
)
_UNNEEDED = re.compile(
    r".*(?:tpf_(?:epo|jpo|pct|priority|applicants|inventors)|quality_epo\w*|cohort)\.\w+"
)
_EDITION = re.compile(r"(?<!\d)20\d\d(?:0[1-9]|1[0-2])(?!\d)")


@dataclass(frozen=True)
class OecdTable:
    route: Route
    edition: str

    @property
    def name(self) -> str:
        return file_name(self.route[-1])

    @property
    def cut_off(self) -> int:
        """The last filing year that is old enough to be labelled."""
        return int(self.edition[:4]) - WAITING_YEARS


def find_tables(folder: str) -> dict[str, OecdTable]:
    """The tables by kind: `quality` and those of `TRIADIC`. Of equal copies, the least packed."""
    root = Path(folder)
    if not root.exists():
        raise MsabertError(
            f"{folder} does not exist.",
            Remedy(
                "Point {oecd} at the folder with the OECD's tables, or drop it with {forget}.",
                forget="oecd",
            ),
        )
    paths = [root] if root.is_file() else sorted(path for path in root.rglob("*") if path.is_file())
    found = defaultdict(list)
    for route in (route for path in paths for route in routes((str(path),), _UNNEEDED)):
        if named := _TABLE.fullmatch(file_name(route[-1]).lower()):
            found[named[1] or named[2]].append(OecdTable(route, _edition(route)))
    # The two data sets of one release can carry different months, so each is checked by itself.
    for kinds in (TRIADIC, ("quality",)):
        editions = {table.edition: table.name for kind in kinds for table in found.get(kind, ())}
        if len(editions) > 1:
            names = " and ".join(f"{edition} ({name})" for edition, name in sorted(editions.items()))
            raise MsabertError(f"{folder} holds more than one edition: {names}. Keep one of them.")
    missing = [name for name in ("Core", "USPTO") if name.lower() not in found]
    if len(missing) == 1 or (missing and "quality" not in found):
        wanted = " or ".join(f"YYYYMM_TPF_{name}.txt" for name in missing)
        if len(missing) == 2:
            wanted += " or YYYYMM_OECD_PATENT_QUALITY_USPTO_INDIC.txt"
        seen = ", ".join(path.name for path in paths[:6]) or "nothing"
        raise MsabertError(
            f"{folder} has no {wanted}, loose or in a .zip or .7z (found: {seen}). "
            "The tables are free on request at oe.cd/ipstats."
        )
    return {kind: min(tables, key=lambda t: len(t.route)) for kind, tables in found.items()}


def _edition(route: tuple[str, ...]) -> str:
    """The table's own prefix, else that of its archive or its folder."""
    for part in reversed([*Path(route[0]).parts[-2:], *"/".join(route[1:]).split("/")]):
        if found := _EDITION.search(part):
            return found[0]
    raise MsabertError(
        f"{route[-1]} does not name its edition, which decides what is too recent to label. "
        f"Rename it as the OECD does, as in 202501_{file_name(route[-1])}."
    )
