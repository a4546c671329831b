"""Tell whether the PatentsView tables are of one release. No file says so; their rows must.

An older citation table would otherwise pass for years in which nothing was cited.
"""

from collections.abc import Mapping

from msabert.errors import MsabertError
from msabert.pipeline.labels.uspto.database import Database
from msabert.pipeline.patentsview.reader import LAYOUTS
from msabert.pipeline.patentsview.table_files import TableFile

GAP_DAYS = 60
"""Releases are at least a quarter apart."""
BEYOND_CHANCE = 10
"""So many expected rows, none of them there, are no accident."""
MAX_LATER, MAX_UNKNOWN = 1e-4, 0.05
"""The shares of a table's patents that may be later than all of `g_patent`, and missing from it."""

_PUBLICATIONS = ("pg_granted_pgpubs_crosswalk", "pg_published_application")
_COVERAGE = """
SELECT count(*), count(*) FILTER (patent_date IS NULL),
    count(*) FILTER (is_utility(patent_id) AND patent_id > (
        SELECT max(patent_id) FROM g_patent WHERE is_utility(patent_id))),
    max(patent_date)
FROM (SELECT DISTINCT patent_id FROM {} WHERE patent_id IS NOT NULL)
LEFT JOIN g_patent USING (patent_id)
"""
_AROUND = """
SELECT count(*) FILTER (patent_date <= $day), count(*) FILTER (patent_date > $day), max(patent_date)
FROM g_patent WHERE is_utility(patent_id) AND withdrawn IS NOT true
"""


def check_releases(database: Database, files: Mapping[str, TableFile]) -> list[str]:
    """Returns notes on the few rows that fit no patent."""
    notes = []
    for table, file in files.items():
        if "g_patent" in files and table != "g_patent" and "patent_id" in LAYOUTS.get(table, ()):
            notes += _against_patents(database, table, file, files["g_patent"])
    if set(_PUBLICATIONS) <= files.keys():
        for table, other in (_PUBLICATIONS, _PUBLICATIONS[::-1]):
            [(later, rows)] = database.execute(
                f"SELECT count(*) FILTER (pgpub_id > (SELECT max(pgpub_id) FROM {other})), count(*) "
                f"FROM {table}"
            ).fetchall()
            if later >= max(BEYOND_CHANCE, MAX_LATER * rows):
                why = f"the first has {later:,} publications after the last of the second"
                raise _different(files[table], files[other], why)
    return notes


def _against_patents(database: Database, table: str, file: TableFile, patents: TableFile) -> list[str]:
    [(named, unknown, later, last)] = database.execute(_COVERAGE.format(table)).fetchall()
    if later > MAX_LATER * named or unknown > MAX_UNKNOWN * named:
        raise _different(file, patents, f"the first has {unknown:,} patents that the second lacks")
    if last:
        [(before, after, end)] = database.execute(_AROUND, {"day": last}).fetchall()
        expected = after * min(1, named / max(before, 1))
        if expected >= BEYOND_CHANCE and (end - last).days > GAP_DAYS:
            why = f"the first ends with the grants of {last}, and the second with those of {end}"
            raise _different(file, patents, why)
    return [f"{file.path.name}: {unknown:,} patents are not in {patents.path.name}."] * bool(unknown)


def _different(first: TableFile, second: TableFile, why: str) -> MsabertError:
    return MsabertError(
        f"{first.path} and {second.path} are of different releases: {why}. Move the older one away "
        "and run `msabert fetch-outcomes`, or go on without the labels that need it. For tables of one "
        "release, give `--origin archive` and a new `--outcomes` folder."
    )
