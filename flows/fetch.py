"""`fetch-patents`: take in patents from files or from the USPTO."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msabert.flows.outcomes import origin_of, reads_tables
from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.record import Skipped, warn_by_reason
from msabert.pipeline.sources.adding import add_files
from msabert.pipeline.sources.ingest import file_sources, offer_choice
from msabert.pipeline.sources.patentsview.route import TableRoute
from msabert.pipeline.sources.patentsview.table_files import FRONT_PAGE, table_paths
from msabert.pipeline.sources.portal.archive import Archive
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.collect import Outcome, collect
from msabert.pipeline.sources.portal.plan import Plan, Planner
from msabert.pipeline.sources.portal.uspto_tables import fetch_tables, origins_in
from msabert.pipeline.sources.read import expand
from msabert.pipeline.sources.remembered import recall_columns, remember_columns
from msabert.pipeline.sources.tables.lists import TOO_OLD, NumberList, read_numbers
from msabert.settings.base import FlowSettings
from msabert.settings.fetch import FetchSettings, parse_span
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_cohort
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.raw import write_not_found
from msabert.storage.patents.sources import SourceRecord, read_manifest, read_source, source_order
from msabert.tasks.patents import read_download, read_file


@stage("fetch-patents", writes=True)
def fetch_patents(dataset: Dataset, settings: FetchSettings) -> int:
    """Returns how many patents the data folder holds."""
    listed = _listed(dataset, settings.patents, settings) if settings.patents else None
    chosen = bool(settings.files) and _from_files(dataset, settings, listed)
    if settings.granted:
        _from_uspto(dataset, settings)
    elif listed and not chosen:
        if not listed.ids:
            warn_by_reason("Left out", listed.skipped)
            raise MsabertError(
                f"{settings.patents} lists no US patent number from 1976 on, such as US 7,861,515 B2."
            )
        _from_uspto(dataset, settings, listed.ids, listed.skipped)
    elif not settings.files:
        _from_cohort(dataset, settings)
    catalogue = read_catalogue(dataset)
    if settings.dry_run:
        return len(catalogue)
    if unfiled := catalogue.left_out["no as-filed text"]:
        text = f"{unfiled:,} grants are left out for want of their as-filed text."
        remedy = Remedy(
            "Fetch them with {patents} or {granted}, or go back with {text}.", text="granted"
        )
        if not len(catalogue):
            raise MsabertError(text, remedy)
        warn(text, remedy)
    say(f"{dataset} holds {len(catalogue):,} patents.")
    return len(catalogue)


def carry_out(planner: Planner, plan: Plan, settings: FlowSettings) -> Outcome:
    """Download in this process, which has the key, and read on the cluster."""

    def read(dataset: Dataset, keys: list[str]) -> list[Any]:
        return _read(read_download, [{"dataset": dataset, "key": key} for key in keys], settings)

    outcome = collect(planner.portal, planner.dataset, plan, planner.text, read, planner.force)
    warn_by_reason("Skipped", outcome.skipped)
    return outcome


def raise_failures(results: Sequence[object]) -> None:
    """Name every failure, the last as the error."""
    failures = [result for result in results if isinstance(result, BaseException)]
    for failure in failures[:-1]:
        warn(str(failure))
    if failures:
        raise failures[-1]


def _listed(dataset: Dataset, path: str, settings: FetchSettings) -> NumberList:
    choices = recall_columns(dataset, [path], settings.columns)
    listed = read_numbers(path, choices[path])
    if listed.ids and not settings.dry_run:
        remember_columns(dataset, choices)
    return listed


def _from_files(dataset: Dataset, settings: FetchSettings, listed: NumberList | None) -> bool:
    """Returns whether the list or the cohort chose among the files' patents."""
    paths = expand(settings.files)
    if settings.dry_run:
        say(f"Plan: read {len(paths):,} files, with no request.")
        return bool(listed) and offer_choice(paths, settings.columns)
    cohort = None if listed else read_cohort(dataset)
    wanted = listed.of_any_year if listed else None if cohort is None else set(cohort["id"])
    sources = file_sources(dataset, paths, settings.columns, wanted, settings.force)
    unread = [source for source in sources if settings.force or not read_source(dataset, source.key)]
    ids = "\n".join(wanted or ())
    shared = {"dataset": dataset, "force": settings.force}
    calls = [shared | {"source": s, "wanted": ids if s.selection else ""} for s in unread]
    results = _read(read_file, calls, settings)
    records = add_files(dataset, sources, settings.text)
    warn_by_reason("Skipped", (item for record in records for item in record.skipped))
    raise_failures(results)
    if chosen := any(source.selection for source in sources):
        _report_absent(dataset, records, wanted or set(), listed)
    if not (count := sum(record.patents for record in records)):
        raise MsabertError(f"No patent could be read from {', '.join(settings.files)}.")
    fresh = sum(len(source.paths) for source in unread)
    say(f"Found {count:,} patents. Files read: {fresh:,}; held already: {len(paths) - fresh:,}.")
    return chosen


