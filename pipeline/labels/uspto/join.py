"""The outcomes of every US grant and published application, from one edition of the USPTO's tables.

An older citation table would otherwise pass for years in which nothing was cited.
"""

from collections.abc import Mapping

from rich.filesize import decimal

from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.labels.uspto.database import Database, load_table, temporary_database
from msabert.pipeline.labels.uspto.fees import fees_until, load_fees
from msabert.pipeline.sources.patentsview.reader import LAYOUTS
from msabert.pipeline.sources.patentsview.table_files import CROSSWALK, FEES, NEEDS, TableFile
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.memory import release_memory
from msabert.storage.labels.us_outcomes import Edition, read_edition, write_outcomes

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

JOIN_VERSION = 3
"""Raise it when the same tables give other outcomes."""
CITATION_YEARS, RENEWAL_YEARS, DECISION_YEARS = 5, 8, 8
GROUP_ROWS = 100_000
SLICE_ROWS = 200_000

# Each statement has the whole memory limit to itself.
_STEPS = f"""
CREATE TABLE patents AS
SELECT patent_id AS number, min(patent_date) AS grant_date, max(num_claims) AS claims,
    bool_or(withdrawn IS true) AS withdrawn
FROM g_patent WHERE patent_id IS NOT NULL AND patent_date IS NOT NULL GROUP BY number;

CREATE VIEW grants AS SELECT number, grant_date FROM patents WHERE NOT withdrawn;

CREATE VIEW citations AS
SELECT patent_id AS citing, citation_patent_id AS cited FROM g_us_patent_citation
UNION ALL SELECT patent_id, citation_document_number FROM g_us_application_citation;

CREATE TABLE backward AS SELECT citing AS number, count(*) AS cites FROM citations GROUP BY citing;

-- A grant is cited under its own number, or under that of any publication of its application.
CREATE TABLE windows AS
SELECT cited, number, (grant_date - INTERVAL {CITATION_YEARS} YEAR)::DATE AS opens,
    (grant_date + INTERVAL {CITATION_YEARS} YEAR)::DATE AS closes
FROM (
    SELECT number AS cited, number, grant_date FROM grants
    UNION ALL SELECT pgpub_id, number, grant_date FROM {CROSSWALK} JOIN grants ON patent_id = number
);

CREATE TABLE timely AS
SELECT windows.number, citing
FROM citations JOIN grants ON citing = grants.number JOIN windows USING (cited)
WHERE grant_date BETWEEN opens AND closes AND citing <> windows.number;

CREATE TABLE forward AS
SELECT number, count(*) AS cited_by FROM (SELECT DISTINCT * FROM timely) GROUP BY number;
DROP TABLE timely;
DROP TABLE windows;

CREATE TABLE fields AS
SELECT patent_id AS number, min(wipo_field_sequence::BIGINT * 65536 + wipo_field_id) % 65536 AS field
FROM g_wipo_technology GROUP BY number;

CREATE TABLE classes AS
SELECT patent_id AS number, count(cpc_subclass) AS subclasses
FROM (SELECT DISTINCT patent_id, cpc_subclass FROM g_cpc_current) GROUP BY number;

CREATE TABLE publications AS
SELECT pgpub_id AS number, application_id AS application,
    patent_id IS NOT NULL AND gone.number IS NULL AS issued
FROM {CROSSWALK}
LEFT JOIN (SELECT number FROM patents WHERE withdrawn) gone ON patent_id = gone.number;
"""
_FACTS = f"""
SELECT number, min(application) AS application, min(filing_date) AS filing_date,
    coalesce(min(grant_date), min(fee_grant_date)) AS grant_date, bool_or(withdrawn) AS withdrawn,
    min(field) AS field, bool_or(second_fee_paid) AS second_fee_paid, bool_or(issued) AS issued,
    max(claims) AS claims, max(subclasses) AS subclasses,
    coalesce(max(cites), 0) AS cites, coalesce(max(cited_by), 0) AS cited_by
FROM (
    FROM patents
    UNION ALL BY NAME FROM backward
    UNION ALL BY NAME FROM forward
    UNION ALL BY NAME FROM fields
    UNION ALL BY NAME FROM classes
    UNION ALL BY NAME FROM publications
    UNION ALL BY NAME SELECT patent_id AS number, application_id AS application FROM {CROSSWALK}
    UNION ALL BY NAME SELECT patent_id AS number, filing_date FROM g_application
    UNION ALL BY NAME SELECT pgpub_id AS number, filing_date FROM pg_published_application
    UNION ALL BY NAME SELECT patent_id AS number, grant_date AS fee_grant_date, second_fee_paid
        FROM fees
) WHERE number % $slices = $slice GROUP BY number
"""
_RANKS = f"""
-- The mid-rank of each count: the peers cited less, and half of those cited as often.
CREATE TABLE ranks AS
WITH complete AS (
    SELECT year(grant_date) AS grant_year FROM grants GROUP BY grant_year
    HAVING max(grant_date) + INTERVAL {CITATION_YEARS} YEAR <= (SELECT max(grant_date) FROM patents)
), counts AS (
    SELECT year(grant_date) AS grant_year, field, cited_by, count(*) AS tied FROM facts
    WHERE is_utility(number) AND NOT withdrawn AND field IS NOT NULL GROUP BY ALL
)
SELECT grant_year, field, cited_by,
    (2 * sum(tied) OVER (peers ORDER BY cited_by) - tied) / (2 * sum(tied) OVER peers) AS percentile
FROM counts JOIN complete USING (grant_year) WINDOW peers AS (PARTITION BY grant_year, field);
"""

