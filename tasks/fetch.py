"""Tasks of `fetch-patents`."""

from msabert.notices import advance
from msabert.pipeline.documents.ingest import FileSource, ingest
from msabert.storage.dataset import Dataset
from msabert.storage.patents import SourceRecord
from msabert.tasks.policy import stage_task


@stage_task("read {source.name}")
def read_file(dataset: Dataset, source: FileSource) -> SourceRecord:
    record = ingest(dataset, source)
    advance()
    return record
