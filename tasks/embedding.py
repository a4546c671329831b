"""Tasks that adapt an encoder, tokenize, embed and index. A task costs half a second."""

from typing import TYPE_CHECKING

from msabert.settings.embedding import Precision
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.embeddings.tokens import TokenSpec
from msabert.tasks.policy import stage_task

if TYPE_CHECKING:
    from msabert.pipeline.encoders.tokenizing import TokenJob
    from msabert.pipeline.search.build import IndexUpdate


@stage_task("tokenize from {jobs[0].name}")
def tokenize_shards(dataset: Dataset, spec: TokenSpec, jobs: "list[TokenJob]") -> None:
    from msabert.pipeline.encoders import tokenizing

    tokenizing.tokenize_shards(dataset, spec, jobs)


@stage_task("embed, part {part}")
def embed_shards(
    dataset: Dataset,
    spec: EmbeddingSpec,
    shards: "list[str | TokenJob]",
    precision: Precision,
    part: int,
    salt: str = "",
) -> None:
    from msabert.pipeline.encoders.shards import embed_shards

    embed_shards(dataset, spec, shards, precision, part == 1, salt)


@stage_task("adapt the encoder")
def adapt(dataset: Dataset, settings: AdaptSettings) -> tuple[str, str]:
    """The new encoder's folder, and a summary. A retry resumes from the last checkpoint."""
    from msabert.pipeline.encoders.adapting import adaptation

    adapted = adaptation.adapt(dataset, settings)
    return str(adapted.folder), adapted.summary()


@stage_task("update the index")
def index_patents(dataset: Dataset, spec: EmbeddingSpec, force: bool = False) -> "IndexUpdate":
    from msabert.pipeline.search.build import update_index

    return update_index(dataset, spec, force)
