"""`msabert export`."""

from pathlib import Path

from msabert.notices import MsabertError, say
from msabert.pipeline.actions.export import export_tables
from msabert.settings.scoring import ExportSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.runs.runs import find_run
from msabert.storage.upkeep.outputs import check_outputs, refuse_input, write_out


def export(settings: ExportSettings) -> None:
    if settings.what == "model":
        from msabert.pipeline.actions.sharing import share_run

        if not settings.run or "://" in settings.out:
            raise MsabertError("--what model needs --run RUN_DIR, and a local folder as --out.")
        share_run(find_run(Dataset.at(settings.data), settings.run).folder.url, Path(settings.out))
        say(f"Wrote {settings.out}. Its README.md says what the model still reveals: read it first.")
        return
    check_outputs(settings.out, None, ())
    refuse_input(dataset := Dataset.at(settings.data).require(), settings.out)
    write_out(settings.out, export_tables(dataset, settings.what, settings.run, settings.owner))
    if dataset.info().synthetic:
        say("It is synthetic data.")
