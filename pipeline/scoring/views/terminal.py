"""A score table as plain lines. A title can carry neither markup nor a control code into them."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa

from msabert.pipeline.scoring.run_columns import RunColumns
from msabert.pipeline.scoring.views.views import NAMING, UNSCORED, rows_of, shown_columns, track_record
from msabert.terminal import one_line

WIDTH = 100
TITLE_WIDTH = 60


def terminal_lines(scored_runs: Sequence[RunColumns], tables: Iterable[pa.Table]) -> Iterator[str]:
    """One document as a list, and more as a table whose widths the first batch sets."""
    rest = iter(tables)
    first = next(rest)
    yield from _one(scored_runs, first) if len(first) == 1 else _many(scored_runs, first, rest)
    list(rest)  # The cautions come when the stream ends.
    yield ""
    yield from legend(scored_runs)


def legend(scored_runs: Sequence[RunColumns]) -> Iterator[str]:
    for scored_run in scored_runs:
        yield from textwrap.wrap(
            one_line(f"{scored_run.name}: {scored_run.meaning} {track_record(scored_run)}"), WIDTH
        )


def _one(scored_runs: Sequence[RunColumns], table: pa.Table) -> Iterator[str]:
    (record,) = table.to_pylist()
    yield one_line(f"{record['id']}  {record['title'] or ''}")
    for scored_run in scored_runs:
        yield ""
        yield one_line(scored_run.name)
        for column in shown_columns(scored_run, weights=True):
            yield f"  {one_line(column.heading):<20} {one_line(column.cell(record).text)}"


def _many(
    scored_runs: Sequence[RunColumns], first: pa.Table, rest: Iterator[pa.Table]
) -> Iterator[str]:
    groups = [shown_columns(scored_run, weights=False) for scored_run in scored_runs]
    columns = [NAMING[0], *chain.from_iterable(groups)]
    headings = ["id"] + [
        scored_run.name if column.abstained else column.heading
        for scored_run, group in zip(scored_runs, groups, strict=True)
        for column in group
    ]
    sample = [headings, *([cell.text for cell in row.cells] for row in rows_of([first], columns))]
    widths = [min(max(map(len, texts)), TITLE_WIDTH) for texts in zip(*sample, strict=True)]

    def line(texts: Sequence[str], last: str) -> str:
        aligned = (
            one_line(text).rjust(width) if column.numeric else one_line(text).ljust(width)
            for text, width, column in zip(texts, widths, columns, strict=True)
        )
        return "  ".join([*aligned, one_line(last)]).rstrip()

    yield line(headings, "title")
    for row in rows_of(chain([first], rest), [*columns, NAMING[1]]):
        *texts, title = (cell.text for cell in row.cells)
        whole = len(title) <= TITLE_WIDTH or title.startswith(UNSCORED)
        yield line(texts, title if whole else title[: TITLE_WIDTH - 3] + "...")
