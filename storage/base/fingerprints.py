"""Hashes: of a file's bytes, and of all that shaped a stored part."""

import hashlib
import json
from collections.abc import Iterator
from itertools import chain

import numpy as np

PIECE_TEXTS = 8192


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(*values: object) -> str:
    """A short name that is the same for the same JSON-like values.

    An array of ASCII bytes counts as the list of its texts, and an iterator of texts as one text.
    """
    digest = hashlib.sha256(b"[")
    for number, value in enumerate(values):
        digest.update(b", " if number else b"")
        if isinstance(value, np.ndarray):
            digest.update(b"[")
            for start in range(0, len(value), PIECE_TEXTS):
                texts = json.dumps(value[start : start + PIECE_TEXTS].astype(str).tolist())[1:-1]
                digest.update((b", " if start else b"") + texts.encode())
            digest.update(b"]")
        elif isinstance(value, Iterator):
            for text in chain('"', (json.dumps(piece)[1:-1] for piece in value), '"'):
                digest.update(text.encode())
        else:
            digest.update(json.dumps(value, sort_keys=True, default=str).encode())
    digest.update(b"]")
    return digest.hexdigest()[:24]
