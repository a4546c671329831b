"""Settings of `select-cohort` and `build-labels`."""

from msabert.settings.base import FlowSettings, option


class CohortSettings(FlowSettings):
    sample: int | None = option(None, "How many patents to choose from the OECD tables.", ge=1)


class LabelSettings(FlowSettings):
    pass
