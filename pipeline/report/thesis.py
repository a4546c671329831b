"""Figures published in the MSABERT thesis (Krant 2023), measured there on other patents."""

from msabert.settings.training import THESIS_MODELS
from msabert.storage.runs.records import RunConfig

MARK = "thesis, other data"
NOTE = (
    "The thesis's figures are accuracies, or for quality the MSE. They come from other patents, "
    "and from the split that also chose "
    "its epoch: they are context, not a comparison."
)

# By task and whether the CPC section is an input; a figure for each of THESIS_MODELS.
_ACCURACY = {
    ("cpc-section", False): [(0.698, 0.014), (0.731, 0.003), (0.692, 0.012), (0.725, 0.010)],
    ("acceptance", False): [(0.604, 0.006), (0.614, 0.012), (0.601, 0.008), (0.606, 0.009)],
    ("acceptance", True): [(0.569, 0.025), (0.571, 0.005), (0.611, 0.010), (0.617, 0.019)],
}
# By the body's task and the new task: accuracy, or for quality the mean squared error.
_TRANSFER = {
    ("acceptance", "acceptance"): [0.630, 0.621, 0.604, 0.662],
    ("acceptance", "cpc-section"): [0.259, 0.525, 0.288, 0.643],
    ("cpc-section", "acceptance"): [0.676, 0.673, 0.622, 0.674],
    ("cpc-section", "cpc-section"): [0.699, 0.738, 0.670, 0.728],
    ("acceptance", "quality"): [0.124, 0.157, 0.111, 0.023],
    ("cpc-section", "quality"): [0.988, 0.890, 0.690, 0.289],
}
SECTION_WEIGHTS = {
    "acceptance": (0.304, 0.268, 0.146, 0.281),
    "cpc-section": (0.323, 0.093, 0.375, 0.208),
}


def published(config: RunConfig) -> tuple[float, float | None] | None:
    """The thesis's mean and deviation for this task and architecture, if it has them."""
    if config.model not in THESIS_MODELS or config.recipe.blend or config.controls:
        return None
    column = THESIS_MODELS.index(config.model)
    if config.source_task:
        single = _TRANSFER.get((config.source_task, config.task))
        return (single[column], None) if single else None
    repeated = _ACCURACY.get((config.task, config.recipe.cpc_input))
    return repeated[column] if repeated else None


def heading(metric: str) -> str:
    return MARK + " (accuracy)" * (metric == "auc")