_VALUES = {
    "us_citations_5y": (
        f"CASE WHEN NOT withdrawn AND grant_date + INTERVAL {CITATION_YEARS} YEAR <= last_grant "
        "THEN facts.cited_by END"
    ),
    "us_citation_percentile": "CASE WHEN is_utility(number) AND NOT withdrawn THEN percentile END",
    "us_top_cited": "CASE WHEN is_utility(number) AND NOT withdrawn THEN (percentile >= 0.9)::INT END",
    "us_renewed_8y": (
        "CASE WHEN is_utility(number) AND withdrawn IS NOT true "
        f"AND grant_date + INTERVAL {RENEWAL_YEARS} YEAR <= fees_until THEN second_fee_paid::INT END"
    ),
    "us_granted": (
        f"CASE WHEN filing_date + INTERVAL {DECISION_YEARS} YEAR <= last_grant THEN issued::INT END"
    ),
    "us_claims": "CASE WHEN NOT withdrawn THEN claims END",
    "us_references": "CASE WHEN NOT withdrawn THEN cites END",
    "us_subclasses": "CASE WHEN withdrawn IS NOT true THEN nullif(subclasses, 0) END",
}
_RESULT = """
SELECT id_of(number) AS id, application, filing_date, grant_date, withdrawn, facts.field AS wipo_field,
    second_fee_paid IS NOT NULL AS has_fee_events, {}
FROM facts
LEFT JOIN ranks
    ON (year(grant_date), facts.field, facts.cited_by) = (grant_year, ranks.field, ranks.cited_by)
CROSS JOIN (SELECT $last_grant::DATE AS last_grant, $fees_until::DATE AS fees_until)
ORDER BY number
"""


def joined_edition(dataset: Dataset, files: Mapping[str, TableFile]) -> Edition:
    """Join the tables, unless the data folder already has their result."""
    until = fees_until(files[FEES]) if FEES in files else None
    key = fingerprint({table: file.content for table, file in files.items()}, until, JOIN_VERSION)
    if edition := read_edition(dataset, key):
        return edition
    size = sum(file.size for file in files.values())
    say(f"Joining the USPTO's tables ({decimal(size)} of text). The result is kept.")
    release_memory()
    with temporary_database(size) as database:
        notes = _load(database, files)
        [(last,)] = database.execute("SELECT max(patent_date) FROM g_patent").fetchall()
        names = {table: file.path.name for table, file in files.items()}
        edition = Edition(key=key, files=names, last_grant=last, fees_until=until, notes=notes)
        release_memory()
        database.execute(_STEPS)
        _gather_facts(database)
        database.execute(_RANKS)
        columns = (f"{'NULL' if lacking(edition, c) else sql} AS {c}" for c, sql in _VALUES.items())
        days = {"last_grant": last, "fees_until": until}
        result = database.sql(_RESULT.format(", ".join(columns)), params=days)
        write_outcomes(dataset, edition, result.to_arrow_reader(GROUP_ROWS))
    release_memory()
    return edition


def lacking(edition: Edition, column: str) -> list[str]:
    return [table for table in NEEDS[column] if table not in edition.files]


def _gather_facts(database: Database) -> None:
    """A slice of the documents at a time: a grouping with rows this wide does not spill well."""
    [(rows,)] = database.execute(
        "SELECT max(n) FROM (SELECT count(*) AS n FROM patents UNION ALL SELECT count(*) FROM fees "
        "UNION ALL SELECT count(*) FROM publications)"
    ).fetchall()
    slices = rows // SLICE_ROWS + 1
    for part in range(slices):
        into = "INSERT INTO facts" if part else "CREATE TABLE facts AS"
        database.execute(into + _FACTS, {"slices": slices, "slice": part})
    for table in ("backward", "forward", "fields", "classes", "publications"):
        database.execute(f"DROP TABLE {table}")


def _load(database: Database, files: Mapping[str, TableFile]) -> list[str]:
    notes = []
    for table, layout in LAYOUTS.items():
        notes += load_table(database, table, files.get(table), layout)
    return [*notes, *check_releases(database, files), *load_fees(database, files.get(FEES))]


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
    return [f"{file.path.name}: {unknown:,} patents are not in {patents.path.name}."] if unknown else []


def _different(first: TableFile, second: TableFile, why: str) -> MsabertError:
    return MsabertError(
        f"{first.path} and {second.path} are of different releases: {why}.",
        Remedy(
            "Move the older one away and run {command}, or go on without the labels that need "
            "it. For tables of one release, give {origin} and a new {outcomes} folder.",
            command="fetch-outcomes",
            origin="archive",
        ),
    )
