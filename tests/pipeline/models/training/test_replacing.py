import pytest

from msabert.storage.runs.runs import list_runs

CRIPPLED = {"learning_rate": 1e-9, "kernel": False, "blend": False, "epochs": 1, "keep_better": True}


@pytest.mark.parametrize("task", ["cpc-section", "value / year"])
def test_a_clearly_worse_run_is_kept_aside_and_not_trained_twice(trained, dataset, caplog, task):
    good = trained(task)
    assert trained(task, **CRIPPLED).config == good.config == list_runs(dataset)[0].config
    assert caplog.text.count("run stays in use") == 1
    assert (dataset.root / "earlier-runs").names()[0].startswith("run-rejected-")
    assert trained(task, **CRIPPLED).config == good.config
    assert caplog.text.count("run stays in use") == 1


def test_a_run_that_is_no_worse_takes_over(trained):
    trained(**CRIPPLED)
    assert trained(keep_better=True).config.recipe.kernel


def test_a_run_that_has_seen_every_patent_cannot_be_compared(trained, caplog):
    trained(refit=True, epochs=1)
    assert not trained(**CRIPPLED).config.refit
    assert "cannot be compared" in caplog.text
