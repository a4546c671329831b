"""Carrying out a plan: download here, one file at a time, and hand the reading to workers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from filelock import FileLock

from msabert.notices import MsabertError, say
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.ingest import READER_VERSION, revision_of
from msabert.pipeline.sources.portal import search
from msabert.pipeline.sources.portal.bulk import Week, download_document, download_week
from msabert.pipeline.sources.portal.client import AbsentFileError, BadFileError, Portal
from msabert.pipeline.sources.portal.plan import Plan, Planner, Wanted, read_holdings, week_key
from msabert.pipeline.sources.portal.search import split_number
from msabert.pipeline.sources.read import read_documents
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.downloads.quota import portal_cache
from msabert.storage.patents import raw
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.raw import FetchTarget, ReadJob, WeekNumbers
from msabert.storage.patents.sources import (
    SHARD_PATENTS,
    SourceRecord,
    read_manifest,
    read_source,
    write_source,
)

BATCH = 250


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


WAVE = 16
"""Sources downloaded before they are read, side by side."""
REPORT_EVERY = 50
OUTAGE = 3
"""So many failed files in a row mean that the fault is the portal's, not a file's."""
Reader = Callable[[Dataset, list[str]], Sequence[object]]
"""Calls `read_downloads` for each key. An exception may stand in the place of a result."""


@dataclass(frozen=True)
class Outcome:
    ids: list[str]
    """The patents asked for that are now held."""
    skipped: list[Skipped]
    missing: list[Skipped]
    failures: list[BaseException]
    """Files that could not be downloaded or read. The others were taken in."""


def read_here(dataset: Dataset, keys: list[str]) -> list[SourceRecord]:
    return [read_downloads(dataset, key) for key in keys]


def collect(
    portal: Portal,
    dataset: Dataset,
    plan: Plan,
    text: str,
    read: Reader = read_here,
    force: bool = False,
) -> Outcome:
    """Call it under the folder's lock. Finished sources are added even if the portal then fails."""
    run = _Collector(portal, dataset, read, force)
    try:
        for week in plan.whole_weeks:
            run.take_whole(week)
        unserved = run.take_singles(plan.singles)
        run.take_from_weeks([*plan.from_weeks, *(wanted for wanted in unserved if wanted.week)])
        run.narrow(plan, read_holdings(dataset, text).unreadable if plan.unplaced else {})
    except MsabertError:
        run.flush()
        raise
    finally:
        sources = [source for source in run.finished(run.keys) if source.patents or source.skipped]
        # A fetch that got nothing must not switch the folder to a text that it does not hold.
        if sources or plan.held:
            add_sources(dataset, [source.key for source in sources], text)
    holdings = read_holdings(dataset, text)
    reasons = {item.document: item for item in (*plan.missing, *run.unserved)}
    documents = {w.target.id: w.document.id for w in (*plan.singles, *plan.from_weeks)}
    missing = []
    for patent in (patent for patent in plan.ids if patent not in holdings.ids):
        absent = "not in the file that should hold it" if patent in documents else "not found"
        why = holdings.unreadable.get(documents.get(patent, patent)) or reasons.get(patent)
        why = why or Skipped(document=patent, reason=absent)
        missing.append(why.model_copy(update={"document": patent}))
    ids = run.ids(map(week_key, plan.whole_weeks)) | holdings.ids.intersection(plan.ids)
    skipped = [item for source in sources for item in source.skipped]
    return Outcome(sorted(ids), skipped, missing, run.failures)


