"""Tasks of `fetch-patents`. Requests are not tasks: the client does its own, rationed, retrying."""

from msabert.notices import advance
from msabert.pipeline.sources.ingest import FileSource, ingest
from msabert.pipeline.sources.portal.collect import read_downloads
from msabert.storage.base.dataset import Dataset
from msabert.tasks.policy import stage_task


@stage_task("read {source.name}")
def read_file(dataset: Dataset, source: FileSource, wanted: str = "", force: bool = False) -> None:
    """`wanted` has an id a line: as one text, it is not searched for futures item by item."""
    ingest(dataset, source, frozenset(wanted.split()), force)
    advance()


@stage_task("read downloads {key}")
def read_download(dataset: Dataset, key: str) -> None:
    read_downloads(dataset, key)
    advance()
