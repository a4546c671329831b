"""`msabert verify`."""

from contextlib import nullcontext

from msabert.settings.operating import VerifySettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.upkeep.layout import foreign_files
from msabert.storage.upkeep.locks import building
from msabert.storage.upkeep.verify import check_folder, repair
from msabert.terminal import plain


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
