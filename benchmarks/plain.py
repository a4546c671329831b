"""Stages as plain calls in this process, for benchmarks and tests."""

import shutil

from msabert.pipeline.encoders.plan import EmbeddingPlan, plan_embedding, split_tokenizing
from msabert.pipeline.encoders.shards import embed_shards
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.pipeline.sources.adding import add_files
from msabert.pipeline.sources.ingest import file_sources, ingest
from msabert.settings.embedding import Precision
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.sources import SourceRecord


def embed_dataset(
    dataset: Dataset, spec: EmbeddingSpec, precision: Precision = "auto"
) -> EmbeddingPlan:
    """Tokenize and embed what is missing, in this process."""
    catalogue = read_catalogue(dataset).require()
    on_gpu = not spec.is_table and bool(shutil.which("nvidia-smi"))
    now, later = split_tokenizing(plan_tokens(catalogue, spec.tokens), on_gpu)
    tokenize_shards(dataset, spec.tokens, now)
    plan = plan_embedding(catalogue, spec, later)
    embed_shards(dataset, spec, plan.shards, precision, announce=True)
    return plan


def add_paths(dataset: Dataset, *paths: object) -> None:
    """What `fetch-patents --files` does."""
    sources = file_sources(dataset, list(map(str, paths)))
    for source in sources:
        ingest(dataset, source)
    add_files(dataset, sources)


def ingest_file(dataset: Dataset, path: str) -> SourceRecord:
    """Store one file's patents. They count once its key is given to `add_sources`."""
    return ingest(dataset, file_sources(dataset, [str(path)])[0])
