"""`msabert status` and `verify`."""

from contextlib import nullcontext

from msabert.notices import warn
from msabert.pipeline.actions.status import folder_status
from msabert.pipeline.views.status import status_lines
from msabert.settings.operating import StatusSettings, VerifySettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.upkeep.layout import foreign_files
from msabert.storage.upkeep.locks import building
from msabert.storage.upkeep.status import check_folder, repair
from msabert.terminal import plain


def status(settings: StatusSettings) -> None:
    found = folder_status(dataset := Dataset.at(settings.data))
    if found.settings.get("labels"):
        from msabert.pipeline.labels.user.remembered import changed_tables

        for path in changed_tables(dataset, unknown=False):
            warn(f"{path} has changed. The next stage that uses labels joins it again.")
    print(
        found.model_dump_json(indent=2) if settings.as_json else plain("\n".join(status_lines(found)))
    )


def verify(settings: VerifySettings) -> int:
    dataset = Dataset.at(settings.data).require()
    with building(dataset) if settings.repair else nullcontext():
        found = check_folder(dataset)
        removed = repair(dataset, found.damage) if settings.repair else []
    lines = [f"Not msabert's, and left as it is: {dataset.root.at(p)}" for p in foreign_files(dataset)]
    lines += [f"Not checked: {error}" for error in found.newer]
    for item in found.damage:
        outcome = f"; dropped ({item.remedy})" if settings.repair else ""
        lines.append(f"Missing or damaged: {item.path}{outcome}")
    lines += [f"Removed {path}" for path in removed]
    lines.append(f"Checked {found.checked:,} shards and files: {len(found.damage) or 'none'} damaged.")
    if failed := bool(found.damage) and not settings.repair:
        lines.append(f"Run `msabert verify --data {dataset} --repair`, then build again.")
    print(plain("\n".join(lines)))
    return int(failed)
