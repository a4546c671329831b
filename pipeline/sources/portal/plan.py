"""What a fetch will ask of the portal, settled from searches and listings before any download."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from rich.filesize import decimal

from msabert.notices import warn
from msabert.patent.record import Skipped
from msabert.pipeline.sources.ingest import READER_VERSION
from msabert.pipeline.sources.portal import search
from msabert.pipeline.sources.portal.bulk import FIRST_GRANTS, Week, is_publication, list_weeks
from msabert.pipeline.sources.portal.client import FILE_SECONDS, Portal
from msabert.pipeline.sources.portal.search import (
    PUBLICATIONS,
    Hit,
    Location,
    Narrowing,
    Span,
    split_number,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents import raw
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.raw import FetchTarget
from msabert.storage.patents.sources import read_manifest, read_source, source_order

# Assumptions, used only to choose a route and to size the plan.
BYTES_A_SECOND = 2e6
DOCUMENT_BYTES = 150_000
NEIGHBOURS = (-2, -1, 1, 2)
TUESDAY = 1
ALL_TIME = (FIRST_GRANTS, date(2100, 1, 1))


@dataclass(frozen=True, slots=True)
class Wanted:
    """A document to fetch. `week` holds it too, and serves if its own file does not."""

    document: Location
    target: FetchTarget
    week: Week | None


@dataclass
class Plan:
    ids: list[str] = field(default_factory=list)
    """The patents asked for by number, or listed by search; held ones included."""
    held: int = 0
    whole_weeks: list[Week] = field(default_factory=list)
    from_weeks: list[Wanted] = field(default_factory=list)
    singles: list[Wanted] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    narrowing: Narrowing = field(default_factory=lambda: Narrowing({}, {}))
    missing: list[Skipped] = field(default_factory=list)

    def describe(self, dataset: Dataset) -> str:
        cached, documents = set(dataset.raw.names()), set((dataset.raw / "documents").names())
        planned = {*self.whole_weeks, *(wanted.week for wanted in self.from_weeks if wanted.week)}
        weeks = [week for week in planned if week.name not in cached]
        singles = sum(f"{wanted.document.id}.xml" not in documents for wanted in self.singles)
        size = sum(week.size for week in weeks) + singles * DOCUMENT_BYTES
        seconds = (singles + len(weeks)) * FILE_SECONDS + size / BYTES_A_SECOND
        text = (
            f"Plan: {singles + len(weeks):,} download requests ({len(weeks):,} weekly files by the "
            f"bulk route, {singles:,} single patents by the API route), about {decimal(size)} "
            f"and {math.ceil(seconds / 60):,} min."
        )
        if searched := sum(
            week.day >= search.FIRST_FILING and not read_source(dataset, week_key(week))
            for week in self.whole_weeks
        ):
            text += f" {searched:,} weeks are searched for their CPC, at a request per 100 grants."
        if self.unplaced:
            worst = self.narrowing.worst_case(self.unplaced, raw.read_numbers(dataset))
            extra = [week for week in worst if week.name not in cached]
            text += (
                f" Finding the {len(self.unplaced):,} numbers that search does not know takes at most "
                f"{len(extra):,} more weekly files, {decimal(sum(week.size for week in extra))}."
            )
        return text + (f" {self.held:,} patents are already held." if self.held else "")


def week_key(week: Week) -> str:
    """The key of the source that holds a whole week. The USPTO renames a file when it revises it."""
    return fingerprint("week", week.name, READER_VERSION)


@dataclass(frozen=True)
class Holdings:
    ids: set[str]
    """Held in the wanted text. A publication has only one text."""
    unreadable: dict[str, Skipped]


def read_holdings(dataset: Dataset, text: str, full_text: bool = False) -> Holdings:
    """With `full_text`, what was read from the tables does not count."""
    holdings = Holdings(set(), {})
    for source in filter(None, (read_source(dataset, key) for key in source_order(dataset).keys)):
        if full_text and source.from_tables:
            continue
        holdings.unreadable.update((item.document, item) for item in source.skipped)
        for manifest in (read_manifest(dataset, shard) for shard in source.shards):
            holdings.ids.update(
                patent
                for patent, variant in zip(manifest.ids, manifest.variants, strict=True)
                if variant == ("as-filed" if is_publication(patent) else text)
            )
    return holdings


@dataclass(frozen=True)
class Planner:
    portal: Portal
    dataset: Dataset
    text: str = "granted"
    route: str | None = None
    force: bool = False

    def granted(self, span: Span) -> Plan:
        """Weekly files are the cheaper way to whole weeks, and the only complete one."""
        if self.text == "granted" and self.route != "api":
            weeks = list_weeks(self.portal, *span)
            if gaps := _weeks_without_file(span, weeks):
                warn(f"The portal lists no file for {len(gaps)} of the weeks, the first {gaps[0]}.")
            return Plan(whole_weeks=list(weeks.values()))
        warn("Search knows only applications filed from 2001, so earlier filings are left out.")
        hits = {hit.grant.id: hit for hit in search.find_granted(self.portal, span) if hit.grant}
        return self._plan(sorted(hits), hits)

    def numbers(self, ids: Sequence[str]) -> Plan:
        return self._plan(sorted(set(ids)), None)

    def _plan(self, ids: list[str], hits: dict[str, Hit] | None) -> Plan:
        holdings = read_holdings(self.dataset, self.text, full_text=bool(self.route))
        needed = [patent for patent in ids if self.force or patent not in holdings.ids]
        plan = Plan(ids=ids, held=len(ids) - len(needed))
        hits = search.find_numbers(self.portal, needed) if hits is None else hits
        found = []
        for patent in needed:
            as_filed = self.text == "as-filed" and not is_publication(patent)
            if hit := hits.get(patent):
                document = hit.publication if as_filed or is_publication(patent) else hit.grant
                if document:
                    reported = document.id in holdings.unreadable
                    target = FetchTarget(id=patent, cpc=hit.cpc, reported=reported)
                    found.append(Wanted(document, target, None))
                else:
                    plan.missing.append(Skipped(document=patent, reason="no published application"))
            elif as_filed:
                reason = "not known to search, which alone links a grant to its application"
                plan.missing.append(Skipped(document=patent, reason=reason))
            elif self.route == "api":
                reason = "not known to search; a filing before 2001 needs the route bulk"
                plan.missing.append(Skipped(document=patent, reason=reason))
            else:
                plan.unplaced.append(patent)
        self._choose_routes(plan, found)
        if plan.unplaced:
            plan.narrowing = self._narrowing(plan.unplaced, hits.values())
        return plan

    def _choose_routes(self, plan: Plan, found: list[Wanted]) -> None:
        by_week: dict[Week | None, list[Wanted]] = defaultdict(list)
        for applications in (False, True):
            group = [w for w in found if is_publication(w.document.id) == applications]
            days = [w.document.day for w in group if w.document.day and self.route != "api"]
            weeks = list_weeks(self.portal, min(days), max(days), applications) if days else {}
            for wanted in group:
                week = weeks.get(wanted.document.day or date.min)
                by_week[week].append(replace(wanted, week=week))
        for week, group in by_week.items():
            if week and (self.route == "bulk" or self._week_is_cheaper(week, group)):
                plan.from_weeks += group
                continue
            for wanted in group:
                if wanted.document.url and self.route != "bulk":
                    plan.singles.append(wanted)
                else:
                    other = {"api": "; try the route bulk", "bulk": "; try the route api"}
                    reason = f"the portal lists no file for it{other.get(self.route or '', '')}"
                    plan.missing.append(Skipped(document=wanted.target.id, reason=reason))

    def _week_is_cheaper(self, week: Week, group: list[Wanted]) -> bool:
        if self.dataset.raw.exists(week.name) or not all(w.document.url for w in group):
            return True
        files = sum(not self.dataset.raw.exists(raw.document_file(w.document.id)) for w in group)
        return FILE_SECONDS + week.size / BYTES_A_SECOND < files * FILE_SECONDS

    def _narrowing(self, ids: list[str], hits: Iterable[Hit]) -> Narrowing:
        """Start from every dated number that costs no download: held, found, adjacent or newest."""
        beside = [
            f"US{'' if prefix == PUBLICATIONS else prefix}{number + step}"
            for prefix, number in map(split_number, ids)
            for step in NEIGHBOURS
            if number + step > 0
        ]
        hits = [*hits, *search.find_numbers(self.portal, beside).values()]
        hits += search.newest_grants(self.portal)
        known = {at.id: at.day for hit in hits for at in (hit.grant, hit.publication) if at and at.day}
        for table in read_catalogue(self.dataset).tables(["id", "variant", "publication_date"]):
            rows = zip(*table.to_pydict().values(), strict=True)
            known |= {patent: day for patent, variant, day in rows if variant == "granted" and day}
        kinds = {is_publication(patent) for patent in ids}
        weeks = {kind: list(list_weeks(self.portal, *ALL_TIME, kind).values()) for kind in kinds}
        return Narrowing(weeks, known)


def _weeks_without_file(span: Span, listed: Iterable[date]) -> list[date]:
    first, last = max(span[0], FIRST_GRANTS), min(span[1], date.today())
    days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    return sorted({day for day in days if day.weekday() == TUESDAY}.difference(listed))
