"""The lines of a page in two columns, by where its words stand and not by their order in the file."""

import re
from collections.abc import Iterable
from statistics import median

import numpy as np

from msabert.pipeline.documents.drafts.pdf import PlacedWord, Words

GUTTER_REACH = 0.08
"""How far from the middle of the text the gutter may lie, as a share of the text's width."""


def lines_of(words: Iterable[PlacedWord]) -> list[Words]:
    lines: list[Words] = []
    for word in sorted(words, key=lambda word: -word.bottom):
        if lines and lines[-1][0].bottom - word.bottom < 0.45 * (word.top - word.bottom):
            lines[-1].append(word)
        else:
            lines.append([word])
    return [sorted(line, key=lambda word: word.left) for line in lines]


def columns_of(words: Words, left: float, right: float) -> tuple[list[Words], list[Words]]:
    """Without the line numbers in the gutter. `left` and `right` are the edges of the text."""
    width, places = right - left, np.linspace(-GUTTER_REACH, GUTTER_REACH, 161)
    places = (left + right) / 2 + width * places
    spans = np.array([(w.left, w.right) for w in words if not _may_number_a_line(w)]).reshape(-1, 2)
    crossings = ((spans[:, :1] < places) & (places < spans[:, 1:])).sum(0)
    clear = crossings == crossings.min()
    start = stop = int(np.argmin(np.where(clear, np.abs(np.arange(161) - 80), 999)))
    while start > 0 and clear[start - 1] and places[stop] - places[start] < 0.05 * width:
        start -= 1
    while stop < 160 and clear[stop + 1] and places[stop] - places[start] < 0.1 * width:
        stop += 1
    middle = float(np.clip((left + right) / 2, places[start], places[stop]))
    reach = min(median([w.top - w.bottom for w in words] or [0]), 0.02 * width)
    sides: tuple[Words, Words] = [], []
    for word in words:
        centre = (word.left + word.right) / 2
        inside = places[start] <= centre <= places[stop] and abs(centre - middle) < reach
        if not (inside and _may_number_a_line(word)):
            sides[centre > middle].append(word)
    return lines_of(sides[0]), lines_of(sides[1])


def _may_number_a_line(word: PlacedWord) -> bool:
    return bool(re.fullmatch(r"5|[1-7][05]", word.text))
