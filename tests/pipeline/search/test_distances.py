import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.pipeline.search import novelty as distances
from msabert.pipeline.search.novelty import earlier_distances


def patents(count, seed):
    """Vectors, publication days, filing days and links; one in five shares a link with others."""
    draw = np.random.default_rng(seed)
    vectors = (
        draw.normal(size=(30, 8))[draw.integers(30, size=count)] + draw.normal(size=(count, 8)) / 3
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    published = draw.integers(100, 160, count)
    families = draw.integers(1, 9, count) * (draw.random(count) < 0.2)
    links = np.column_stack([np.arange(count) + 1, families])
    return vectors.astype(np.float16), published, published - draw.integers(-1, 9, count), links


def test_a_distance_is_from_the_ten_nearest_earlier_patents_of_other_families():
    vectors, published, filed, links = patents(120, 0)
    found, pools = earlier_distances(vectors, published, filed, links)
    for n in range(120):
        earlier = [m for m in range(120) if published[m] < filed[n]]
        others = [m for m in earlier if m != n and not 0 < links[m, 1] == links[n, 1]]
        best = sorted(vectors[others].astype(float) @ vectors[n].astype(float))[-10:]
        expected = 1 - sum(best) / 10 if len(best) == 10 else np.nan
        assert (found[n], pools[n]) == (pytest.approx(expected, abs=1e-6, nan_ok=True), len(earlier))


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(110, 158), st.sampled_from([10_000, 40]))
def test_later_patents_change_no_distance(seed, day, exact_pool):
    everything = patents(250, seed)
    known = everything[1] <= day
    before = earlier_distances(*(column[known] for column in everything), exact_pool)
    after = earlier_distances(*everything, exact_pool)
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(old, new[known])


def test_clusters_give_nearly_the_exact_distance_from_far_fewer_comparisons(monkeypatch):
    data, compared = patents(4000, 1), []
    exact = earlier_distances(*data)[0]
    compare = distances._Nearest.compare

    def counting(self, asking, places):
        compared.append(len(asking) * len(places))
        compare(self, asking, places)

    monkeypatch.setattr(distances._Nearest, "compare", counting)
    monkeypatch.setattr(distances, "PROBES", 5)
    found = earlier_distances(*data, 250)[0]
    assert np.nanmean(np.abs(found - exact)) < 0.002
    assert np.array_equal(np.isnan(found), np.isnan(exact))
    assert sum(compared) < 4000**2 / 6
