"""What a US patent's text says about its quality and its chances in Europe and Japan."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msabert.notices import MsabertError

if TYPE_CHECKING:
    from msabert.api.data_folder import DataFolder, open_dataset
    from msabert.api.encoder import Encoder
    from msabert.api.predictor import Predictor
    from msabert.api.stages import build_dataset, build_index, train

__version__ = "0.1.0"
__all__ = [
    "DataFolder",
    "Encoder",
    "MsabertError",
    "Predictor",
    "build_dataset",
    "build_index",
    "open_dataset",
    "train",
]
_MODULES = {
    "DataFolder": "data_folder",
    "open_dataset": "data_folder",
    "Encoder": "encoder",
    "Predictor": "predictor",
}

# Prefect's analytics start when it is imported, so these must be set before any of our modules load.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# On a GPU, torch would else send some products to Triton, which needs a C compiler.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command line starts without pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'msabert' has no attribute {name!r}")
    return getattr(import_module(f"msabert.api.{_MODULES.get(name, 'stages')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
