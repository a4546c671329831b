"""What a person sees of a score table, in the terminal or on a page, and what is said of each run."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa
from scipy import special

from msabert.patent.record import SECTIONS
from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.metrics.figures import NAMES, figure, headline
from msabert.pipeline.models.scoring.run_columns import RunColumns
from msabert.pipeline.models.standing import Standing
from msabert.pipeline.views.html.listing import named_code
from msabert.pipeline.views.metrics import beside_baselines, metrics_of, scale_note
from msabert.pipeline.views.tables import Cell, Row, Table, cell
from msabert.terminal import one_line

_EVENTS = {
    "acceptance": "a grant in both Europe and Japan",
    "us_granted": "a US grant",
    "us_renewed_8y": "being kept in force beyond eight years",
    "us_top_cited": "being among the most cited tenth of its year and field",
}
_QUANTITIES = {
    "us_citations_5y": "the number of US citations within five years",
    "us_citation_percentile": "the citation rank in its year and field, from 0 to 1",
    "quality_index_4": "the OECD quality index, from 0 to 1",
}

ABSTAINS = "abstains"
UNSCORED = "not scored: "
_CONDITIONS = {
    "acceptance": "This holds only if the US grants the patent, and it is filed in Europe and Japan "
    "too. It is not the chance of a US grant."
}
_BASELINES = {
    "tf-idf": "a simple model that counts words",
    "majority": "always giving the commonest answer",
    "mean": "always giving the average",
    "controls": "the controls without the text",
    "tf-idf with controls": "a simple model that counts words and reads the controls",
    "tf-idf without controls": "a simple model that counts words, without the controls",
}

WIDTH = 100
TITLE_WIDTH = 60


@dataclass(frozen=True)
class Column:
    heading: str
    name: str
    numeric: bool = True
    abstained: str | None = None
    """For a prediction, the column that says why it is missing."""

    def cell(self, record: dict[str, Any]) -> Cell:
        value = record[self.name]
        if self.abstained and record[self.abstained]:
            return Cell(ABSTAINS)
        if self.name == "title" and record["reason"]:
            return Cell(f"{UNSCORED}{record['reason']}")
        if value is None or not self.numeric:
            return Cell("" if value is None else str(value))
        return Cell(f"{value:.0f}", value) if self.heading.endswith("percentile") else cell(value)


NAMING = (Column("id", "id", False), Column("title", "title", False))


def shown_columns(scored_run: RunColumns, weights: bool) -> list[Column]:
    """The columns worth a glance; a file has them all."""
    classes = scored_run.target.classes
    names = [scored_run.ranked] if classes else ["lower", "upper"]
    names += ["text_effect"] if scored_run.run.config.controls else []
    names += ["percentile", "uncertainty"]
    if weights and scored_run.run.metrics.section_weights:
        names += [f"weight_{section}" for section in SECTIONS]
    prediction = Column(
        "prediction", f"{scored_run.prefix}prediction", not classes, f"{scored_run.prefix}abstained"
    )
    return [
        prediction,
        *(Column(name.replace("_", " ", 1), scored_run.prefix + name) for name in names),
    ]


def rows_of(tables: Iterable[pa.Table], columns: Sequence[Column]) -> Iterator[Row]:
    names = ["reason", *(name for c in columns for name in (c.name, c.abstained) if name)]
    for table in tables:
        for record in table.select(names).to_pylist():
            yield Row([column.cell(record) for column in columns])


def track_record(scored_run: RunColumns) -> str:
    """The run's headline figure beside its strongest baseline's."""
    standing, metrics = Standing.of(scored_run.run), scored_run.run.metrics
    tested, kind = standing.tested, "Pooled" if metrics.pooled else "Test"
    metric, name = headline(scored_run.target, tested.test), standing.strongest
    lines = [
        f"{kind} {NAMES[metric]} {figure(tested.test[metric])}, against "
        f"{figure(tested.baselines[name].test[metric])} for the strongest baseline, {standing.rival}.",
        *standing.sentences("This model"),
    ]
    if metrics.refit:
        lines.append(
            "These are the first fit's figures: the model was then refitted on all labelled patents."
        )
    return " ".join(lines)


@dataclass(frozen=True)
class ModelCard:
    scored_run: RunColumns

    @property
    def conditions(self) -> str:
        task = self.scored_run.target.task
        return _CONDITIONS.get(task.column, task.meaning)

    @property
    def plain_conditions(self) -> str:
        """Empty for the user's own outcome, whose meaning only names its column and file."""
        return "" if self.conditions.startswith("The column ") else self.conditions

    @property
    def origin(self) -> str:
        run = self.scored_run.run
        controls = " and ".join(control.name for control in run.config.controls)
        return f"The run is {run.name}{f', which also reads {controls}' if controls else ''}."

    @property
    def record(self) -> str:
        return track_record(self.scored_run)

    @property
    def trust(self) -> str:
        standing = Standing.of(self.scored_run.run)
        name, lead = standing.rival, standing.lead
        other = _BASELINES.get(name, f"a guess from the {name.replace('-', ' ')}")
        patents = f"{standing.tested.test['patents']:,.0f} patents that it had never seen"
        did = "did clearly better" if standing.beats else "did not do clearly better"
        did = "did clearly worse" if lead and (lead.high or 0) < 0 else did
        return f"On {patents}, this model {did} than {other}." + (
            " Read its scores with care." if self.beaten else ""
        )

    @property
    def beaten(self) -> bool:
        return not Standing.of(self.scored_run.run).beats

    @property
    def table(self) -> Table:
        run = self.scored_run.run
        tested = (standing := Standing.of(run)).tested
        table = beside_baselines(run.name, tested, metrics_of([tested]), " (baseline)")
        note = (
            f"Measured on {tested.test['patents']:,.0f} {standing.patents}, which may differ from your "
            f"documents. {scale_note(self.scored_run.target)} {run.metrics.note or ''}"
        )
        return replace(table, note=note)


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


