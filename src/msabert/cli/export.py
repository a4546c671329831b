"""`msabert export`."""

from msabert.notices import say
from msabert.pipeline.scoring.export import export_tables
from msabert.settings.scoring import ExportSettings
from msabert.storage.dataset import Dataset
from msabert.storage.outputs import locate, refuse_input
from msabert.storage.scores import table_format, write_scores


def export(settings: ExportSettings) -> None:
    folder, name = locate(settings.out)
    table_format(name)
    refuse_input(dataset := Dataset.at(settings.data).require(), settings.out)
    write_scores(folder, name, export_tables(dataset, settings.what, settings.run))
    say(f"Wrote {settings.out}" + " (synthetic data)" * dataset.info().synthetic)
