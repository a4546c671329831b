"""New words and phrases and their reuse, after Arts, Hou and Gomez (2021)."""

import numpy as np

from msabert.pipeline.measures.timeline import Timeline

USES_AT_ONCE = 2**23


def first_uses(timeline: Timeline, phrases: bool) -> tuple[np.ndarray, np.ndarray]:
    """By position: the terms that nobody used before its day, and the later patents that use each."""
    terms, days = timeline.terms, timeline.days.astype(np.int64)
    new, reuse = np.zeros((2, len(days)))
    parts = 1 + sum(len(texts.values) for _, texts in terms.blocks) // USES_AT_ONCE
    for part in range(parts):
        patents, used = map(np.concatenate, zip(*terms.uses(phrases, part, parts), strict=True))
        if not len(used):
            continue
        order = np.argsort(used, kind="stable")  # A patent's repeats of a term are now neighbours.
        patents, opens = patents[order], np.diff(used[order], prepend=-1) != 0
        once = opens | (np.diff(patents, prepend=-1) != 0)
        patents, opens = patents[once], opens[once]
        term, day = opens.cumsum() - 1, days[patents]
        first = day == np.minimum.reduceat(day, np.flatnonzero(opens))[term]
        later = np.bincount(term, ~first)
        new += np.bincount(patents[first], minlength=len(days))
        reuse += np.bincount(patents[first], later[term[first]], len(days))
    return new, reuse
