"""The task that adapts an encoder."""

from msabert.settings.lexicon import AdaptSettings
from msabert.storage.base.dataset import Dataset
from msabert.tasks.policy import stage_task


@stage_task("adapt the encoder")
def adapt(dataset: Dataset, settings: AdaptSettings) -> tuple[str, str]:
    """The new encoder's folder, and a summary. A retry resumes from the last checkpoint."""
    from msabert.pipeline.lexicon.adaptation import adaptation

    adapted = adaptation.adapt(dataset, settings)
    return str(adapted.folder), adapted.summary()
