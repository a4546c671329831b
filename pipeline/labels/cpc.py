"""The section and subclass of a patent's main CPC code."""

from collections.abc import Iterable

import pandas as pd

from msabert.pipeline.labels.joined import Funnel, Joined
from msabert.storage.labels import Join, Task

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


def cpc_labels(patents: pd.DataFrame, from_oecd: pd.DataFrame | None = None) -> Joined:
    """`from_oecd` has the label columns for patents whose documents have no code."""
    subclass = patents["subclass"].astype("string")
    frame = pd.DataFrame({"cpc_section": subclass.str[0], "cpc_subclass": subclass})
    notes = []
    if by_ipc := int(patents["by_ipc"].sum()):
        notes.append(f"{by_ipc:,} patents have no CPC code and take their main IPC code.")
    if from_oecd is not None and len(from_oecd):
        frame = frame.fillna(from_oecd)
        notes.append(
            f"{len(from_oecd):,} patents take their family's commonest code in the OECD tables."
        )
    funnel = Funnel(frame.index)
    funnel.step("classified", {"no CPC or IPC code": frame["cpc_section"].isna()})
    return Joined(frame, TASKS, Join(source="CPC", steps=funnel.steps, notes=notes))
