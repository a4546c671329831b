"""`fetch-patents`: take in patents from files or from the USPTO."""

from msabert.errors import MsabertError
from msabert.flows.cluster import fan_out
from msabert.flows.stage import stage
from msabert.notices import say
from msabert.pipeline.documents.ingest import file_sources
from msabert.pipeline.documents.read import expand
from msabert.pipeline.documents.summary import warn_by_reason
from msabert.settings.fetch import FetchSettings
from msabert.storage.catalogue import add_sources, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.patents import read_source
from msabert.tasks.fetch import read_file


@stage("fetch-patents", writes=True)
def fetch_patents(dataset: Dataset, settings: FetchSettings) -> int:
    """Returns how many patents the data folder holds."""
    if not settings.files:
        read_catalogue(dataset).require()
        return len(add_sources(dataset, [], settings.text))
    paths = expand(settings.files)
    if settings.dry_run:
        say(f"Plan: read {len(paths):,} files.")
        return 0
    sources = file_sources(dataset, paths)
    calls = [{"dataset": dataset, "source": s} for s in sources if not read_source(dataset, s.key)]
    results = (
        fan_out(
            read_file, calls, settings, title="Reading", total=len(calls), unit="files", keep_going=True
        )
        if calls
        else []
    )
    records = [record for source in sources if (record := read_source(dataset, source.key))]
    catalogue = add_sources(dataset, [record.key for record in records], settings.text)
    warn_by_reason("Skipped", (item for record in records for item in record.skipped))
    for result in results:
        if isinstance(result, BaseException):
            raise result
    if not any(record.patents for record in records):
        raise MsabertError("No patent was found in the files given.")
    say(f"{dataset} holds {len(catalogue):,} patents.")
    return len(catalogue)
