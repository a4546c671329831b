"""`msabert verify`."""

from contextlib import nullcontext

from msabert.settings.operating import VerifySettings
from msabert.storage.dataset import Dataset
from msabert.storage.locks import building
from msabert.storage.verify import find_damage, repair


def verify(settings: VerifySettings) -> int:
    dataset = Dataset.at(settings.data).require()
    with building(dataset) if settings.repair else nullcontext():
        checked, damage = find_damage(dataset)
        if settings.repair:
            repair(dataset, damage)
    for item in damage:
        outcome = f"; dropped ({item.unit.remedy})" if settings.repair else ""
        print(f"Missing or damaged: {item.path}{outcome}")
    print(f"Checked {checked:,} shards and files: {len(damage) or 'none'} damaged.")
    if damage and not settings.repair:
        print(f"Run `msabert verify --data {dataset} --repair`, then build again.")
        return 1
    return 0
