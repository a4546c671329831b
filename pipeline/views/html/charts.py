"""Line charts, as SVG images inside the page."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from msabert.pipeline.views.tables import Plain
from msabert.storage.base.scores import csv_bytes
from msabert.terminal import one_line

_COLOURS = ("#1f77b4", "#e67814", "#2a8a57", "#b0397c", "#6b55b5", "#8c6d31", "#17a2b8", "#555555")
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa4b1",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "msabert",
    "text.parse_math": False,
}
_LEGEND_WIDTH = 44
_DRAWING = threading.Lock()  # matplotlib has one set of settings for all threads.


@dataclass(frozen=True)
class Line:
    name: str
    """Lines with one name share a colour and a legend entry."""
    x: Sequence[Any]
    """Numbers, or the names of categories, which no line joins."""
    y: Sequence[float]
    seed: int | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = field(hash=False)
    file: str = ""
    diagonal: bool = False
    cutoff: float | None = None
    """Shade everything to the right of this."""

    def records(self) -> Iterator[list[Plain]]:
        seeds = any(line.seed is not None for line in self.lines)
        yield ["line", self.x_label, self.y_label, *(["seed"] if seeds else [])]
        for line in self.lines:
            for x, y in zip(line.x, line.y, strict=True):
                yield [line.name, x, y, *([line.seed] if seeds else [])]

    @cached_property
    def files(self) -> dict[str, bytes]:
        return {self.file: csv_bytes(self.records()), f"{self.file[:-4]}.svg": self.svg}

    @cached_property
    def svg(self) -> bytes:
        return _svg(self)

    def _draw(self, axes: Any) -> None:
        names = list(dict.fromkeys(line.name for line in self.lines))
        handles = {}
        if self.diagonal:
            ends = [pick(x for line in self.lines for x in line.x) for pick in (min, max)]
            axes.plot(ends, ends, color="#9aa4b1", linestyle="--", linewidth=1)
        named = sorted({x for line in self.lines for x in line.x if isinstance(x, str)})
        if named:
            axes.xaxis.update_units(named)
        for line in self.lines:
            colour = _COLOURS[names.index(line.name) % len(_COLOURS)]
            marker = "o" if len(line.x) <= 15 else None
            (handles[line.name],) = axes.plot(
                line.x,
                line.y,
                color=colour,
                linewidth=1.4 * (not named),
                marker=marker,
                markersize=3 + 3 * bool(named),
                alpha=0.9,
            )
        if self.cutoff is not None and (right := axes.get_xlim()[1]) > self.cutoff:
            axes.axvspan(self.cutoff, right, color="#e9ecf1", zorder=0)
            axes.set_xlim(right=right)
        if all(isinstance(x, int) for line in self.lines for x in line.x):
            axes.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=7)
        axes.ticklabel_format(useOffset=False, axis="y" if named else "both")
        axes.set(xlabel=self.x_label, ylabel=self.y_label)
        axes.grid(color="#e9ecf1")
        labels = [_printable(name) for name in handles]
        below = {"loc": "upper left", "bbox_to_anchor": (0, -0.16)}
        axes.legend(handles.values(), labels, fontsize=8, frameon=False, **below)


@lru_cache(maxsize=256)
def _svg(chart: Chart) -> bytes:
    """Every training writes the report again, and most of its charts are then the same."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with _DRAWING, rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(4.2, 3.2))
        chart._draw(figure.add_axes((0.15, 0.14, 0.82, 0.83)))
        unsaid = dict.fromkeys(["Creator", "Date", "Type"])
        figure.savefig(svg, format="svg", metadata=unsaid, bbox_inches="tight")
    return svg.getvalue()


def _printable(name: str) -> str:
    text = one_line(name)
    half = _LEGEND_WIDTH // 2
    return text if len(text) <= _LEGEND_WIDTH else f"{text[:half]}…{text[-half:]}"
