"""What a US patent's text says about its quality and its chances in Europe and Japan."""

import os

from msabert.errors import MsabertError

__version__ = "0.1.0"
__all__ = ["MsabertError"]

# Prefect's analytics start when it is imported, so these must be set before any of our modules load.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
