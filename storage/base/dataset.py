"""A data folder: its parts and its saved settings."""

from dataclasses import dataclass
from typing import Any

from msabert.errors import MsabertError
from msabert.storage.base.folder import Folder, Stored

INFO = "dataset.json"


class DatasetInfo(Stored):
    settings: dict[str, Any] = {}
    synthetic: bool = False


@dataclass(frozen=True)
class Dataset:
    root: Folder

    @classmethod
    def at(cls, url: object) -> "Dataset":
        return cls(Folder(str(url).removeprefix("file://")))

    def __str__(self) -> str:
        return self.root.url

    @property
    def name(self) -> str:
        return self.root.url.rstrip("/").rpartition("/")[2]

    @property
    def raw(self) -> Folder:
        return self.root / "raw"

    @property
    def parsed(self) -> Folder:
        return self.root / "parsed"

    @property
    def patents(self) -> Folder:
        return self.root / "patents"

    @property
    def runs(self) -> Folder:
        return self.root / "runs"

    @property
    def report(self) -> Folder:
        return self.root / "report"

    def exists(self) -> bool:
        return self.root.exists(INFO)

    def require(self) -> "Dataset":
        if not self.exists():
            raise MsabertError(
                f"{self} is not a data folder. "
                f"Build one with `msabert build-dataset --data {self} --files PATH`."
            )
        self.info()
        return self

    def info(self) -> DatasetInfo:
        self.root.require_ours(INFO)
        return self.root.read_record(INFO, DatasetInfo) if self.exists() else DatasetInfo()

    def save(self, settings: dict[str, Any] | None = None, synthetic: bool = False) -> None:
        """Create the folder if need be, and remember `settings` beside the earlier ones."""
        old = self.info()
        new = DatasetInfo(
            settings=old.settings | (settings or {}), synthetic=old.synthetic or synthetic
        )
        if new != old or not self.exists():
            self.root.write_record(INFO, new)
