"""Refresh a data folder's report."""

from msabert.storage.base.dataset import Dataset
from msabert.tasks.artifacts import publish
from msabert.tasks.policy import stage_task


@stage_task("write the report")
def write_report(dataset: Dataset) -> str:
    """Write `report/`, publish its summary, and return the page's path."""
    from msabert.pipeline.report.build import build_report

    report = build_report(dataset)
    publish(dataset, "report", report.markdown)
    return report.page
