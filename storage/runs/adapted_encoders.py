"""An adapted encoder's folder, and the work folder that stands beside it until it is finished."""

import re
import shutil
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from msabert.notices import MsabertError, Remedy
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import checksum
from msabert.storage.base.folder import Folder, Unit, make_folder
from msabert.storage.base.records import Record, Stored
from msabert.storage.runs.checkpoints import Checkpoint, remove_checkpoints

FILE = "adaptation.json"
NAME = r"[^/]+-[0-9a-f]{8}"
FILES = (
    FILE,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "modules.json",
)


class Change(Record):
    before: float
    after: float


class SplitFigures(Record):
    patents: int
    shares: dict[str, Change] = {}
    """For the objective `similarity`; the other figures are for `masked`."""
    tokens_per_word: Change | None = None
    cosine: Change | None = None
    """For `distil`: the mean cosine to the teacher's centred vectors, before and after the fit."""
    masked_words: int = 0
    masked_loss: Change | None = None
    """Mean cross-entropy in nats, on the same masked words, all whole in both vocabularies."""


class Adaptation(Stored):
    key: str
    """Fingerprint of the base encoder, the text and the settings."""
    base: str
    base_revision: str
    objective: str = "masked"
    settings: dict[str, Any]
    synthetic: bool
    steps: int
    figures: dict[str, SplitFigures]
    section_tokens: list[str] = []
    new_words: list[str] = []
    learned_from: list[str]
    """Includes the patents that the base encoder was adapted on. A token table adds none."""
    patents: int | None = None
    """For a token table: how many patents it was distilled from."""
    least_uses: int = 1
    """For a token table: a token's row shows whether so many of its patents use the token."""
    files: dict[str, str] = {}
    """The checksum of each of the encoder's files."""


def read_adaptation(folder: Path) -> Adaptation | None:
    return Folder(str(folder)).read_record(FILE, Adaptation) if (folder / FILE).is_file() else None


def learned_from(folder: Path) -> list[str]:
    """The ids of the patents that an encoder was adapted on; none for any other encoder."""
    adaptation = read_adaptation(folder)
    return adaptation.learned_from if adaptation else []


def token_tables(dataset: Dataset) -> dict[str, Adaptation]:
    """Those in the data folder, by their folders, the newest last."""
    root = dataset.root / "encoders"
    folders = [Path(root.at(name)).resolve() for name in root.names() if re.fullmatch(NAME, name)]
    found = {
        f: record for f in folders if (record := read_adaptation(f)) and record.objective == "distil"
    }
    return {str(f): found[f] for f in sorted(found, key=lambda folder: (folder / FILE).stat().st_mtime)}


def forget(dataset: Dataset, ids: Set[str]) -> None:
    """The folder's tuned encoders no longer name these patents."""
    root = dataset.root / "encoders"
    for name in filter(re.compile(NAME).fullmatch, root.names()):
        if (record := read_adaptation(Path(root.at(name)))) and not ids.isdisjoint(record.learned_from):
            kept = [id for id in record.learned_from if id not in ids]
            (root / name).write_record(FILE, record.model_copy(update={"learned_from": kept}))


def output_folder(dataset: Dataset, out: str | None, name: str) -> Path:
    url = out or (dataset.root / "encoders").at(name)
    if not Folder(url).is_local:
        raise MsabertError(
            f"An encoder is loaded from a local folder, not {url}.", Remedy("Name one with {out}.")
        )
    return Path(url)


@dataclass(frozen=True)
class Workspace:
    """Where one adaptation is made. `out` appears whole, by a rename, or not at all."""

    out: Path
    key: str

    @property
    def _work(self) -> Path:
        return self.out.with_name(f"{self.out.name}.unfinished")

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(Folder(str(self._work)), f"checkpoint-{self.key}")

    def finished(self) -> Adaptation | None:
        """This adaptation, if it is done. Anything else at `out` is refused, never replaced."""
        adaptation = read_adaptation(self.out)
        if adaptation and adaptation.key == self.key:
            return adaptation
        if adaptation:
            raise MsabertError(
                f"{self.out} holds an encoder adapted with other text or settings, which embeddings "
                "and runs may depend on.",
                Remedy("Choose another {out}, or delete that folder."),
            )
        if self.out.exists() and (not self.out.is_dir() or any(self.out.iterdir())):
            raise MsabertError(
                f"{self.out} exists and is not an empty folder.", Remedy("Choose another {out}.")
            )
        return None

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            make_folder(self._work)
            lock = FileLock(self._work / "lock").acquire(blocking=False)
        except Timeout:
            raise MsabertError(f"Another adapt-encoder is writing {self.out}. Wait for it.") from None
        except OSError as error:
            raise MsabertError(
                f"Cannot write {self.out}: {error.strerror}.", Remedy("Use {out}.")
            ) from None
        with lock:
            yield
        if (self.out / FILE).is_file():
            (self._work / "lock").unlink(missing_ok=True)
            remove_checkpoints(self.checkpoint.folder)

    @contextmanager
    def publishing(self, adaptation: Adaptation) -> Iterator[Path]:
        """An empty folder for the model's files, which becomes `out` when the block ends."""
        staged = self._work / f"encoder-{self.key}"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        yield staged
        folder = Folder(str(staged))
        files = {name: checksum(folder.read_bytes(name)) for name in folder.names()}
        folder.write_record(FILE, adaptation.model_copy(update={"files": files}))
        for weights in staged.glob("*.safetensors"):  # safetensors makes them private to their owner.
            shutil.copymode(staged / FILE, weights)
        staged.replace(self.out)


def units(dataset: Dataset) -> Iterator[Unit]:
    def check(folder: Folder) -> None:
        for name, sha256 in folder.read_record(FILE, Adaptation).files.items():
            folder.read_bytes(name, sha256)

    root = dataset.root / "encoders"
    for folder in (root / name for name in root.names() if re.fullmatch(NAME, name)):
        if folder.exists(FILE):
            yield Unit(partial(check, folder), tuple(map(folder.at, FILES)))
