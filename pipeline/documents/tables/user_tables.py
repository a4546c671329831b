"""The user's own documents: a table with a row for each, and any of the four sections."""

from collections.abc import Iterator
from typing import IO

from msabert.pipeline.documents.columns.columns import Choices
from msabert.pipeline.documents.files import suffix
from msabert.pipeline.documents.tables.row_values import RowReader
from msabert.pipeline.documents.tables.table_reader import TableFile
from msabert.storage.patents.patents import Patent, Skipped


def read_user_table(
    file: IO[bytes], name: str, columns: Choices | None = None
) -> Iterator[Patent | Skipped]:
    """One result for each row of an open file, even where rows share their id."""
    return row_documents(TableFile(file, name, suffix(name), columns))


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
