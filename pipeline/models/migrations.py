"""What the runs of earlier releases lack, where it takes a model or a statistic to supply it."""

import numpy as np

from msabert.patent.record import SECTIONS
from msabert.pipeline.models.metrics.figures import measured_predictions
from msabert.pipeline.models.metrics.verdicts import leads_over
from msabert.settings.training import TRAITS
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.records import Lead
from msabert.storage.runs.runs import Run, dataset_of

_LATER_WEIGHTS = {
    "body.centre": {"body.fade": np.zeros(1, np.float32)},
    "landmarks.points": {
        "landmarks.gamma": np.ones(1, np.float32),
        "landmarks.section_weights": np.array([1, 1, 1, 1.6], np.float32),
        "landmarks.fade": np.zeros(1, np.float32),
    },
    "vocabulary.buckets": {
        "vocabulary.characters": np.array([10_000]),
        "vocabulary.pairs": np.array([False]),
    },
}
"""By an array that shows a member: those that came later, with the values that then held."""


def weights_of(run: Run) -> dict[str, np.ndarray]:
    stored = run.weights()
    later = (arrays for name, arrays in _LATER_WEIGHTS.items() if name in stored)
    return {name: array for arrays in later for name, array in arrays.items()} | stored


def leads_of(run: Run) -> dict[str, Lead]:
    """Version 1 stores none, so they come from its predictions."""
    if run.metrics.leads or run.config.shared:
        return run.metrics.leads
    return leads_over(list(run.metrics.baselines), [measured_predictions(run)], run.config.target)


def section_shares_of(run: Run) -> dict[str, float]:
    """Version 1 stores none, but a section that it never saw has neither a weight nor a centre."""
    from msabert.pipeline.models.parts.sections import section_shares

    if run.metrics.sections:
        return run.metrics.sections
    if weights := run.metrics.section_weights:
        centre = run.weights()["body.centre"]
        if centre.any() and not TRAITS[run.config.model].reads_cls:
            return {name: float(row.any()) for name, row in zip(SECTIONS, centre, strict=True)}
        return {name: float(weight > 0) for name, weight in weights.items()}
    if dataset := dataset_of(run):
        catalogue, patents = read_catalogue(dataset), run.table("patents", ["id", "split"])
        train = catalogue.find(patents["id"][patents["split"] == "train"])
        if (train >= 0).all():
            return section_shares(catalogue, train)
    return dict.fromkeys(SECTIONS, 1.0)
