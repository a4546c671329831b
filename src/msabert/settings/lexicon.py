"""Settings of `adapt-encoder` and of the commands that use a masked-language head."""

from msabert.settings.base import FlowSettings


class AdaptSettings(FlowSettings):
    pass
