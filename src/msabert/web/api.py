"""JSON for scripts. A request has the keywords of the Python call, and names no file."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

from msabert.notices import Notice, collected
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.owners import owners
from msabert.pipeline.actions.score import score
from msabert.pipeline.actions.search import landscape, search
from msabert.pipeline.actions.uploads import record_documents
from msabert.pipeline.views.hits import result_table
from msabert.pipeline.views.tables import json_records
from msabert.settings.resolve import validate
from msabert.settings.search import FilterOptions, LandscapeOptions, SearchOptions
from msabert.web.forms import Sent

Records = list[dict[str, Any]]


class Request(Sent, extra="forbid"):
    def tables(self, loaded: Loaded) -> Iterable[pa.Table]:
        raise NotImplementedError


class Score(Request):
    frame: Records
    min_confidence: float = 0.0

    def tables(self, loaded: Loaded) -> Iterable[pa.Table]:
        _, batches = score(loaded, record_documents(self.frame), self.min_confidence)
        return (batch.table.drop_columns("source") for batch in batches)


class Filtered(Request):
    cpc: str | list[str] | None = None
    before: str | None = None
    after: str | None = None
    owner: str | list[str] | None = None


class Limited(Filtered):
    top: int | None = None


class Search(Limited):
    queries: Records | None = None
    text: str | None = None
    patent: str | list[str] = []
    by_claim: bool = False

    def tables(self, loaded: Loaded) -> Iterable[pa.Table]:
        options = validate(SearchOptions, self.model_dump(include=set(SearchOptions.model_fields)))
        documents = None if self.queries is None else record_documents(self.queries)
        ids = [self.patent] if isinstance(self.patent, str) else self.patent
        return (
            result_table(r, self.by_claim) for r in search(loaded, options, documents, self.text, ids)
        )


class Landscape(Limited):
    seeds: list[str] | Records
    exclude: list[str] | Records = []

    def tables(self, loaded: Loaded) -> Iterable[pa.Table]:
        options = validate(LandscapeOptions, self.model_dump(include=set(Limited.model_fields)))
        given = (
            pd.DataFrame(s) if s and isinstance(s[0], dict) else s for s in (self.seeds, self.exclude)
        )
        return [landscape(loaded, options, *given).table()]


class Owners(Filtered):
    def tables(self, loaded: Loaded) -> Iterable[pa.Table]:
        return [owners(loaded, validate(FilterOptions, self.model_dump())).table()]


REQUESTS: dict[str, type[Request]] = {
    "score": Score,
    "search": Search,
    "landscape": Landscape,
    "owners": Owners,
}


def answer(kind: type[Request], loaded: Loaded, _: object, body: bytes) -> dict[str, Any]:
    with collected() as notices:
        rows = json_records(kind.read(body).tables(loaded))
    return {"rows": rows, "notices": list(map(described, notices))}


def described(notice: Notice) -> dict[str, str]:
    return {"level": notice.level, "topic": notice.topic, "text": str(notice)}
