"""A user's table as a whole, for labels and other small tables. `values.py` parses its columns."""

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import row_id
from msabert.pipeline.documents.files import open_file
from msabert.pipeline.documents.rows import table_kind, table_rows


def read_table(path: str) -> pd.DataFrame:
    """Every cell as text, None where it is empty, under the column names as the user wrote them.

    `attrs["kind"]` is the separator, or the format.
    """
    path = str(path)
    rows = []
    with open_file(path) as file:
        kind = table_kind(file, path)
        for row in table_rows(file, path):
            if row.fault:
                raise MsabertError(f"{path}, {row.place}: {row.fault}.")
            rows.append(row.cells)
    if not rows:
        raise MsabertError(f"{path} has no rows. It needs a header, and a row for each document.")
    columns = dict.fromkeys(name for cells in rows for name in cells)
    frame = pd.DataFrame({name: [cells.get(name) for cells in rows] for name in columns}, dtype=object)
    frame.attrs["kind"] = kind
    return frame


def row_ids(frame: pd.DataFrame, path: str) -> list[str]:
    """The ids that `read_documents` gives the rows of the same table."""
    rows = frame.itertuples(index=False, name=None)
    return [
        row_id(dict(zip(frame.columns, row, strict=True)), str(path), position)
        for position, row in enumerate(rows, 1)
    ]
