"""The cut and the estimate, on synthetic scores whose true chances are known."""

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from msabert.pipeline.search.landscape.boundary import Boundary

SIZE = 6000


def synthetic(share, seed):
    """Normal scores, on the scale of a landscape. The first 15 members are the seeds."""
    belongs = np.arange(SIZE) < share * SIZE
    outside = -share / (1 - share)
    return np.where(belongs, 1, outside) + np.random.default_rng(seed).normal(
        0, 0.25 + share, SIZE
    ), belongs


def lost(scores, belongs, cut):
    """How far the F1 at this cut is below the best."""
    precision, recall, _ = precision_recall_curve(belongs, scores)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    return best - 2 * (belongs & (scores >= cut)).sum() / (belongs.sum() + (scores >= cut).sum())


def marking(scores, belongs):
    """The boundary from 15 seeds, and after each of four rounds of marks near the cut."""
    given = belongs & (belongs.cumsum() <= 15)
    for _ in range(5):
        marks = (np.flatnonzero(given & side) for side in (belongs, ~belongs))
        yield (boundary := Boundary.of(scores, np.ones(SIZE), *marks))
        given[np.argsort(np.where(given, np.inf, abs(scores - boundary.cut)))[:10]] = True


@pytest.mark.parametrize("share", [1 / 3, 1 / 10, 1 / 100])
def test_the_cut_is_near_the_best_whatever_the_share_and_marks_do_not_drag_it(share):
    losses = []
    for seed in range(5):
        scores, belongs = synthetic(share, seed)
        losses.append([lost(scores, belongs, boundary.cut) for boundary in marking(scores, belongs)])
    first, *_, last = np.mean(losses, 0)
    assert first < 0.08 and last < 0.03


@pytest.mark.parametrize(
    ("share", "outsiders"), [(1 / 3, 0), (1 / 10, 0), (1 / 100, 0), (1 / 10, 0.5), (1 / 50, 0.5)]
)
def test_the_range_holds_how_many_belong_also_if_outsiders_score_like_members(share, outsiders):
    held, errors = [], []
    for seed in range(5):
        scores, belongs = synthetic(share, seed)
        belongs &= np.random.default_rng(seed + 10).random(SIZE) >= outsiders
        *_, boundary = marking(scores, belongs)
        listed = scores >= boundary.cut
        (least, likely, most), true = boundary.belonging(scores[listed]), belongs[listed].sum()
        held.append(least <= true <= most)
        errors.append((likely - true) / listed.sum())
    assert sum(held) >= 4
    # No mark shows outsiders among the best, so with them only the range can be right.
    assert outsiders or abs(np.mean(errors)) < 0.15


def test_a_sample_that_stands_for_the_rest_gives_the_cut_of_the_whole_folder():
    scores, _ = synthetic(1 / 100, 0)
    seeds, none = np.arange(15), np.arange(0)
    near = (scores > 0.4) | (np.arange(SIZE) < 15)
    kept = near | (np.arange(SIZE) % 10 == 0)
    sampled = Boundary.of(scores[kept], np.where(near, 1.0, 10.0)[kept], seeds, none)
    assert sampled.cut == pytest.approx(Boundary.of(scores, np.ones(SIZE), seeds, none).cut, abs=0.02)
