"""A data frame is read just as a file is: as JSON lines."""

import io
from collections.abc import Iterator

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.documents.tables.user_tables import read_user_table
from msabert.storage.patents.patents import Patent, Skipped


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
    counted = frame.assign(_position=range(len(frame))) if isinstance(frame, pd.DataFrame) else frame
    lines = frame_lines(counted)
    return read_user_table(io.BytesIO(lines), "frame.jsonl") if len(frame) else iter(())
