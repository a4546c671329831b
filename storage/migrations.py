"""How what earlier releases stored is read today. It all happens in memory, and changes no key.

A field that came later needs nothing here if its default describes the files that lack it.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa


def migrated(kind: str, values: dict[str, Any]) -> dict[str, Any]:
    """A record of an earlier format version, by the name of its class."""
    if kind == "RunConfig":
        untested = "-refit" if values.get("refit") else ""
        untested += f"-folds{folds}" if (folds := values.get("folds")) else ""
        tested = f"-{values.get('variant', '')}".replace(untested, "", 1).removeprefix("-")
        return {"tested_variant": tested} | values
    return values


def with_later_columns(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A column that came after the table was written is empty."""
    for column in (field for field in schema if field.name not in table.schema.names):
        empty = pa.scalar([] if pa.types.is_list(column.type) else None, column.type)
        table = table.append_column(column, pa.repeat(empty, len(table)))
    return table.select(schema.names).cast(schema)


def source_paths_of_version_1(origins: Mapping[str, str], stem: str) -> list[str]:
    """That list of sources knows only where the tables without ids lay, by their names' stems."""
    return [origins[stem]] if stem in origins else []


def index_lacks_priority(format_version: int) -> bool:
    """Such an index takes filing dates in their place, until its next update makes it again."""
    return format_version < 3


def index_lacks_text(format_version: int) -> bool:
    """Such an index knows the words of a description's start only, until it is made again."""
    return format_version < 4


def keeps_rare_parts(format_version: int) -> bool:
    """Such a run holds spellings, and means of sections, that may belong to a single patent."""
    return format_version < 5
