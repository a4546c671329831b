"""What to suggest once a data folder is built."""

import shlex
from itertools import zip_longest

from msabert.pipeline.labels import cpc
from msabert.pipeline.labels.sources import SOURCES
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Task, read_labels
from msabert.terminal import one_line

BUILT_IN = [
    *(
        column
        for rank in zip_longest(*(s.columns for s in reversed(SOURCES.values())))
        for column in rank
    ),
    *(task.column for task in cpc.TASKS),
]
"""The columns of the tasks that are not the user's own, the most wanted first."""


def next_step(dataset: Dataset) -> str:
    """Names a task with labelled patents in every split, and one of the user's own if there is any."""
    info = read_labels(dataset).info
    ready = {balance.task for balance in info.report.balance if all(balance.labelled.values())}
    if not (tasks := [task for task in info.tasks if task.name in ready]):
        return (
            "No task has enough labelled patents to train on. Add patents, or add labels: "
            f"msabert build-labels --data {shlex.quote(str(dataset))} --labels FILE"
        )
    task = min(tasks, key=_order)
    command = ["msabert", "train", "--data", str(dataset), "--task", task.name]
    return one_line(f"Next: {shlex.join(command)}")


def _order(task: Task) -> tuple[int, bool, bool]:
    """Among the user's columns, a year is rarely the outcome, and one of two values often is."""
    place = BUILT_IN.index(task.column) if task.column in BUILT_IN else -1
    return place, "year" in task.name.lower() and task.kind != "binary", task.kind != "binary"
