"""What a run leaves in Prefect to read."""

import re

from prefect.artifacts import create_markdown_artifact

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import fingerprint


def publish(dataset: Dataset, name: str, markdown: str) -> None:
    """Under a key that holds the data folder, as Prefect shows a key's artifacts as one history."""
    folder = re.sub("[^a-z0-9]+", "-", dataset.name.lower())[:40]
    create_markdown_artifact(markdown, key=f"{name}-{folder}-{fingerprint(str(dataset))[:6]}")
