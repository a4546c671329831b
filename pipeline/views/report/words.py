"""Which words go with a task's outcome: their chart and their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

from msabert.pipeline.views.report.curves import COLOURS, Chart, Line, printable
from msabert.pipeline.views.tables import Plain, Table, row
from msabert.storage.runs.records import Target
from msabert.storage.runs.words import Effect, WhichWords

DRAWN = 20
CAUTION = "These are associations, and no proof of a cause."


@dataclass(frozen=True)
class Bars(Chart):
    """Its one line has each bar's name and length."""

    margins: Sequence[float] = field(default=(), hash=False)

    def records(self) -> Iterator[list[Plain]]:
        yield [self.x_label, self.y_label, "95% margin"]
        yield from map(list, zip(self.lines[0].x, self.lines[0].y, self.margins, strict=True))

    def draw(self, axes: Any) -> None:
        (line,) = self.lines
        axes.figure.set_figheight(0.8 + 0.2 * len(line.x))
        colours = [COLOURS[value < 0] for value in line.y]
        axes.barh(range(len(line.x)), line.y, color=colours, xerr=self.margins, ecolor="#555555")
        axes.set_yticks(range(len(line.x)), list(map(printable, line.x)))
        axes.axvline(0, color="#9aa4b1", linewidth=1)
        axes.set(xlabel=self.y_label, ylim=(len(line.x) - 0.4, -0.6))


def word_parts(
    found: WhichWords, target: Target, stem: str, mark: str
) -> list[Table | Sequence[Chart]]:
    if not found.effects:
        return []
    many, unit = len(target.classes) > 2, effect_unit(target)
    by_class = [list(effects) for _, effects in groupby(found.effects, lambda effect: effect.label)]
    most = max(DRAWN // len(by_class), 1)
    drawn: list[Effect] = []
    for effects in by_class[:DRAWN]:
        drawn += sorted(islice(effects, most), key=lambda effect: -effect.effect)
    names = [f"{e.label}: {e.term}" if many else e.term for e in drawn]
    shown = f" The {len(drawn)} with the best evidence are drawn." * (len(drawn) < len(found.effects))
    chart = Bars(
        "Which words",
        f"Each with its 95% interval, on the patents that did not choose it.{shown} {CAUTION}{mark}",
        "term",
        unit,
        [Line("effect", names, [effect.effect for effect in drawn])],
        f"{stem}-words-chart.csv",
        margins=[effect.margin for effect in drawn],
    )
    headings = [*["class"] * many, "term", "effect", "95% low", "95% high", "patents", "example"]
    rows = [
        row(
            *[e.label] * many,
            e.term,
            e.effect,
            e.effect - e.margin,
            e.effect + e.margin,
            e.patents,
            e.example,
        )
        for e in found.effects
    ]
    note = f"The effect is the {unit}. {found.summary}{mark}"
    return [
        [chart],
        Table("The words that held up", headings, rows, note, f"{stem}-words.csv", folded=True),
    ]


def effect_unit(target: Target) -> str:
    if len(target.classes) == 2:
        return f"change in the probability of “{printable(str(target.classes[1]))}”"
    if target.classes:
        return "change in the probability of the class"
    return "change in log(1 + value)" if target.task.log else "change in the value"
