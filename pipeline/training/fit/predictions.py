"""A fitted model's predictions for stored patents, made a block at a time."""

import numpy as np
import pandas as pd

from msabert.pipeline.training.data.corpus import Corpus, in_place
from msabert.pipeline.training.members.blend import Blend
from msabert.pipeline.training.members.outputs import columns, outputs
from msabert.storage.runs.records import Calibration, Figures, Target


def predict(
    corpus: Corpus, blend: Blend, frame: pd.DataFrame, target: Target, calibration: Calibration
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The table of predictions for the patents of `frame`, and each member's outputs."""
    places, scores, blocks = corpus.blocks(patents := frame.index.to_numpy()), [], []
    for some in places:
        raw_outputs = blend.read(corpus.inputs(patents[some]))
        scores.append(columns(outputs(blend, raw_outputs, target, calibration), target).set_axis(some))
        blocks.append(raw_outputs.members)
    known = frame.filter(["id", "split", "group", "fold", "label"]).reset_index(drop=True)
    members = {name: in_place(places, [block[name] for block in blocks]) for name in blocks[0]}
    return pd.concat([known, pd.concat(scores).sort_index()], axis=1), members


def with_coverage(figures: Figures, table: pd.DataFrame) -> Figures:
    if "lower" not in table:
        return figures
    # A label at the very end of the range comes back from its logarithm a little off.
    slack = 1e-9 * table["label"].abs()
    inside = table["label"].between(table["lower"] - slack, table["upper"] + slack)
    return figures | {"interval_coverage": float(inside.mean())}
