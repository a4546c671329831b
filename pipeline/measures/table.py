"""The table of `export --what measures`."""

import numpy as np
import pandas as pd

from msabert.notices import say, warn
from msabert.pipeline.measures.importance import SAMPLE, sampled_share, similarities
from msabert.pipeline.measures.new_words import first_uses
from msabert.pipeline.measures.timeline import WINDOW, Timeline
from msabert.storage.patents.catalogue import Catalogue

MEASURES = {
    "backward_similarity": f"Summed cosine with the folder's patents of the {WINDOW} years before",
    "forward_similarity": f"The same with the {WINDOW} years after; not a control",
    "importance": "Forward over backward similarity in the folder; not a control",
    "new_words": "Words that no earlier patent in the folder has",
    "new_word_reuse": "Later patents in the folder that use each new word, summed; not a control",
    "new_phrases": "Pairs of words that no earlier patent in the folder has",
    "new_phrase_reuse": "Later patents in the folder that use each new phrase, summed; not a control",
}
FORWARD = ("forward_similarity", "importance", "new_word_reuse", "new_phrase_reuse")
"""They are drawn from later patents."""


def measures_frame(catalogue: Catalogue) -> pd.DataFrame:
    """By id. Says what they are relative to, and counts the nulls."""
    timeline = Timeline.of(catalogue)
    frame = pd.DataFrame(np.nan, catalogue.positions(), list(MEASURES))
    past, future = (np.isin(timeline.years, y) for y in (timeline.with_past, timeline.with_future))
    say(f"The measures compare a patent only with the {len(catalogue):,} in this folder. {timeline}")
    for known, side in ((past, "before"), (future, "after")):
        if count := (~known & (timeline.years > 0)).sum():
            say(
                f"For {count:,} patents it does not cover the {WINDOW} years {side} theirs, "
                "so the measures that need those are empty."
            )
    if (past | future).any():
        shares, has_words = sampled_share(timeline), timeline.terms.lengths() > 0
        if min(shares.values()) < 1:
            warn(f"The similarities and the importance are estimates, from {SAMPLE:,} patents a year.")
        if count := (~has_words & (past | future)).sum():
            warn(f"{count:,} patents have no word in their title, abstract or claims, and no measures.")
        backward, forward = similarities(timeline, shares, has_words)
        frame["backward_similarity"], frame["forward_similarity"] = backward, forward
        frame["importance"] = forward / np.where(backward > 0, backward, np.nan)
        if count := ((backward == 0) & future).sum():
            say(f"{count:,} patents resemble no earlier one, so their importance is undefined.")
        for kind in ("word", "phrase"):
            new, reuse = first_uses(timeline, phrases=kind == "phrase")
            frame[f"new_{kind}s"] = np.where(past & has_words, new, np.nan)
            frame[f"new_{kind}_reuse"] = np.where(past & future & has_words, reuse, np.nan)
    whole = {name: "Int64" for name in MEASURES if name.startswith("new_")}
    return frame.astype(whole).set_axis(catalogue.ids_at(catalogue.positions()))
