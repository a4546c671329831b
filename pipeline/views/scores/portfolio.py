"""Many scored documents on one page: an overview, then a row for each."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, Notice
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.models.scoring.run_columns import RunColumns, cpc_section
from msabert.pipeline.models.scoring.scorer import Scored
from msabert.pipeline.sources.tables.values import parse_dates, parse_numbers
from msabert.pipeline.views.html.listing import Heading, Listing, named_code, patent_link
from msabert.pipeline.views.html.pages import render
from msabert.pipeline.views.scores.cards import (
    NAMING,
    Column,
    ModelCard,
    amount,
    class_name,
    percent,
    shown_columns,
    subject,
)
from msabert.pipeline.views.tables import Cell, Row, Table, cell, row
from msabert.storage.base.scores import Spool

ENDS = 10
MOST_BARS = 12
OWN_SHOWN = 3
LONGEST_VALUE = 30
FACTS = ("field", "year")


@dataclass
class Portfolio:
    scored_runs: Sequence[RunColumns]
    tables: Spool | list[pa.Table]
    name: str
    total: int = 0
    unscored: Counter[str] = field(default_factory=Counter)
    _facts: dict[str, Counter[str]] = field(default_factory=lambda: {name: Counter() for name in FACTS})
    _own: dict[str, set[str]] = field(default_factory=dict)
    """The input's other columns, in its order, with the starts of their values."""
    _ids: set[str] = field(default_factory=set)

    def add(self, scored: Scored) -> None:
        self.total += len(scored.documents)
        self.unscored.update(d.reason for d in scored.documents if isinstance(d, Skipped))
        extras = list(map(_extras, scored.documents))
        self._ids.update(scored.table["id"].to_pylist())
        for facts, own in extras:
            for name, text in own.items():
                self._own.setdefault(name, set()).add(text[: LONGEST_VALUE + 1])
            for name, value in facts.items():
                self._facts[name][value] += 1
        self.tables.append(
            scored.table.append_column("extras", pa.array(map(json.dumps, extras), pa.string()))
        )

    def page(self, cautions: Sequence[Notice], job: Any = None) -> Iterator[bytes]:
        """Under `serve`, the rows are explained at the address of `job`."""
        facts, address = [name for name in FACTS if self._facts[name]], job.address if job else ""
        columns = [(run, column) for run in self.scored_runs for column in _columns(run)]
        values = {name: _sort_values(texts) for name, texts in self._own.items()}
        headings = [
            Heading("id", searched=True),
            Heading("title", searched=True),
            *(Heading(name, choice=True) for name in facts),
            *(_heading(run, column, len(self.scored_runs) > 1) for run, column in columns),
        ]
        taken = {heading.name for heading in headings}
        headings += [
            Heading(
                ("your " if name in taken else "") + name,
                bool(own),
                searched=True,
                minor=n >= OWN_SHOWN,
            )
            for n, (name, own) in enumerate(values.items())
        ]
        return render(
            "portfolio.html",
            bool(job),
            portfolio=self,
            job=job,
            cautions=[*cautions, *self.repeats],
            overviews=[found for run in self.scored_runs if (found := self._overview(run, address))],
            makeup=[_bars(f"By {name}", name, _grouped(name, self._facts[name])) for name in facts],
            listing=Listing(
                "Documents", headings, partial(self._rows, facts, columns, values, address)
            ),
        )

    @property
    def repeats(self) -> list[Notice]:
        count = self.total - len(self._ids)
        return (
            [Notice(f"{count:,} rows repeat the id of an earlier row. Each row is counted.")]
            if count
            else []
        )

    def _rows(
        self,
        facts: Sequence[str],
        columns: Sequence[tuple[RunColumns, Column]],
        values: dict[str, dict[str, float]],
        address: str,
    ) -> Iterator[Row]:
        names = [
            "id",
            "title",
            "reason",
            "extras",
            *(n for _, c in columns for n in (c.name, c.abstained) if n),
        ]
        records = (record for table in self.tables for record in table.select(names).to_pylist())
        for number, record in enumerate(records):
            known, own = json.loads(record["extras"])
            yield row(
                *_naming(record, number, address),
                *(known.get(name, "") for name in facts),
                *(_score(scored_run, column, record) for scored_run, column in columns),
                *(Cell(own.get(name, ""), typed.get(own.get(name))) for name, typed in values.items()),
            )

    def _overview(
        self, scored_run: RunColumns, address: str
    ) -> tuple[ModelCard, str, Table, list[Table]] | None:
        classes, ranked = scored_run.target.classes, scored_run.prefix + scored_run.ranked
        predicted: Counter[str] = Counter()
        values: list[np.ndarray] = []
        ends, start = pd.DataFrame(), 0
        for table in self.tables:
            frame = table.select(["id", "title", "reason", ranked]).to_pandas()
            frame.index += start
            start += len(frame)
            values.append(frame[ranked].to_numpy())
            ends = pd.concat([ends, frame.dropna(subset=ranked)]).sort_values(ranked, kind="stable")
            ends = ends.drop(ends.index[ENDS:-ENDS])
            if len(classes) > 2:
                labels = table[f"{scored_run.prefix}prediction"].drop_null().to_pylist()
                predicted.update(class_name(scored_run, label) for label in labels)
        if ends.empty:
            return None
        scores, shown = np.concatenate(values), percent if classes else amount
        scores = scores[~np.isnan(scores)]
        low, middle, high = map(shown, np.quantile(scores, [0.25, 0.5, 0.75]))
        if predicted:
            name, count = predicted.most_common(1)[0]
            sentence = f"The commonest answer is {name}, for {count:,} of {len(scores):,} documents."
            spread = _bars("The answers", "answer", _grouped("answer", predicted))
        else:
            what = subject(scored_run) if len(classes) <= 2 else "the chance of the likeliest class"
            sentence = (
                f"{what[0].upper()}{what[1:]}: typically {middle}. Half lie between {low} and {high}."
            )
            counts, edges = np.histogram(scores, 10, (0, 1) if classes else None)
            marks = [f"{edge:.0%}" if classes else amount(edge) for edge in edges]
            bands = [
                (f"{a} to {b}", n) for a, b, n in zip(marks, marks[1:], counts.tolist(), strict=False)
            ]
            spread = _bars("The spread of the scores", "score", bands)

        def listed(title: str, frame: pd.DataFrame) -> Table:
            records = frame.astype(object).where(frame.notna(), None).to_dict("index")
            rows = [
                row(*_naming(r, n, address), Cell(shown(r[ranked]), r[ranked]))
                for n, r in records.items()
            ]
            return Table(title, ["id", "title", "chance" if classes else "score"], rows)

        titles = ("The surest", "The least sure") if len(classes) > 2 else ("The highest", "The lowest")
        return (
            ModelCard(scored_run),
            sentence,
            spread,
            [listed(titles[0], ends[::-1][:ENDS]), listed(titles[1], ends[:ENDS])],
        )


