"""From a flow's flags to its data folder and its settings. It loads without Prefect."""

from collections.abc import Mapping
from typing import Any

from msabert.settings.base import FlowSettings
from msabert.settings.flows import FLOWS
from msabert.settings.resolve import locate, resolve
from msabert.storage.dataset import Dataset


def open_stage(flow: str, flags: Mapping[str, Any]) -> tuple[Dataset, FlowSettings]:
    """The data folder that a flow's flags name, and its settings with the saved ones filled in."""
    entry = FLOWS[flow]
    dataset = Dataset.at(locate(entry.settings, flags))
    settings = resolve(entry.settings, flags, dataset.info().settings)
    return dataset.require() if entry.needs_data else dataset, settings
