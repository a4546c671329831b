"""`msabert export`."""

from msabert.notices import say
from msabert.pipeline.scoring.export import export_tables
from msabert.settings.scoring import ExportSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.scores import table_format, write_scores
from msabert.storage.upkeep.outputs import locate, refuse_input


def export(settings: ExportSettings) -> None:
    folder, name = locate(settings.out)
    table_format(name)
    refuse_input(dataset := Dataset.at(settings.data).require(), settings.out)
    write_scores(folder, name, export_tables(dataset, settings.what, settings.run))
    say(f"Wrote {settings.out}" + " (synthetic data)" * dataset.info().synthetic)
