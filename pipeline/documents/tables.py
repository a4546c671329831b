"""A user's table as a whole, for labels and other small tables. `values.py` parses its columns."""

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import named, numbers_in, row_id
from msabert.pipeline.documents.files import open_file
from msabert.pipeline.documents.rows import table_kind, table_rows


def read_table(path: str) -> pd.DataFrame:
    """Every cell as text, None where it is empty, under the column names as the user wrote them.

    `attrs["kind"]` is the separator, or the format.
    """
    path = str(path)
    columns: dict[str, list[str | None]] = {}
    count = 0
    with open_file(path) as file:
        kind = table_kind(file, path)
        for row in table_rows(file, path):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            if row.cells.keys() != columns.keys():
                columns |= {name: [None] * count for name in row.cells if name not in columns}
            for name, column in columns.items():
                column.append(row.cells.get(name))
            count += 1
    if not columns:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each document.")
    frame = pd.DataFrame(columns, dtype=object)
    frame.attrs["kind"] = kind
    return frame


def id_column(frame: pd.DataFrame) -> str | None:
    """The column that gives the rows their ids; None if they are made from the file's name."""
    if found := named(tuple(frame.columns), "id"):
        return found[0]
    first = frame.columns[0]
    return first if any(numbers_in({first: text}) for text in frame[first]) else None


def row_ids(frame: pd.DataFrame, path: str) -> list[str]:
    """The ids that `read_documents` gives the rows of the same table."""
    columns = tuple(frame.columns)
    deciding = list(dict.fromkeys([*columns[:1], *named(columns, "id"), *named(columns, "country")]))
    rows = frame[deciding].itertuples(index=False, name=None)
    return [
        row_id(dict(zip(deciding, row, strict=True)), str(path), position)
        for position, row in enumerate(rows, 1)
    ]
