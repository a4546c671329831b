"""The join report as plain text, and what to suggest once a data folder is built."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msabert.notices import Remedy
from msabert.pipeline.labels import cpc
from msabert.pipeline.labels.sources import SOURCES
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Balance, Join, JoinReport, Task, read_label_info
from msabert.terminal import one_line
from msabert.wording import command_line

BUILT_IN = [
    *(
        column
        for rank in zip_longest(*(s.columns for s in reversed(SOURCES.values())))
        for column in rank
    ),
    *(task.column for task in cpc.TASKS),
]
"""The columns of the tasks that are not the user's own, the most wanted first."""

BAR, WIDTH = 16, 100


def report_text(report: JoinReport, tasks: Sequence[Task] = ()) -> str:
    lines = ["Join report" + (" (synthetic data)" if any(task.synthetic for task in tasks) else "")]
    for join in report.joins:
        lines += _join_lines(join)
    if report.grant_rates:
        lines += _plot_lines(report)
    if report.balance:
        named = {task.name: task for task in tasks}
        lines += ["", "Tasks, with labelled patents in train/validation/test and class balance"]
        for balance in report.balance:
            lines += _task_lines(balance, named[balance.task])
    return "\n".join(map(one_line, lines))


def _join_lines(join: Join) -> Iterator[str]:
    yield from ("", join.source)
    for step in join.steps:
        yield f"  {step.kept:>9,} {step.name}" + (f" (left: {step.reasons})" if step.left else "")
    yield from (f"  {note}" for note in join.notes)


def _plot_lines(report: JoinReport) -> Iterator[str]:
    yield from ("", "Grant rate by office and filing year, over all triadic families")
    yield "  year  families " + "".join(f"{o:<{BAR + 6}}" for o in ("USPTO", "EPO", "JPO")).rstrip()
    for rate in report.grant_rates:
        shares = (rate.uspto, rate.epo, rate.jpo)
        bars = " ".join(f"{'#' * round(share * BAR):.<{BAR}} {share:>4.0%}" for share in shares)
        late = report.last_year is not None and rate.year > report.last_year
        yield f"  {rate.year} {rate.families:>9,} {bars}" + (" left out" if late else "")


def _task_lines(balance: Balance, task: Task) -> Iterator[str]:
    sizes = "/".join(f"{count:,}" for count in balance.labelled.values())
    spread = balance.shares or f"mean {balance.mean:.3g}, deviation {balance.deviation:.3g}"
    yield f"  {task.name} ({task.kind}{' in logs' if task.log else ''}) {sizes}; {spread}"
    yield from (f"      {line}" for line in textwrap.wrap(task.meaning, WIDTH - 6))


def next_step(dataset: Dataset) -> str:
    """Names a task with labelled patents in every split, and one of the user's own if there is any."""
    info = read_label_info(dataset)
    ready = {balance.task for balance in info.report.balance if all(balance.labelled.values())}
    if not (tasks := [task for task in info.tasks if task.name in ready]):
        remedy = Remedy(
            "Add patents, or labels with {command}.",
            command="build-labels",
            data=dataset,
            labels="FILE",
        )
        return f"No task has enough labelled patents to train on. {remedy}"
    task = min(tasks, key=_order)
    return one_line(f"Next: {command_line('train', {'data': dataset, 'task': task.name})}")


def _order(task: Task) -> tuple[int, bool, bool]:
    """Among the user's columns, a year is rarely the outcome, and one of two values often is."""
    place = BUILT_IN.index(task.column) if task.column in BUILT_IN else -1
    return place, "year" in task.name.lower() and task.kind != "binary", task.kind != "binary"
