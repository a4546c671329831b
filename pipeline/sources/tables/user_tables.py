"""The user's own documents: a table or a data frame with a row for each."""

import io
from collections.abc import Iterator

import pandas as pd

from msabert.notices import MsabertError
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.tables.columns import COUNTER
from msabert.pipeline.sources.tables.row_values import RowReader
from msabert.pipeline.sources.tables.table_reader import TableFile


def row_documents(table: TableFile) -> Iterator[Patent | Skipped]:
    """The table is streamed twice: first to check it whole, and to learn how it writes dates."""
    reader = RowReader(table)
    for row in table.rows():
        reader.survey(row)
    reader.describe()
    for row in table.rows():
        document = reader.document(row)
        if isinstance(document, Patent) and not any(document.sections):
            document = Skipped.of(document, "no text", f"{table.name}, {row.place}")
        yield document
    reader.report()


def frame_lines(frame: pd.DataFrame) -> bytes:
    """An index that has a name, such as `id`, counts as a column."""
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique:
        raise MsabertError("Give a pandas DataFrame with a row for each document and no column twice.")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    return frame.to_json(
        orient="records", lines=True, date_format="iso", double_precision=15, default_handler=str
    ).encode()


def frame_documents(frame: pd.DataFrame) -> Iterator[Patent | Skipped]:
    """One for each row. The counter keeps an empty row from being passed over."""
    counted = frame.assign(**{COUNTER: range(len(frame))}) if isinstance(frame, pd.DataFrame) else frame
    file = io.BytesIO(frame_lines(counted))
    return row_documents(TableFile(file, "frame.jsonl", ".jsonl", None)) if len(frame) else iter(())
