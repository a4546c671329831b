"""`index/`: what the search index is, and its files. Only this module knows LanceDB's names."""

import re

from msabert.notices import MsabertError, Remedy
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder
from msabert.storage.base.records import Stored
from msabert.storage.base.shards import HASH
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.migrations import index_lacks_priority, index_lacks_text
from msabert.storage.patents import published

PLACE = "index"
INFO = "index.json"
HINT = "latest_version_hint.json"
"""The one file of a table that the engine rewrites."""
_UUID = "[0-9a-f-]{36}"
_TABLE_FILES = (
    r"data/[0-9a-f]{50}\.lance",
    rf"_indices/{_UUID}/((auxiliary|index)\.idx|(metadata|part_\d+_[a-z]+)\.lance)",
    r"_deletions/\d+-\d+-\d+\.(arrow|bin)",
    rf"_transactions/\d+-{_UUID}\.txn",
    rf"_versions/(\d+\.manifest(-{_UUID})?|{HINT})",
    rf"(data|_versions|_indices/{_UUID})/\.tmp\w{{6}}",
)
PATTERN = rf"/({INFO}|{HASH}-\d+\.parquet|{HASH}\.lance/({'|'.join(_TABLE_FILES)})(#\d+)?)"


class IndexInfo(Stored):
    """Written last. It names the one version of the table that searches read."""

    VERSION = 4

    embedding: EmbeddingSpec
    table: str
    version: int
    patents: int
    state: str
    """The `folder_state` that this version shows."""
    clustered: int
    """How many patents there were when the approximate index was trained; 0 if there is none."""
    sampled: int
    """How many patents `centre` and the terms' frequencies were counted over."""
    centre: list[float]
    files: dict[str, str]
    """The checksum of each file, by its path in `index/`."""
    updating: bool = False
    """An update has begun, and may have cleared away the files of earlier versions."""
    grown: bool = True
    """It has been updated, so it may hold what earlier versions needed."""
    pooling: str = ""
    """The fingerprint of how a text became a vector. Empty for the plain mean of its rows."""

    @property
    def has_priority(self) -> bool:
        return not index_lacks_priority(self.format_version)

    @property
    def has_text(self) -> bool:
        """If not, an earlier release built it, and the next update makes it again."""
        return not index_lacks_text(self.format_version)

    @property
    def frequencies(self) -> str:
        return f"{self.table}-{self.version}.parquet"


def index_folder(dataset: Dataset) -> Folder:
    return dataset.root / PLACE


def folder_state(dataset: Dataset) -> str:
    """Changes whenever a patent is added, revised or dropped, and costs one small read."""
    return fingerprint(sorted(published.read_index(dataset).files))


def read_info(dataset: Dataset) -> IndexInfo | None:
    folder = index_folder(dataset)
    found = folder.exists(INFO) and not folder.is_foreign(INFO)
    return folder.read_record(INFO, IndexInfo) if found else None


def require_info(dataset: Dataset) -> IndexInfo:
    if info := read_info(dataset.require()):
        return info
    raise MsabertError(
        f"{dataset} has no search index.", Remedy("Run {command}.", command="build-index", data=dataset)
    )


def is_manifest(path: str) -> bool:
    """Whether the file makes a version of its table exist."""
    return path.endswith(".manifest")


def is_lasting(path: str, table: str) -> bool:
    """Whether it is a finished file of that table."""
    return path.startswith(f"{table}.lance/") and "/.tmp" not in path and "#" not in path


def is_foreign(folder: Folder, path: str) -> bool:
    return path == INFO and folder.is_foreign(path)


def own_files(folder: Folder) -> list[str]:
    named = (path for path in folder.files() if re.fullmatch(PATTERN, f"/{path}"))
    return [path for path in named if not is_foreign(folder, path)]