def _report_absent(
    dataset: Dataset, records: list[SourceRecord], wanted: set[str], listed: NumberList | None
) -> None:
    shards = (read_manifest(dataset, shard) for record in records for shard in record.shards)
    absent = wanted.difference(*(shard.ids for shard in shards))
    missing = [item for item in listed.skipped if item.reason != TOO_OLD] if listed else []
    missing += [Skipped(document=patent, reason="not in the tables") for patent in sorted(absent)]
    chooser = "list" if listed else "cohort"
    say(f"The {chooser} chose {len(wanted) - len(absent):,} patents from the tables.")
    _note_missing(dataset, missing)


def _note_missing(
    dataset: Dataset, missing: Sequence[Skipped], unusable: Sequence[Skipped] = ()
) -> None:
    warn_by_reason("Did not get", missing)
    listing = write_not_found(dataset, [*unusable, *missing])
    if left := len(unusable) + len(missing):
        say(f"The {left:,} numbers that were not found are listed in {listing}.")


def _from_cohort(dataset: Dataset, settings: FetchSettings) -> None:
    if (cohort := read_cohort(dataset)) is not None:
        _from_uspto(dataset, settings, list(cohort["id"]))
    elif not source_order(dataset).keys:
        raise MsabertError(
            "Say which patents to take.",
            Remedy(
                "Give {files}, {patents} or {granted}, or choose a cohort with {command}.",
                command="select-cohort",
            ),
        )
    else:
        say(f"No source is given and there is no cohort: keeping the patents held ({settings.text}).")
        if not settings.dry_run:
            add_sources(dataset, [], settings.text)


def _from_uspto(
    dataset: Dataset, settings: FetchSettings, ids: Sequence[str] = (), unusable: Sequence[Skipped] = ()
) -> None:
    warn_by_reason("Left out", unusable)
    if reads_tables(settings):
        _from_tables(dataset, settings, ids, unusable)
        return
    if settings.cpc and (settings.granted or settings.patents):
        raise MsabertError(
            "The portal cannot choose by code.",
            Remedy("{cpc} narrows {granted} or {patents} only with {route}.", route="tables"),
        )
    planner = Planner(Portal(), dataset, settings.text, settings.route, settings.force)
    plan = planner.granted(parse_span(settings.granted)) if settings.granted else planner.numbers(ids)
    say(plan.describe(dataset))
    if settings.dry_run:
        warn_by_reason("Cannot fetch", plan.missing)
        return
    outcome = carry_out(planner, plan, settings)
    _note_missing(dataset, outcome.missing, unusable)
    raise_failures(outcome.failures)
    if not outcome.ids:
        asked = f"granted {settings.granted}" if settings.granted else "of those asked for"
        raise MsabertError(f"The USPTO gave no patent {asked}. Check the numbers or dates.")


def _from_tables(
    dataset: Dataset, settings: FetchSettings, ids: Sequence[str], unusable: Sequence[Skipped]
) -> None:
    if settings.text == "as-filed":
        raise MsabertError(
            "The tables hold granted text only.", Remedy("{text} as-filed needs a key and the portal.")
        )
    folder = Path(str(settings.outcomes))

    def download(tables: list[str]) -> None:
        """Unasked, only into a folder that msabert has filled, and never mixing two releases."""
        held, front = table_paths(folder), not set(tables).isdisjoint(FRONT_PAGE)
        if not (absent := [table for table in tables if table not in held]) and (front or not tables):
            return
        if settings.origin or settings.record or (origins_in(folder) and not front):
            origin = origin_of(settings)
        elif "archive" in origins_in(folder):
            origin = Archive()
        else:
            return
        # The portal would replace held tables by a later release. The archive only checks them.
        if asked := tables if isinstance(origin, Archive) else absent:
            fetch_tables(origin, folder, settings.dry_run, asked)

    codes = settings.cpc if settings.granted or settings.patents else []
    sections = sorted(set(settings.with_text))
    route = TableRoute(dataset, str(folder), sections, codes, download, settings.force)
    missing = route.take(parse_span(settings.granted) if settings.granted else ids, settings.dry_run)
    if not settings.dry_run:
        _note_missing(dataset, missing, unusable)


def _read(task: Any, calls: list[dict[str, Any]], settings: FlowSettings) -> list[Any]:
    total = len(calls)
    return fan_out(task, calls, settings, title="Reading", total=total, unit="files", keep_going=True)
