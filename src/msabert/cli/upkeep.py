"""`msabert remove`, `clean` and `report`."""

import os
from collections.abc import Callable
from contextlib import ExitStack

from rich.filesize import decimal

from msabert.pipeline.actions.status import recount
from msabert.pipeline.actions.upkeep import Plan, carry_out, plan_cleaning, plan_removal
from msabert.settings.base import OnData
from msabert.settings.operating import CleanSettings, RemoveSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.upkeep.locks import building, writing_runs
from msabert.terminal import aligned, one_line


def remove(settings: RemoveSettings) -> None:
    _delete(settings, lambda dataset: plan_removal(dataset, settings))


def clean(settings: CleanSettings) -> None:
    _delete(settings, plan_cleaning)


def report(settings: OnData) -> None:
    from msabert.pipeline.views.report.build import build_report

    print(f"Report: {build_report(Dataset.at(settings.data).require()).page}")


def _delete(settings: CleanSettings, planner: Callable[[Dataset], Plan]) -> None:
    dataset = Dataset.at(
        os.path.abspath(settings.data) if "://" not in settings.data else settings.data
    )
    dataset.require()
    with ExitStack() as locks:
        if settings.yes:
            locks.enter_context(writing_runs(dataset, dataset.runs.names()))
            locks.enter_context(building(dataset))
        plan, sizes = planner(dataset), dataset.root.sizes()
        by_url = {dataset.root.at(path): size for path, size in sizes.items()}
        rows = [
            [decimal(sum(by_url.get(url, 0) for url in each.files)), one_line(each.what)]
            for each in plan.removals
        ]
        if plan.compact:
            size = sum(size for path, size in sizes.items() if path.startswith("index/"))
            rows.append([f"part of {decimal(size)}", "Earlier versions of the search index"])
        print(*aligned(rows) if rows else ["There is nothing to free."], sep="\n", flush=True)
        if plan.due:
            print(f"Due for training, as they learned from it: {one_line(', '.join(plan.due))}.")
        if not settings.yes:
            print(("Nothing is deleted until you add --yes.\n" if rows else ""), end="")
            return
        carry_out(dataset, plan)
        recount(dataset)
        before, after = (decimal(sum(each.values())) for each in (sizes, dataset.root.sizes()))
        print(f"Done. The folder took {before}, and now takes {after}.")
