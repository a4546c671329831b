"""Turning downloaded files into a stored source. This is the part of a fetch that workers do."""

from collections.abc import Iterator
from dataclasses import replace

from msabert.pipeline.documents.ingest import revision_of
from msabert.pipeline.documents.read import read_documents
from msabert.pipeline.portal.week_bisection import split_number
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents import raw
from msabert.storage.patents.patents import Patent, Skipped, SourceRecord, read_source, write_source
from msabert.storage.patents.raw import FetchTarget, ReadJob, WeekNumbers


def read_downloads(dataset: Dataset, key: str) -> SourceRecord:
    """A source that is finished is read again if a new reading of it is asked for."""
    if (record := read_source(dataset, key)) and not raw.has_reading(dataset, key):
        return record
    reading = raw.read_reading(dataset, key)
    name = reading.files[0] if reading.day else f"{len(reading.files)} files from the API"
    record = write_source(dataset, key, name, _chosen(dataset, reading), revision_of(name), force=True)
    raw.remove_reading(dataset, key)
    return record


def _chosen(dataset: Dataset, reading: ReadJob) -> Iterator[Patent | Skipped]:
    series: dict[str, tuple[int, int]] = {}
    for file in reading.files:
        for document in read_documents(dataset.raw.at(file)):
            if isinstance(document, Skipped):
                target = reading.targets.get(document.document)
                if reading.whole or (target and not target.reported):
                    yield document
                continue
            prefix, number = split_number(document.id)
            low, high = series.get(prefix, (number, number))
            series[prefix] = min(low, number), max(high, number)
            if target := reading.targets.get(document.id):
                yield _labelled(document, target)
            elif reading.whole:
                yield document
    if reading.day:
        raw.write_numbers(dataset, reading.files[0], WeekNumbers(day=reading.day, series=series))


def _labelled(patent: Patent, target: FetchTarget) -> Patent:
    """An application that stands in for its grant takes the grant's classes as well as its id."""
    if target.cpc and (patent.cpc_source != "document" or target.id != patent.id):
        return replace(patent, id=target.id, cpc=target.cpc, cpc_source="api")
    return replace(patent, id=target.id)
