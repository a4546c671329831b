"""A set of immutable shards under one key: what tokens and embeddings are both stored in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.folder import Folder, Unit, remove_files
from msabert.storage.base.records import Stored

SPEC = "_spec.json"
KEY = r"[\w.-]+-[0-9a-f]{10}"
HASH = "[0-9a-f]{24}"
TEXT_HASH = np.dtype("S32")


class Spec(Stored):
    """All that shapes a set's values. Its key holds the stored version, never the running one."""

    @property
    def key(self) -> str:
        raise NotImplementedError


class Manifest(Stored):
    """Written last, so a shard counts once this exists."""

    name: str
    text_hashes: list[str] = Field(alias="texts")

    @property
    def checksums(self) -> dict[str, str]:
        """Of each of the shard's files, by its path in the set's folder."""
        raise NotImplementedError


class Places(NamedTuple):
    names: list[str]
    shards: np.ndarray
    """For each text, its shard's number in `names`, or -1 if none holds it."""
    rows: np.ndarray

    @property
    def missing(self) -> np.ndarray:
        return self.shards < 0


S = TypeVar("S", bound=Spec)
M = TypeVar("M", bound=Manifest)


class ShardStore(Generic[S, M]):
    PLACE: ClassVar[str]
    FILES: ClassVar[str]
    """The pattern of a shard's files, after its name."""
    spec_type: type[S]
    manifest_type: type[M]

    def __init__(self, dataset: Dataset, spec: S) -> None:
        self.folder = dataset.root / self.PLACE / spec.key
        self.spec = spec

    def names(self) -> list[str]:
        return _shard_names(self.folder)

    def shards(self) -> Iterator[M]:
        return map(self.manifest, self.names())

    def locate(self, text_hashes: np.ndarray, note: Callable[[M], object] = lambda _: None) -> Places:
        """Where these texts are stored. Each manifest is read once, and shown to `note`."""
        names, stored = self.names(), [np.empty(0, TEXT_HASH)]
        for shard in map(self.manifest, names):
            stored.append(np.array(shard.text_hashes, TEXT_HASH))
            note(shard)
        ends, held = np.cumsum([len(texts) for texts in stored]), np.concatenate(stored)
        if not len(held):
            return Places(names, np.full(len(text_hashes), -1), np.zeros(len(text_hashes), np.int32))
        order = np.argsort(held, kind="stable")
        found = order[np.searchsorted(held, text_hashes, "right", order) - 1]
        shards = np.searchsorted(ends, found, "right") - 1
        rows = (found - ends[shards]).astype(np.int32)
        return Places(names, np.where(held[found] == text_hashes, shards, -1).astype(np.int32), rows)

    def has(self, name: str) -> bool:
        return self.folder.exists(f"{name}.json")

    def manifest(self, name: str) -> M:
        return self.folder.read_record(f"{name}.json", self.manifest_type)

    def finish(self, manifest: M) -> None:
        if not self.folder.exists(SPEC):
            self.folder.write_record(SPEC, self.spec)
        self.folder.write_record(f"{manifest.name}.json", manifest, indent=None)

    def files_of(self, names: Iterable[str]) -> list[str]:
        """The addresses of these shards' files, finished or not, with the manifests first."""
        wanted, pattern = set(names), rf"({HASH})\.(json|{self.FILES})"
        found = (re.fullmatch(pattern, file) for file in self.folder.files())
        files = [self.folder.at(file[0]) for file in found if file and file[1] in wanted]
        return sorted(files, key=lambda file: not re.search(rf"/{HASH}\.json$", file))

    def begun(self) -> set[str]:
        """The names of all shards, finished or not."""
        return {name[:24] for name in self.folder.names() if re.match(rf"{HASH}\.", name)}

    @classmethod
    def specs(cls, dataset: Dataset) -> list[S]:
        return [f.read_record(SPEC, cls.spec_type) for f in cls._sets(dataset) if f.exists(SPEC)]

    @classmethod
    def pattern(cls) -> str:
        return rf"/{KEY}/({SPEC}|{HASH}\.(json|{cls.FILES}))"

    @classmethod
    def units(cls, dataset: Dataset) -> Iterator[Unit]:
        def check(folder: Folder, name: str) -> None:
            for file, sha256 in folder.read_record(f"{name}.json", cls.manifest_type).checksums.items():
                folder.read_bytes(file, sha256)

        for folder in cls._sets(dataset):
            names = _shard_names(folder)
            manifests = [folder.at(f"{name}.json") for name in names]
            if names:  # Without its description a set is of no use, so its shards are made again.
                read = partial(folder.read_record, SPEC, cls.spec_type)
                yield Unit(read, (*manifests, folder.at(SPEC)))
            files = defaultdict(list)
            for file in folder.files():
                if found := re.fullmatch(rf"({HASH})\.({cls.FILES})", file):
                    files[found[1]].append(folder.at(file))
            for name, manifest in zip(names, manifests, strict=True):
                yield Unit(partial(check, folder, name), (manifest, *files[name]))

    @classmethod
    def _sets(cls, dataset: Dataset) -> list[Folder]:
        root = dataset.root / cls.PLACE
        return [root / key for key in root.names() if re.fullmatch(KEY, key)]


@contextmanager
def replacing(store: ShardStore[Any, Any], force: bool) -> Iterator[str]:
    """With `force`, the shards from before the block go after it. Gives a salt for new names."""
    old = store.names() if force else []
    yield fingerprint(old) if old else ""
    remove_files(store.files_of(old) if old else (), store.folder)


def _shard_names(folder: Folder) -> list[str]:
    names = (name.removesuffix(".json") for name in folder.names(".json"))
    return [name for name in names if re.fullmatch(HASH, name)]
