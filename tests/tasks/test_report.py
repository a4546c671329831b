from prefect import flow

from msabert.tasks.training import write_report
from tests.folders import artifacts
from tests.scored_runs import dataset, trained


def test_the_task_writes_the_page_and_publishes_its_summary(msabert):
    trained()
    page = flow(lambda: write_report(dataset()), name="report")()
    assert page == dataset().report.at("index.html") and dataset().report.exists("index.html")
    assert "| winner (synthetic) |" in artifacts(dataset())["report"]
