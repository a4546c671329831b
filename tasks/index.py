"""The task of `build-index`."""

from msabert.pipeline.search.build import IndexUpdate, update_index
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.tasks.policy import stage_task


@stage_task("update the index")
def index_patents(dataset: Dataset, spec: EmbeddingSpec, force: bool = False) -> IndexUpdate:
    return update_index(dataset, spec, force)
