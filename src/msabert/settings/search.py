"""Settings of `build-index`, `search` and `novelty`."""

from msabert.settings.base import Settings
from msabert.settings.embedding import EmbeddingChoice


class IndexSettings(EmbeddingChoice):
    pass


class SearchSettings(Settings):
    pass


class NoveltySettings(Settings):
    pass
