"""An object store's lock, on a store in memory that honours conditional writes."""

import threading

import pytest

from msabert.storage.base.folder import Folder
from msabert.storage.upkeep import locks
from tests.folders import wait_for


class Store:
    def __init__(self, content=None):
        self.content, self.before_write, self.refused = content, lambda: None, 0

    def cat_file(self, path):
        if self.content is None:
            raise FileNotFoundError(path)
        return self.content

    def info(self, path):
        return {"ETag": self.cat_file(path)}

    def rm_file(self, path):
        self.content = None

    def pipe_file(self, path, content, mode=None, IfMatch=None):
        self.before_write()
        if (mode == "create" and self.content) or IfMatch not in (None, self.content):
            self.refused += 1
            raise OSError("Precondition failed")
        self.content = content


def folder_on(store, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(Folder, "fs", store)
    return Folder("s3://bucket/data")


def test_a_silent_lease_is_taken_over_and_given_back(monkeypatch):
    with locks.locked(folder_on(store := Store(b"dead"), monkeypatch)):
        assert not store.content.startswith(b"dead")
    assert store.content is None


def test_a_stalled_holder_does_not_overwrite_its_successor(monkeypatch):
    folder, stalled = folder_on(store := Store(), monkeypatch), threading.Event()

    def stall():
        store.content = b"successor"
        stalled.set()

    with pytest.raises(locks.LeaseLostError), locks.locked(folder):
        store.before_write = stall
        wait_for(lambda: stalled.is_set() and store.content != b"successor")
    assert (store.content, store.refused) == (b"successor", 1)