@dataclass
class _Collector:
    portal: Portal
    dataset: Dataset
    read: Reader
    force: bool
    keys: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    unserved: list[Skipped] = field(default_factory=list)
    failures: list[BaseException] = field(default_factory=list)
    broken: set[Week] = field(default_factory=set)
    failed_in_a_row: int = 0

    def take_whole(self, week: Week) -> None:
        key = week_key(week)
        if self._is_due(key) and self._downloaded(week):
            searchable = week.day >= search.FIRST_FILING
            hits = search.find_granted(self.portal, (week.day, week.day)) if searchable else ()
            targets = {
                hit.grant.id: FetchTarget(id=hit.grant.id, cpc=hit.cpc) for hit in hits if hit.grant
            }
            self._queue(ReadJob(key=key, files=[week.name], day=week.day, targets=targets, whole=True))

    def take_singles(self, singles: list[Wanted]) -> list[Wanted]:
        """Returns those whose own file the portal did not serve."""
        unserved = []
        for start in range(0, len(singles), SHARD_PATENTS):
            targets = {}
            for done, wanted in enumerate(singles[start : start + SHARD_PATENTS], start + 1):
                document = wanted.document
                try:
                    download_document(self.portal, self.dataset, document.id, document.url or "")
                    targets[document.id] = wanted.target
                    self.failed_in_a_row = 0
                except BadFileError as error:
                    self._stop_at_outage(error)
                    unserved.append(wanted)
                    reason = "its file was not served"
                    self.unserved.append(
                        Skipped(document=wanted.target.id, reason=reason, detail=str(error))
                    )
                if done % REPORT_EVERY == 0 or done == len(singles):
                    say(f"Downloaded {done - len(unserved):,} of {len(singles):,} single patents.")
            if targets and self._is_due(key := _key("singles", targets)):
                files = [raw.document_file(patent) for patent in targets]
                self._queue(ReadJob(key=key, files=files, targets=targets))
        return unserved

    def take_from_weeks(self, wanted: list[Wanted]) -> None:
        by_week: dict[Week, dict[str, FetchTarget]] = defaultdict(dict)
        for item in wanted:
            if item.week:
                by_week[item.week][item.document.id] = item.target
        for week in sorted(by_week):
            self._take_some(week, by_week[week])
        self.flush()

    def narrow(self, plan: Plan, unreadable: Mapping[str, Skipped]) -> None:
        sought = plan.unplaced
        while sought and (probes := plan.narrowing.probes(sought, raw.read_numbers(self.dataset))):
            keys = [
                self._take_some(week, {i: FetchTarget(id=i, reported=i in unreadable) for i in ids})
                for week, ids in probes.items()
            ]
            self.flush()
            found = self.ids(keys)
            sought = [patent for patent in sought if patent not in found]

    def finished(self, keys: Iterable[str]) -> list[SourceRecord]:
        return [source for key in keys if (source := read_source(self.dataset, key))]

    def ids(self, keys: Iterable[str]) -> set[str]:
        shards = (shard for source in self.finished(keys) for shard in source.shards)
        return {patent for shard in shards for patent in read_manifest(self.dataset, shard).ids}

    def _take_some(self, week: Week, targets: dict[str, FetchTarget]) -> str:
        key = _key(week.name, targets)
        if self._is_due(key) and self._downloaded(week):
            self._queue(ReadJob(key=key, files=[week.name], day=week.day, targets=targets))
        return key

    def _is_due(self, key: str) -> bool:
        self.keys.append(key)
        return self.force or not read_source(self.dataset, key)

    def _downloaded(self, week: Week) -> bool:
        if week not in self.broken:
            try:
                download_week(self.portal, self.dataset, week)
                self.failed_in_a_row = 0
            except MsabertError as error:
                self._stop_at_outage(error)
                self.failures.append(error)
                self.broken.add(week)
        return week not in self.broken

    def _stop_at_outage(self, error: MsabertError) -> None:
        self.failed_in_a_row += not isinstance(error, AbsentFileError)
        if self.failed_in_a_row == OUTAGE:
            raise error

    def _queue(self, reading: ReadJob) -> None:
        raw.write_reading(self.dataset, reading)
        self.unread.append(reading.key)
        if len(self.unread) == WAVE:
            self.flush()

    def flush(self) -> None:
        keys, self.unread = self.unread, []
        results = self.read(self.dataset, keys) if keys else ()
        self.failures += [result for result in results if isinstance(result, BaseException)]


def _key(origin: str, targets: Mapping[str, FetchTarget]) -> str:
    chosen = sorted((document, target.id) for document, target in targets.items())
    return fingerprint(origin, chosen, READER_VERSION)


def fetch_documents(ids: Sequence[str], text: str = "granted") -> Iterator[Patent | Skipped]:
    """A result for each id, in the order given: the patent, or why there is none."""
    portal = Portal()
    folder = portal_cache(portal.origin) / text
    dataset = Dataset.at(folder)
    with FileLock(f"{folder}.lock"):
        plan = Planner(portal, dataset, text).numbers(ids)
        say(plan.describe(dataset))
        outcome = collect(portal, dataset, plan, text)
        catalogue = read_catalogue(dataset)
    for failure in outcome.failures:
        raise failure
    missing = {item.document: item for item in outcome.missing}
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        found = {patent.id: patent for patent in catalogue.patents(set(batch) - missing.keys())}
        yield from (found.get(patent) or missing[patent] for patent in batch)
