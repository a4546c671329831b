"""What a run leaves in Prefect to read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prefect.artifacts import create_markdown_artifact

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint

_gathered: ContextVar[list[str] | None] = ContextVar("artifacts", default=None)


def publish(dataset: Dataset, name: str, markdown: str) -> None:
    """Under a key that holds the data folder, as Prefect shows a key's artifacts as one history."""
    if (gathered := _gathered.get()) is not None:
        gathered.append(f"## {name.replace('-', ' ').capitalize()}\n\n{markdown}")
        return
    folder = re.sub("[^a-z0-9]+", "-", dataset.name.lower())[:40]
    create_markdown_artifact(markdown, key=f"{name}-{folder}-{fingerprint(str(dataset))[:6]}")


@contextmanager
def one_artifact(dataset: Dataset, name: str) -> Iterator[list[str]]:
    """What the stages in this block publish becomes one artifact, even if a later one fails."""
    parts: list[str] = []
    token = _gathered.set(parts)
    try:
        yield parts
    finally:
        _gathered.reset(token)
        if parts:
            publish(dataset, name, "\n\n".join(parts))
