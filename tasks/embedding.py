"""Tasks of `tokenize` and `embed`. Each takes several shards, as a task costs half a second."""

from typing import TYPE_CHECKING

from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.embeddings.tokens import TokenSpec
from msabert.tasks.policy import stage_task

if TYPE_CHECKING:
    from msabert.pipeline.text.tokenizing import TokenJob


@stage_task("tokenize from {jobs[0].name}")
def tokenize_shards(dataset: Dataset, spec: TokenSpec, jobs: "list[TokenJob]") -> None:
    from msabert.pipeline.text import tokenizing

    tokenizing.tokenize_shards(dataset, spec, jobs)


@stage_task("embed, part {part}")
def embed_shards(
    dataset: Dataset,
    spec: EmbeddingSpec,
    shards: "list[str | TokenJob]",
    compiled: bool,
    precision: Precision,
    part: int,
    salt: str = "",
) -> None:
    from msabert.pipeline.embedding.shards import embed_shards

    embed_shards(dataset, spec, shards, compiled, precision, part == 1, salt)
