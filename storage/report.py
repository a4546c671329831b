"""`report/`: the page, and its tables as CSV files."""

from collections.abc import Iterable, Mapping, Sequence

from msabert.storage.dataset import Dataset
from msabert.storage.folder import Stored
from msabert.storage.scores import csv_bytes

PAGE = "index.html"
INDEX = "tables.json"


class ReportIndex(Stored):
    """The CSV files that the report wrote, so that it never removes one of the user's."""

    files: list[str] = []


def write_report_files(
    dataset: Dataset, page: Iterable[bytes], tables: Mapping[str, Iterable[Sequence[object]]]
) -> str:
    """Replace the report, and return the page's path."""
    folder = dataset.report
    content = b"".join(page)
    earlier = folder.read_record(INDEX, ReportIndex).files if folder.exists(INDEX) else []
    for name, rows in tables.items():
        folder.write_bytes(name, csv_bytes(rows))
    folder.write_bytes(PAGE, content)
    for name in set(earlier).intersection(folder.names(".csv")) - tables.keys():
        folder.remove(name)
    folder.write_record(INDEX, ReportIndex(files=sorted(tables)))
    return folder.at(PAGE)
