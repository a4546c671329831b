"""One search: many queries under the same options, and the account of what was left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.amendments import Charted
from msabert.patent.claims import charted_claims
from msabert.patent.record import Patent, Skipped, warn_by_reason
from msabert.pipeline.search.charts import Charter, ClaimChart
from msabert.pipeline.search.entries import Entry
from msabert.pipeline.search.keywords import by_keywords
from msabert.pipeline.search.novelty import Novelty
from msabert.pipeline.search.queries import EARLIEST, TEXT, Limits
from msabert.pipeline.search.searcher import Hit, Searcher
from msabert.settings.embedding import Precision
from msabert.settings.search import SearchOptions
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import folder_state, require_info

BATCH = 32
CAVEAT = "Only the patents in this data folder were searched. This is no legal opinion."


@dataclass(frozen=True)
class Result:
    query: Patent
    limits: Limits
    searched: int
    hits: list[Hit]
    novelty: Novelty | None
    charts: list[ClaimChart]


def open_searcher(
    dataset: Dataset, opened: Searcher | None = None, precision: Precision = "auto"
) -> Searcher:
    """`opened` is kept for as long as the index does not change."""
    info = require_info(dataset)
    if info.state != folder_state(dataset):
        warn(
            f"The index is behind {dataset}, and lacks its latest changes.",
            Remedy("Run {command}.", command="build-index", data=dataset),
        )
    elif not info.has_text:
        warn(
            "An earlier release built the index, without the later words of long descriptions"
            + ("." if info.has_priority else " or its patents' priority dates."),
            Remedy("Run {command}.", command="build-index", data=dataset),
        )
    if dataset.info().synthetic:
        warn(f"{dataset} holds synthetic patents.")
    if opened and opened.info.files == info.files:
        opened.follow_aliases()
        return opened
    return Searcher(dataset, info, precision)


class Search:
    def __init__(
        self, options: SearchOptions, charted: bool = False, earlier: Sequence[Charted] = ()
    ) -> None:
        """Checks the options. `charted` asks for claim charts also without `by_claim`.

        `earlier` are the charts of an earlier version of the query.
        """
        self._earlier = earlier
        self._options, self._charted = options, charted or options.by_claim
        self._limits = Limits.parse(options)
        self._skipped: list[Skipped] = []
        self._counts: Counter[str] = Counter()
        self._applied = self._limits

    def results(
        self, searcher: Searcher, documents: Iterable[Patent | Skipped] = (), ids: Iterable[str] = ()
    ) -> Iterator[Result]:
        """Fails at the end if no query had a hit, so that no earlier table is replaced."""
        stored = [searcher.stored(id) for id in dict.fromkeys(ids)]
        yield from self._searched(searcher, [entry for entry in stored if self._usable(entry.patent)])
        rest = iter(documents)
        while batch := list(islice(rest, BATCH)):
            self._skipped += [query for query in batch if isinstance(query, Skipped)]
            patents = [query for query in batch if isinstance(query, Patent) and self._usable(query)]
            yield from self._searched(searcher, searcher.embed(patents))
        if not self._counts["searched"]:
            if not self._skipped:
                raise MsabertError("There are no documents to search for.")
            first = self._skipped[0]
            detail = f" ({first.detail})" if first.detail else ""
            raise MsabertError(f"Cannot search for {first.document}: {first.reason}{detail}.")
        self._account(searcher)

    def _usable(self, patent: Patent) -> bool:
        kind = self._limits.own_date
        if kind not in (None, EARLIEST) and not self._limits.of(patent).before:
            dates = "priority or filing" if kind == "priority" else kind
            self._skip(
                patent, f"it has no {dates} date", str(Remedy("give {before}", before="YYYY-MM-DD"))
            )
        elif self._options.by_claim and not charted_claims(patent.claims):
            self._skip(patent, "it has no independent claim")
        else:
            self._counts["by filing"] += kind == "priority" and not patent.priority_date
            return True
        return False

    def _limits_of(self, searcher: Searcher, patent: Patent) -> Limits:
        """In a folder without any date, only a cut-off that was asked for applies."""
        if self._limits.own_date == EARLIEST and not searcher.dated:
            self._counts["uncut"] += bool(patent.earliest_date)
            return self._limits
        return self._limits.of(patent)

    def _skip(self, patent: Patent, reason: str, detail: str = "") -> None:
        self._skipped.append(Skipped(document=patent.id, reason=reason, detail=detail))

    def _searched(self, searcher: Searcher, entries: Iterable[Entry]) -> Iterator[Result]:
        top = self._options.top
        for entry in entries:
            limits, typed = self._limits_of(searcher, entry.patent), entry.patent.format == TEXT
            scope = searcher.scope(entry, limits.filter())
            if not scope.size:
                self._skip(entry.patent, "no patent is left to find", _why_none(searcher, limits))
                continue
            self._counts.update(searched=1, family=len(scope.family))
            self._applied = limits if limits.before else self._applied
            find = by_keywords if typed and entry.patent.abstract else Searcher.closest
            yield Result(
                query=entry.patent,
                limits=limits,
                searched=scope.size,
                hits=find(searcher, entry, scope, top),
                novelty=None if typed else searcher.novelty.measure(entry, limits.before),
                charts=Charter(searcher, entry, scope).charts(top, self._earlier)
                if self._charted
                else [],
            )

    def _account(self, searcher: Searcher) -> None:
        warn_by_reason("Did not search for", self._skipped)
        for fact in self._applied.unknown(searcher.index.facts):
            warn(f"{fact}, so they were left out.")
        if count := self._counts["by filing"]:
            warn(
                f"No priority date for {count:,} of the queries, so the filing date is the cut-off. "
                "Some of their hits may be too late to be prior art."
            )
        if self._counts["uncut"]:
            warn("The folder's patents have no dates, so some hits may be too late to be prior art.")
        if count := self._counts["family"]:
            say(f"Left out as a query itself or its family: {count:,}.")


def _why_none(searcher: Searcher, limits: Limits) -> str:
    cause = f"outside its family there is no patent{limits}" if str(limits) else "all are its family"
    by_default = limits.own_date == EARLIEST and limits.before
    advice = str(Remedy("give {before}", before="none")) if by_default else ""
    return "; ".join(filter(None, [cause, *limits.unknown(searcher.index.facts), advice]))
