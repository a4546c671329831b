"""Stream the USPTO's tables into a temporary DuckDB database, and check each value on the way."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO

import duckdb
import pyarrow as pa
from pyarrow import csv

from msabert.errors import MsabertError
from msabert.pipeline.portal.table_files import TableFile
from msabert.terminal import one_line

Database = duckdb.DuckDBPyConnection

MEMORY_LIMIT = "1GB"
THREADS = 2
"""Each thread of a join needs its own share of the memory, and reading a zip cannot use more."""
BLOCK_BYTES = 16 * 2**20
MAX_LINE_BYTES = 2**20
MAX_BROKEN_LINES = 1e-4
AS_SERVED = "Use the file as the USPTO serves it."

# Documents are joined by whole numbers, which take less time and memory than text. A utility patent
# and a publication are their own number. Other series are set apart by a multiple of 10^12.
_MACROS = r"""
CREATE MACRO series() AS ['', 'D', 'RE', 'PP', 'H', 'T', 'X'];
CREATE MACRO is_utility(n) AS n BETWEEN 1 AND 19_999_999;
CREATE MACRO is_publication(n) AS n BETWEEN 20_010_000_000 AND 20_999_999_999;
CREATE MACRO id_of(n) AS 'US' || series()[n // 1_000_000_000_000 + 1] || n % 1_000_000_000_000;
CREATE MACRO in_series(prefix, n) AS CASE
    WHEN is_utility(n) THEN (list_position(series(), prefix) - 1)::BIGINT * 1_000_000_000_000 + n
    WHEN prefix = '' AND is_publication(n) THEN n
    -- The EPO writes a publication's serial with six digits, the USPTO with seven.
    WHEN prefix = '' AND is_publication(n * 10) THEN n // 1_000_000 * 10_000_000 + n % 1_000_000
END;
CREATE MACRO bare(t) AS regexp_replace(upper(t), '^\s*(US)?0*|[\s,/]|(\.0|[ABCEHPS]\d?)\s*$', '', 'g');
CREATE MACRO whole(t) AS CASE WHEN NOT contains(t, '.') THEN try_cast(t AS BIGINT) END;
CREATE MACRO spelled(t) AS
    in_series(regexp_extract(t, '^[A-Z]*'), whole(regexp_replace(t, '^[A-Z]*', '')));
CREATE MACRO usual(n) AS CASE WHEN is_utility(n) OR is_publication(n) THEN n END;
CREATE MACRO number_of(t) AS coalesce(
    usual(whole(t)),
    CASE WHEN starts_with(t, 'D') THEN in_series('D', whole(t[2:])) END,
    CASE WHEN t <> '' THEN spelled(bare(t)) END
);
CREATE MACRO plausible(d) AS CASE WHEN year(d) BETWEEN 1900 AND 2100 THEN d END;
"""


@dataclass(frozen=True)
class Kind:
    """A kind of value. `sql` reads the text `{}`, and gives null if that is no such value."""

    sql: str
    expected: str
    may_be_empty: bool = False
    tolerance: float = 0.01
    """The share of rows in which it may be wrong. Those values are counted and left out."""


NUMBER = Kind("number_of({})", "a patent number like 7861515")
LINKED = Kind("number_of({})", "a number like 7861515 or 20110113777", may_be_empty=True)
CITED = Kind(LINKED.sql, LINKED.expected, tolerance=0.25)
DAY = Kind("plausible(try_cast({} AS DATE))", "a date like 2015-01-31")
FILED = Kind(DAY.sql, DAY.expected, tolerance=0.25)
COUNT = Kind("try_cast({} AS USMALLINT)", "a whole number")
FIELD = Kind(COUNT.sql, "the number of a WIPO field", tolerance=0.25)
CLAIMS = Kind(COUNT.sql, COUNT.expected, may_be_empty=True)
FLAG = Kind(
    "coalesce(try_cast({0} AS BOOLEAN), try_cast({0} AS UTINYINT) > 0)", "0 or 1", may_be_empty=True
)
TEXT = Kind("nullif(trim({}), '')", "text", may_be_empty=True)
SUBCLASS = Kind(
    r"CASE WHEN regexp_full_match(trim({0}), '(?i)[A-HY]\d\d[A-Z]') THEN upper(trim({0})) END",
    "a subclass like H01M",
)

LAYOUTS: dict[str, dict[str, Kind]] = {
    "g_patent": {"patent_id": NUMBER, "patent_date": DAY, "num_claims": CLAIMS, "withdrawn": FLAG},
    "g_application": {"patent_id": NUMBER, "filing_date": FILED},
    "g_us_patent_citation": {"patent_id": NUMBER, "citation_patent_id": CITED},
    "g_us_application_citation": {"patent_id": NUMBER, "citation_document_number": CITED},
    "g_wipo_technology": {"patent_id": NUMBER, "wipo_field_sequence": COUNT, "wipo_field_id": FIELD},
    "g_cpc_current": {"patent_id": NUMBER, "cpc_subclass": SUBCLASS},
    "pg_granted_pgpubs_crosswalk": {"pgpub_id": LINKED, "patent_id": LINKED, "application_id": TEXT},
    "pg_published_application": {"pgpub_id": NUMBER, "filing_date": FILED},
}
"""The columns that are read from each PatentsView table."""


@contextmanager
def temporary_database() -> Iterator[Database]:
    """What does not fit the memory limit goes to the temporary folder."""
    with tempfile.TemporaryDirectory(prefix="msabert-") as folder:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": MEMORY_LIMIT,
            "threads": THREADS,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        try:
            with closing(duckdb.connect(f"{folder}/outcomes.duckdb", config=config)) as database:
                database.execute("SET enable_progress_bar = false;" + _MACROS)
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.FatalException) as error:
            raise MsabertError(
                f"The join ran out of room in {tempfile.gettempdir()} ({str(error).splitlines()[0]}). "
                "Set TMPDIR to a folder with 20 GB free."
            ) from None
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps Ctrl-C.
                raise error.__cause__ from None
            raise


def load_table(
    database: Database, table: str, file: TableFile | None, layout: Mapping[str, Kind]
) -> list[str]:
    """Create `table`, empty if there is no file. Returns notes on what could not be read."""
    values = ", ".join(f"{kind.sql.format(f'raw.{name}')} AS {name}" for name, kind in layout.items())
    texts = ", ".join(f"raw.{name} AS raw_{name}" for name in layout)
    faults = " ".join(
        f"WHEN {name} IS NULL AND ({not kind.may_be_empty} OR trim(raw_{name}) <> '') "
        f"THEN '{name} ' || raw_{name}[:40]"
        for name, kind in layout.items()
    )
    filled = " OR ".join(f"raw.{name} <> ''" for name in layout)
    select = (
        f"SELECT {', '.join(layout)}, CASE {faults} END AS fault "
        f"FROM (SELECT {values}, {texts} FROM raw WHERE {filled})"
    )
    broken: list[str] = []
    fill_table(
        database, table, select, list(layout), _parts(file, list(layout), broken) if file else iter(())
    )
    if file is None:
        return []
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}").fetchall()
    if len(broken) > MAX_BROKEN_LINES * rows:
        raise MsabertError(f"{file.path} has {broken[0]}. It is cut short or altered. {AS_SERVED}")
    if not rows:
        raise MsabertError(f"{file.path} has a header and no rows. Download it again.")
    notes = [f"{file.path.name}: {len(broken):,} unreadable lines, as {broken[0]}."] if broken else []
    for column, count, example in database.execute(
        f"SELECT split_part(fault, ' ', 1) AS name, count(*), min(fault) FROM {table} "
        "WHERE fault IS NOT NULL GROUP BY name ORDER BY name"
    ).fetchall():
        found = f"{example.partition(' ')[2]!r} in {column}"
        if count > layout[column].tolerance * rows:
            raise MsabertError(
                f"{file.path} has {found}, where {layout[column].expected} is expected "
                f"({count:,} of {rows:,} rows). {AS_SERVED}"
            )
        notes.append(f"{file.path.name}: {count:,} unreadable values, as {found}.")
    return notes


def fill_table(
    database: Database, table: str, select: str, columns: list[str], parts: Iterator[pa.Table]
) -> None:
    """Create `table` from `select`, which reads each part, with its text `columns`, as `raw`."""
    database.register("raw", pa.schema(dict.fromkeys(columns, pa.string())).empty_table())
    database.execute(f"BEGIN; CREATE TABLE {table} AS {select}")
    for part in parts:
        database.register("raw", part)
        database.execute(f"INSERT INTO {table} {select}")
    database.execute("COMMIT")
    database.unregister("raw")


def blocks(stream: IO[bytes], name: object) -> Iterator[bytes]:
    """Whole rows. The next block is unpacked while this one is parsed."""

    def read() -> bytes:
        lines = [stream.read(BLOCK_BYTES), stream.readline(MAX_LINE_BYTES)]
        if len(lines[1]) == MAX_LINE_BYTES:
            raise MsabertError(f"{name} has a line of over 1 MB. {AS_SERVED}")
        # A title may hold a line break. A stray quote only costs some lines more in this block.
        quotes = sum(line.count(b'"') for line in lines)
        while quotes % 2 and len(lines) < 100:
            lines.append(stream.readline(MAX_LINE_BYTES))
            quotes += lines[-1].count(b'"')
        return b"".join(lines)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read)
        while block := coming.result():
            coming = pool.submit(read)
            yield block


def _parts(file: TableFile, columns: list[str], broken: list[str]) -> Iterator[pa.Table]:
    skipped = 0

    def skip(row: csv.InvalidRow) -> str:
        nonlocal skipped
        if row.text.strip():
            skipped += 1
            text = f"a line of {row.actual_columns} fields, not {len(header)}: {row.text[:60]!r}"
            broken.append(broken[0] if broken else text)
        return "skip" if skipped < 100_000 else "error"

    with file.open() as stream, closing(blocks(stream, file.path)) as source:
        header, block = _header(stream, file, columns), b"\n"
        for block in source:
            try:
                yield csv.read_csv(
                    pa.py_buffer(block),
                    csv.ReadOptions(column_names=header, use_threads=False, block_size=len(block) + 1),
                    csv.ParseOptions(delimiter="\t", newlines_in_values=True, invalid_row_handler=skip),
                    csv.ConvertOptions(
                        column_types=dict.fromkeys(columns, pa.string()), include_columns=columns
                    ),
                )
            except pa.ArrowInvalid as error:
                raise MsabertError(f"Cannot read {file.path}: {error}. {AS_SERVED}") from None
    if broken and not block.endswith(b"\n"):
        raise MsabertError(f"{file.path} is cut short: it ends within a line. Download it again.")


def _header(stream: IO[bytes], file: TableFile, columns: list[str]) -> list[str]:
    line = stream.readline(MAX_LINE_BYTES).decode("utf-8-sig", "replace")
    header = [cell.strip().strip('"').strip().lower() for cell in line.split("\t")]
    if missing := [column for column in columns if column not in header]:
        found = one_line(", ".join(header)[:300]) or "nothing"
        raise MsabertError(
            f"{file.path} has no {' or '.join(missing)} column (found: {found}). Its first line must "
            "be the header, with tabs between the names, in UTF-8."
        )
    if twice := [column for column in columns if header.count(column) > 1]:
        raise MsabertError(f"{file.path} has two {twice[0]} columns. Remove one of them.")
    return header
