"""A data folder: its parts and its saved settings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.storage.base.folder import Folder, make_private
from msabert.storage.base.records import Stored, nearby

INFO = "dataset.json"


class DatasetInfo(Stored):
    settings: dict[str, Any] = {}
    synthetic: bool = False
    relative: dict[str, str] = {}
    """Each path among the settings as seen from the data folder, so that both may be moved."""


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

    def start(self) -> None:
        """Call it before anything is written."""
        if self.root.is_local and not self.exists():
            make_private(Path(self.root.url))

    def require(self) -> "Dataset":
        if not self.exists():
            raise MsabertError(
                f"{self} is not a data folder.",
                Remedy("Build one with {command}.", command="build-dataset", data=self, files="PATH"),
            )
        self.info()
        return self

    def info(self) -> DatasetInfo:
        self.root.require_ours(INFO)
        info = self.root.read_record(INFO, DatasetInfo) if self.exists() else DatasetInfo()

        def placed(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [placed(name, item) for item in value]
            if isinstance(value, str) and value in info.relative and self.root.is_local:
                moved = os.path.abspath(self.root.at(info.relative[value]))
                value = moved if os.path.exists(moved) else value
            return nearby(value, self.root.at(INFO)) if name == "encoder" else value

        return info.model_copy(update={"settings": {k: placed(k, v) for k, v in info.settings.items()}})

    def save(self, settings: dict[str, Any] | None = None, synthetic: bool = False) -> None:
        """Create the folder if need be, and remember `settings` beside the earlier ones."""
        old = self.info()
        self.start()
        merged, synthetic = old.settings | (settings or {}), old.synthetic or synthetic
        if (merged, synthetic) != (old.settings, old.synthetic) or not self.exists():
            values = (
                v for value in merged.values() for v in (value if isinstance(value, list) else [value])
            )
            paths = [
                v for v in values if isinstance(v, str) and os.path.isabs(v) and self.root.is_local
            ]
            relative = {path: os.path.relpath(path, self.root.url) for path in paths}
            self.root.write_record(
                INFO, DatasetInfo(settings=merged, synthetic=synthetic, relative=relative)
            )
