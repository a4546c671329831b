"""The table of `export --what measures`."""

import numpy as np
import pandas as pd

from msabert.notices import say, warn
from msabert.pipeline.measures.importance import SAMPLE, exact_sample, sampled_share, similarity_frame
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
CHECKED = 1000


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
        if count := (~has_words & (past | future)).sum():
            warn(f"{count:,} patents have no word in their title, abstract or claims, and no measures.")
        found = similarity_frame(timeline, shares, has_words)
        frame[found.columns] = found.to_numpy()
        if min(shares.values()) < 1:
            _check_estimates(timeline, found)
        if count := ((found["backward_similarity"] == 0) & future).sum():
            say(f"{count:,} patents resemble no earlier one, so their importance is undefined.")
        for kind in ("word", "phrase"):
            new, reuse = first_uses(timeline, phrases=kind == "phrase")
            frame[f"new_{kind}s"] = np.where(past & has_words, new, np.nan)
            frame[f"new_{kind}_reuse"] = np.where(past & future & has_words, reuse, np.nan)
    whole = {name: "Int64" for name in MEASURES if name.startswith("new_")}
    return frame.astype(whole).set_axis(catalogue.ids_at(catalogue.positions()))


def _check_estimates(timeline: Timeline, found: pd.DataFrame) -> None:
    """How well they rank depends on how much the folder's patents differ, so each folder is tested."""
    exact = exact_sample(timeline, found.notna().any(axis=1).to_numpy(), CHECKED)
    agreement = found.corrwith(exact, method="spearman").dropna()
    listed = ", ".join(f"{name} {value:.2f}" for name, value in agreement.items())
    warn(
        f"The similarities and the importance are estimates, from {SAMPLE:,} patents a year. On "
        f"{len(exact):,} patents, their rank correlations with the exact values are: {listed}."
    )
