"""The section and subclass of a patent's main CPC code."""

from collections.abc import Iterable, Sequence

import pandas as pd

from msabert.pipeline.labels.label_source import Funnel, Joined
from msabert.storage.labels.labels import Join, Task

SECTIONS = tuple("ABCDEFGH")
"""Y only tags patents that are classified elsewhere."""

TASKS = [
    Task(
        name="cpc-section",
        column="cpc_section",
        kind="multiclass",
        meaning="The section, A to H, of the patent's main CPC code.",
    ),
    Task(
        name="cpc-subclass",
        column="cpc_subclass",
        kind="multiclass",
        meaning="The subclass, such as H01M, of the patent's main CPC code.",
    ),
]


def main_subclass(codes: Iterable[str]) -> str | None:
    return next((code[:4] for code in codes if code.startswith(SECTIONS) and len(code) >= 4), None)


def cpc_labels(patents: pd.DataFrame, from_oecd: pd.Series, notes: Sequence[str] = ()) -> Joined:
    """A document's own CPC code comes first, then its IPC code, then the subclass in `from_oecd`."""
    subclass = patents["subclass"].astype("string")
    subclass = subclass.fillna(from_oecd) if len(from_oecd) else subclass
    frame = pd.DataFrame({"cpc_section": subclass.str.slice(0, 1), "cpc_subclass": subclass})
    notes = list(notes)
    if by_ipc := int(patents["by_ipc"].sum()):
        notes.append(f"{by_ipc:,} patents have no CPC code and take their main IPC code.")
    if len(from_oecd):
        notes.append(f"{len(from_oecd):,} patents have no code and take their OECD family's commonest.")
    funnel = Funnel(frame.index)
    funnel.step("classified", {"no CPC or IPC code": subclass.isna()})
    return Joined(frame, TASKS, Join(source="CPC", steps=funnel.steps, notes=notes))
