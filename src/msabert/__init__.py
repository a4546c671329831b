"""What a US patent's text says about its quality and its chances in Europe and Japan."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msabert.notices import MsabertError

if TYPE_CHECKING:
    from msabert.api import DataFolder, Encoder, Predictor, build_dataset, open_dataset, train

__version__ = "0.1.0"
__all__ = [
    "DataFolder",
    "Encoder",
    "MsabertError",
    "Predictor",
    "build_dataset",
    "open_dataset",
    "train",
]

# Prefect's analytics start when it is imported, so these must be set before any of our modules load.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command line starts without pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'msabert' has no attribute {name!r}")
    return getattr(import_module("msabert.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