def _extras(patent: Patent | Skipped) -> tuple[dict[str, str], dict[str, str]]:
    """Its field and year, and its row's other cells."""
    id = patent.document if isinstance(patent, Skipped) else patent.id
    own = {name: text for name, text in patent.cells.items() if text and text != id}
    if isinstance(patent, Skipped):
        return {}, own
    section, day = cpc_section(patent), patent.filing_date or patent.publication_date
    facts = {"field": section and named_code(section), "year": day and str(day.year)}
    return {name: value for name, value in facts.items() if value}, own


def _columns(scored_run: RunColumns) -> list[Column]:
    """For two classes, the chance says all that the prediction does."""
    left_out = ["uncertainty", *(["prediction"] if len(scored_run.target.classes) == 2 else [])]
    columns = [
        column for column in shown_columns(scored_run, weights=True) if column.heading not in left_out
    ]
    return [*columns, Column("seen in training", f"{scored_run.prefix}seen", False)]


def _is_chance(scored_run: RunColumns, column: Column) -> bool:
    return bool(scored_run.target.classes) and column.name == scored_run.prefix + scored_run.ranked


def _heading(scored_run: RunColumns, column: Column, several: bool) -> Heading:
    name = "chance in %" if _is_chance(scored_run, column) else column.heading
    main = column.name == scored_run.prefix + scored_run.ranked
    answer = column.heading == "prediction"
    return Heading(
        (f"{scored_run.name}: " if several else "") + name,
        column.numeric,
        choice=answer and not column.numeric,
        least=main,
        minor=not (main or answer or (name == "percentile" and not several)),
    )


def _sort_values(texts: set[str]) -> dict[str, float]:
    """Empty unless the column holds nothing but numbers or dates."""
    cells = list(texts)
    if any(len(text) > LONGEST_VALUE or re.match(r"0\d+$|\d{16}", text) for text in cells):
        return {}
    with suppress(MsabertError):
        if numbers := parse_numbers(cells, ""):
            return {text: n for text, n in zip(cells, numbers, strict=True) if n is not None}
    with suppress(MsabertError):
        if days := parse_dates(cells, ""):
            return {text: day.toordinal() for text, day in zip(cells, days, strict=True) if day}
    return {}


def _score(scored_run: RunColumns, column: Column, record: dict[str, Any]) -> Cell:
    value = record[column.name]
    if isinstance(value, bool):
        return Cell("yes" if value else "")
    if value is not None and _is_chance(scored_run, column):
        return Cell(percent(value)[:-1], value)
    if value is not None and not column.numeric:
        return Cell(class_name(scored_run, value))
    return column.cell(record)


def _naming(record: dict[str, Any], number: int, address: str) -> tuple[Cell, Cell]:
    why = f"{address}/{number}" if address and not record["reason"] else ""
    title = NAMING[1].cell(record).text or "(no title)"
    return Cell(record["id"] or "", link=patent_link(record["id"] or "")), Cell(title, link=why)


def _grouped(name: str, counts: Counter[str]) -> list[tuple[str, int]]:
    """Few enough bars: years in spans of five, and else the commonest."""
    if name != "year":
        top = counts.most_common(MOST_BARS)
        rest = counts.total() - sum(count for _, count in top)
        return top + ([("others", rest)] if rest else [])
    if len(counts) <= MOST_BARS:
        return sorted(counts.items())
    starts = Counter(int(year) // 5 * 5 for year in counts.elements())
    return [(f"{start} to {start + 4}", count) for start, count in sorted(starts.items())]


def _bars(title: str, heading: str, counts: Sequence[tuple[str, int]]) -> Table:
    most = max(count for _, count in counts)
    return Table(
        title, [heading, "documents"], [row(k, cell(n, n / most)) for k, n in counts], fill="bar"
    )
