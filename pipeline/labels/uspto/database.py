"""A temporary DuckDB database, whose memory is bounded however large its tables are."""

import errno
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from msabert.notices import MsabertError
from msabert.pipeline.sources.patentsview.reader import (
    LAST_UTILITY,
    SERIES,
    SERIES_STEP,
    Kind,
    read_table,
)
from msabert.pipeline.sources.patentsview.table_files import TableFile

Database = Any
"""A DuckDB connection. The library loads only when there are tables to join."""

LEAST_MEMORY, MOST_MEMORY = 300 * 10**6, 10**9
"""DuckDB fills whatever it is allowed, so small tables get less."""
THREADS = 2
"""Each thread of a join needs its own share of the memory."""

_SETUP = f"""
SET enable_progress_bar = false;
CREATE MACRO is_utility(n) AS n <= {LAST_UTILITY};
CREATE MACRO id_of(n) AS 'US' || {SERIES}[n // {SERIES_STEP} + 1] || n % {SERIES_STEP};
"""


@contextmanager
def temporary_database(text_bytes: int = 0) -> Iterator[Database]:
    """For tables of this size. What does not fit the memory limit goes to the temporary folder."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="msabert-") as folder:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{min(max(text_bytes // 3, LEAST_MEMORY), MOST_MEMORY)}B",
            "temp_directory": folder,
            "threads": THREADS,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        try:
            with closing(duckdb.connect(config=config)) as database:
                yield database.execute(_SETUP)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise _out_of_room(error) from None
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps Ctrl-C.
                raise error.__cause__ from None
            raise


def load_table(
    database: Database, table: str, file: TableFile | None, layout: Mapping[str, Kind]
) -> list[str]:
    """Create `table`, empty if there is no file. Returns notes on what could not be read."""
    notes: list[str] = []
    with closing(read_table(file, layout, notes)) as parts:
        fill_table(database, table, parts)
    return notes


def fill_table(database: Database, table: str, parts: Iterator[pa.Table]) -> None:
    """There must be a first part, if an empty one. Writing Parquet is quicker than inserting."""
    [(folder,)] = database.execute("SELECT current_setting('temp_directory')").fetchall()
    path, first = str(Path(folder, f"{table}.parquet")), next(parts)
    try:
        with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
            writer.write_table(first)
            for part in parts:
                writer.write_table(part)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _out_of_room(error) from None
        raise
    database.read_parquet(path).create_view(table)


def _out_of_room(error: Exception) -> MsabertError:
    return MsabertError(
        f"The join ran out of room in {tempfile.gettempdir()} ({str(error).splitlines()[0]}). "
        "Set TMPDIR to a folder with 20 GB free."
    )
