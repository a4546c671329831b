import pytest

from msabert.pipeline.models.metrics.figures import Summary, summarise, t_test


@pytest.mark.parametrize(
    ("first", "second", "t", "p"),
    [
        ((0.731, 0.003), (0.698, 0.014), 5.1537, 0.0009),
        ((0.731, 0.003), (0.725, 0.010), 1.2851, 0.2347),
    ],
)
def test_the_t_tests_of_the_thesis_are_reproduced(first, second, t, p):
    result = t_test(Summary(*first, 5), Summary(*second, 5))
    assert (round(result[0], 4), result[1], round(result[2], 4)) == (t, 8, p)


def test_one_seed_or_no_variance_gives_no_test():
    assert t_test(summarise([0.7]), summarise([0.6, 0.5])) is None
    assert t_test(summarise([1, 1]), summarise([1, 1])) is None
