"""The bar chart of synonyms, a panel for each field."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from msabert.notices import MsabertError
from msabert.pipeline.lexicon.synonyms import BEST, Synonym
from msabert.storage.base.folder import Folder

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def draw_chart(path: str, title: str, panels: Mapping[str, Sequence[Synonym]], measure: str) -> None:
    """`measure` is the field that the bars show."""
    counted = measure == "count"
    rows = max(map(len, panels.values()))
    picture = io.BytesIO()
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(1 + 4 * len(panels), 1.4 + 0.28 * rows), layout="constrained")
        figure.suptitle(title)
        grid = figure.subplots(1, len(panels), sharex=True, squeeze=False)
        for number, (axes, (name, synonyms)) in enumerate(zip(grid[0], panels.items(), strict=True)):
            bars = axes.barh(
                [synonym.word for synonym in synonyms],
                [getattr(synonym, measure) for synonym in synonyms],
                color=_COLOURS[number % len(_COLOURS)],
            )
            axes.bar_label(bars, fmt="%d" if counted else "%.3f", padding=3, fontsize=9)
            axes.set_title(name, fontsize=11)
            axes.set_xlabel(
                f"Abstracts with the word in their best {BEST}" if counted else measure.capitalize()
            )
            axes.set_ylim(rows - 0.4, -0.6)
            axes.margins(x=0.15)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=counted, steps=[1, 2, 5, 10]))
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(picture, format=path.rpartition(".")[2].lower(), dpi=150)
    try:
        Folder(path.rpartition("/")[0] or "/").write_bytes(Path(path).name, picture.getvalue())
    except OSError as error:
        raise MsabertError(f"Cannot write the chart to {path}: {error.strerror}.") from None