def subject(scored_run: RunColumns, predicted: object = None) -> str:
    """What the score measures, such as "the chance of a US grant"."""
    classes, column = scored_run.target.classes, scored_run.target.task.column
    if not classes:
        return _QUANTITIES.get(column, f"“{scored_run.run.config.task}”")
    return f"the chance {_event(scored_run, classes[1] if len(classes) == 2 else predicted)}"


def class_name(scored_run: RunColumns, label: object) -> str:
    return named_code(str(label)) if scored_run.target.task.column in CPC_COLUMNS else str(label)


def sentence(scored_run: RunColumns, record: dict[str, Any]) -> str:
    value, classes = record[scored_run.prefix + scored_run.ranked], scored_run.target.classes
    predicted = record[f"{scored_run.prefix}prediction"]
    if value is None:
        return "No score: the text is unlike anything this model learned from, or lacks its sections."
    if not classes:
        low, high = (amount(record[scored_run.prefix + end]) for end in ("lower", "upper"))
        what = subject(scored_run)
        return f"Expect {amount(value)} for {what}. Nine in ten lie between {low} and {high}."
    if predicted is None:
        best = percent(record[f"{scored_run.prefix}confidence"])
        return f"No answer: the likeliest class has a chance of only {best}."
    if len(classes) == 2:
        article = "An" if percent(value).startswith(("8", "11", "18")) else "A"
        return f"{article} {percent(value)} chance {_event(scored_run, classes[1])}."
    kind = {"cpc_section": "CPC section", "cpc_subclass": "CPC subclass"}.get(
        scored_run.target.task.column
    )
    what = f"{kind} {class_name(scored_run, predicted)}" if kind else f"“{predicted}”"
    return f"Most likely {what}, with a chance of {percent(value)}."


def context(scored_run: RunColumns, record: dict[str, Any]) -> str:
    """How the score ranks, and what the text does to it."""
    rank, effect = (
        record[f"{scored_run.prefix}percentile"],
        record.get(f"{scored_run.prefix}text_effect"),
    )
    if rank is None:
        return ""
    start = (
        "The model is surer of this than of"
        if len(scored_run.target.classes) > 2
        else "This score is higher than for"
    )
    usual = _comparable(scored_run, record[scored_run.prefix + scored_run.ranked], effect)
    return f"{usual} {start} {rank:.0f}% of the patents that it was checked on.".strip()


def _comparable(scored_run: RunColumns, value: float, effect: float | None) -> str:
    """The outcome among patents with the same controls, or else among all that were checked."""
    classes, checked = scored_run.target.classes, scored_run.validation
    if len(classes) > 2:
        return ""
    if effect is None:
        among = "like those that the model learned from"
        usual = scored_run.target.task.population_rate or float(checked.mean())
    else:
        names = (control.name.replace("_", " ") for control in scored_run.run.config.controls)
        among = f"of the same {' and '.join(names)}"
        usual = special.expit(special.logit(value) - effect) if classes else value - effect
    said = f"the share is about {percent(usual)}" if classes else f"expect about {amount(usual)}"
    return f"Among patents {among}, {said}."


def percent(chance: float) -> str:
    """No chance is shown as certain."""
    return f"{min(0.99, max(0.01, chance)):.0%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _event(scored_run: RunColumns, label: object) -> str:
    column = scored_run.target.task.column
    if column in _EVENTS:
        return f"of {_EVENTS[column]}"
    if column in CPC_COLUMNS:
        return f"of {class_name(scored_run, label)}"
    task, classes = scored_run.run.config.task, scored_run.target.classes
    if len(classes) == 2 and str(label).lower() in ("1", "true", "yes"):
        return f"of “{task.replace('_', ' ')}”"
    return f"that “{task}” is {label}"
