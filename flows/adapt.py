"""The flow that adapts an encoder to a data set."""

from msabert.flows.runtime.cluster import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import say
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.dataset import Dataset
from msabert.storage.labels import read_labels
from msabert.tasks.adapt import adapt


@stage("adapt-encoder")
def adapt_encoder(dataset: Dataset, settings: AdaptSettings) -> str:
    """Teach an encoder the data set's words, and return the folder that `--encoder` takes."""
    read_labels(dataset.require())  # Without a split, fail before a cluster is started.
    call = {"dataset": dataset, "settings": settings}
    [(folder, summary)] = fan_out(
        adapt, [call], settings, title="Adapting", total=100, unit="%", gpu=True
    )
    say(summary)
    return str(folder)
