"""What a person sees of a score table, in the terminal or on a page, and what is said of each run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from msabert.pipeline.metrics.cells import beside_baselines, metrics_of, scale_note
from msabert.pipeline.metrics.figures import NAMES, headline
from msabert.pipeline.metrics.verdicts import Standing
from msabert.pipeline.scoring.run_columns import RunColumns
from msabert.pipeline.tables import Cell, Row, Table, cell, figure
from msabert.storage.patents.patents import SECTIONS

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
    names += ["text_effect"] * bool(scored_run.run.config.controls)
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
    def origin(self) -> str:
        run = self.scored_run.run
        controls = " and ".join(control.name for control in run.config.controls)
        return f"The run is {run.name}{f', which also reads {controls}' * bool(controls)}."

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
        return (
            f"On {patents}, this model {did} than {other}."
            + " Read its scores with care." * self.beaten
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
