"""Settings of `update-weekly`."""

from msabert.settings.base import FlowSettings


class WeeklySettings(FlowSettings):
    pass
