"""Settings of `fetch-outcomes`."""

from msabert.settings.base import FlowSettings


class FetchOutcomesSettings(FlowSettings):
    pass


class BuildOutcomesSettings(FlowSettings):
    """What `build-dataset` adds."""
