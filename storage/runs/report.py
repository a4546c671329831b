"""`report/`: the page, and its tables and charts as files."""

from collections.abc import Iterable, Mapping

from msabert.notices import DamagedError, ForeignFileError, warn
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.base.records import Stored

PAGE = "index.html"
INDEX = "tables.json"


class ReportIndex(Stored):
    """The files that the report wrote, so that it never removes one of the user's."""

    files: list[str] = []


def is_foreign(folder: Folder, name: str) -> bool:
    """For a file in `report/`."""
    if name == INDEX or not folder.fs.isfile(folder.at(name)):
        return folder.is_foreign(name)
    if name == PAGE:
        return b"<title>msabert report: " not in folder.read_bytes(name)
    return name not in _listed(folder)


def write_report_files(dataset: Dataset, page: Iterable[bytes], files: Mapping[str, bytes]) -> str:
    """Replace the report, and return the page's path. A file that is not ours is named and left."""
    folder, content = dataset.report, b"".join(page)
    taken = [name for name in (PAGE, INDEX, *files) if is_foreign(folder, name)]
    for name in taken:
        warn(str(ForeignFileError(folder.at(name))))
    if PAGE in taken or INDEX in taken:
        return "not written"
    earlier, names = set(_listed(folder)), files.keys() - taken
    folder.write_record(INDEX, ReportIndex(files=sorted(earlier | names)))  # First, in case of a kill.
    for name in names:
        folder.write_bytes(name, files[name])
    folder.write_bytes(PAGE, content)
    for name in earlier.intersection(folder.names()) - names:
        folder.remove(name)
    folder.write_record(INDEX, ReportIndex(files=sorted(names)))
    return folder.at(PAGE)


def _listed(folder: Folder) -> list[str]:
    try:
        return folder.read_record(INDEX, ReportIndex).files
    except DamagedError:
        return []
