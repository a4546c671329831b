"""Where the field ends, and the chance that a patent with some score belongs to it.

The chance rises with the score along a logistic curve. Each curve of a grid is weighed by how well
it explains the scores of the given patents, of which there are two kinds:

- A *typical seed* is drawn at random from the field. So the seeds are as dense among the folder's
  patents as the chance is high, whatever share of the folder the field has.
- A *mark* is chosen for its score, near an earlier cut. It then is a seed or an exclusion by chance.

Nobody says which seeds are marks, but the exclusions show where marks were made, and how many.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp, softmax

STEP = 0.05
_MIDDLES, _WIDTHS, _CEILINGS = (
    values.reshape(-1, 1)
    for values in np.meshgrid(np.arange(-0.5, 2, 0.1), [0.07, 0.12, 0.2, 0.3], np.linspace(0.25, 1, 6))
)
"""Of the curves. Under a ceiling below 1, even some of the best patents do not belong."""
HIGH_CEILING = 0.8
"""The cut goes by the curves that rise higher than this."""
FIELD_SHARES, SHORTFALLS = (0.1, 0.25), (0.5, 0.1)
"""How far below 1 the ceiling may lie, by the field's share of the folder. Marks near the cut hardly
show it, and the smaller a field is, the more outsiders there are to look like its best patents."""
LOG_ODDS, HIGHEST_MIDDLE, ITS_SPREAD = 6, 1.1, 0.35
"""Where the middle is expected. Between two normal distributions it lies halfway, plus their
variance times the log of the odds against the field. So seeds that agree well are cut far below."""
STRAYS = 0.02
"""The share of seeds that are like no other."""
_PLACES, SPREAD, _SHARES = np.arange(-0.5, 1.6, 0.1), 0.15, (0.1, 0.3, 0.5, 0.7, 0.85)
"""Of the marks: the scores around which they may lie, how far, and their share of the given."""
EVEN = 0.45
"""The chance at the cut. F1 is best where the chance is half of the F1."""
DOUBT = np.log(20)
DRAWS = 2000


@dataclass(frozen=True)
class Boundary:
    fit: np.ndarray
    """The log of each curve's weight, if all ceilings were equally likely."""
    levels: np.ndarray
    folder: np.ndarray
    """The share of the folder's patents at each level of the score."""
    coherent: bool
    """False if patents drawn at random from the folder would explain the seeds far better."""

    @classmethod
    def of(
        cls, scores: np.ndarray, counts: np.ndarray, seeds: np.ndarray, excluded: np.ndarray
    ) -> "Boundary":
        """Each row stands for `counts` of the folder's patents. `seeds` and `excluded` are rows."""
        steps, bins = np.unique(np.round(scores.clip(-1, 3) / STEP), return_inverse=True)
        levels, folder = steps * STEP, np.bincount(bins, counts) / counts.sum()
        (inside, ins), (outside, outs) = (
            np.unique(bins[rows], return_counts=True) for rows in (seeds, excluded)
        )
        chances = _curves(levels)
        typical = chances * folder / (chances @ folder)[:, None]
        typical = ((1 - STRAYS) * typical + STRAYS * folder)[:, inside]
        middle = min(0.5 + LOG_ODDS * scores[seeds].var(), HIGHEST_MIDDLE)
        prior = -0.5 * ((_MIDDLES[:, 0] / middle - 1) / ITS_SPREAD) ** 2
        prior -= logsumexp(prior)
        if not len(excluded):
            fit = prior + np.log(typical) @ ins
            coherent = np.log(folder[inside]) @ ins - logsumexp(fit) < DOUBT
            return cls(fit, levels, folder, bool(coherent))
        marks = np.exp(-0.5 * ((levels - _PLACES[:, None]) / SPREAD) ** 2) + 1e-3
        marks /= marks.sum(1, keepdims=True)
        fits = [  # (curves, places)
            np.log((1 - share) * typical[:, None] + share * marks[:, inside] * chances[:, None, inside])
            @ ins
            + np.log(share * marks[:, outside]) @ outs
            for share in _SHARES
        ]
        fit = logsumexp(fits, axis=(0, 2)) + np.log(1 + 1e-9 - chances[:, outside]) @ outs
        return cls(prior + fit, levels, folder, True)

    @cached_property
    def cut(self) -> float:
        levels = np.linspace(-0.5, 2.5, 301)
        return round(float(levels[np.abs(self.chances(levels) - EVEN).argmin()]), 2)

    def chances(self, scores: np.ndarray) -> np.ndarray:
        high = _CEILINGS[:, 0] > HIGH_CEILING
        return softmax(self.fit[high]) @ _curves(scores, high)

    def belonging(self, scores: np.ndarray) -> tuple[int, int, int]:
        """How many of these patents belong: at least, probably, and at most."""
        steps, counts = np.unique(np.round(scores / STEP), return_counts=True)
        shortfall = np.interp(self.folder[self.levels >= self.cut].sum(), FIELD_SHARES, SHORTFALLS)
        weights = softmax(self.fit - 0.5 * ((1 - _CEILINGS[:, 0]) / shortfall) ** 2)
        random = np.random.default_rng(0)
        chances = _curves(steps * STEP)[random.choice(len(weights), DRAWS, p=weights)]
        drawn = random.binomial(counts, chances).sum(1)
        least, most = np.quantile(drawn, [0.025, 0.975])
        return round(least), round(drawn.mean()), round(most)


def _curves(scores: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
    return _CEILINGS[chosen] * expit((scores - _MIDDLES[chosen]) / _WIDTHS[chosen])
