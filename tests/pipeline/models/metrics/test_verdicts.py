import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from msabert.pipeline.models.metrics.verdicts import leads_over, verdict
from msabert.pipeline.models.standing import Standing
from msabert.storage.labels.labels import Task
from msabert.storage.runs import records
from msabert.storage.runs.records import Lead, Result, Target

BINARY = Target(task=Task(name="t", column="t", kind="binary", meaning=""), classes=[0, 1])
VALUE = Target(task=Task(name="t", column="t", kind="regression", meaning=""))


def auc_lead(label, ours, theirs):
    frame = pd.DataFrame({"label": label, "probability": ours, "baseline_probability_b": theirs})
    return leads_over(["b"], [frame], BINARY).get("b")


def test_the_interval_of_an_auc_lead_is_delongs():
    random = np.random.default_rng(0)
    label = random.random(600) < 0.3
    ours, theirs = label + random.normal(size=600), (label + 2 * random.normal(size=600)).round()

    def ordered(scores):
        return (np.sign(scores[label][:, None] - scores[~label]) + 1) / 2

    pairs = ordered(ours) - ordered(theirs)
    error = np.sqrt(sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1)))
    lead = auc_lead(label.astype(int), ours, theirs)
    assert lead.lead == pytest.approx(roc_auc_score(label, ours) - roc_auc_score(label, theirs))
    assert lead.high - lead.lead == pytest.approx(1.96 * error, rel=0.01)


def test_two_equally_good_models_are_told_apart_one_time_in_twenty():
    random, apart = np.random.default_rng(0), 0
    for _ in range(400):
        label = (random.random(300) < 0.1).astype(int)
        shared = label + random.normal(size=300)
        lead = auc_lead(label, *(shared + 0.5 * random.normal(size=(2, 300))))
        apart += not lead.low <= 0 <= lead.high
    assert 8 <= apart <= 32


def test_the_interval_of_an_mse_lead_is_a_paired_t_interval():
    label, ours, theirs = np.random.default_rng(0).normal(size=(3, 50))
    frame = pd.DataFrame({"label": label, "prediction": ours, "baseline_b": theirs})
    lead = leads_over(["b"], [frame], VALUE)["b"]
    expected = stats.ttest_rel((theirs - label) ** 2, (ours - label) ** 2).confidence_interval()
    assert (lead.low, lead.high) == pytest.approx(tuple(expected))


def test_a_test_split_of_one_class_is_said():
    assert "one class" in verdict(auc_lead([1, 1, 1], [0.2, 0.5, 0.7], [0.5] * 3), "b")


@pytest.mark.parametrize(
    ("lead", "said"),
    [
        (Lead(lead=7e-5, low=-0.01, high=0.01), "within sampling error"),
        (Lead(lead=0.2, low=0.1, high=0.3), "beats majority"),
    ],
)
def test_two_classes_are_judged_on_the_auc_and_its_interval(lead, said):
    baselines = {"majority": Result(test={"accuracy": 0.907, "auc": 0.5})}
    figures = {"accuracy": 0.907, "auc": 0.5 + lead.lead}
    standing = Standing(
        records.Tested(test=figures, baselines=baselines, leads={"majority": lead}), BINARY
    )
    assert said in standing.verdict
    assert standing.beats == said.startswith("beats")
