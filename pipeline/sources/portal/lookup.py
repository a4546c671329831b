"""Patents by number for a caller with no data folder. They are kept in the user's cache."""

from collections.abc import Iterator, Sequence

from filelock import FileLock

from msabert.notices import say
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.portal.client import Portal
from msabert.pipeline.sources.portal.collect import collect
from msabert.pipeline.sources.portal.plan import Planner
from msabert.storage.base.dataset import Dataset
from msabert.storage.downloads.quota import portal_cache
from msabert.storage.patents.catalogue import read_catalogue

BATCH = 250


def fetch_documents(ids: Sequence[str], text: str = "granted") -> Iterator[Patent | Skipped]:
    """A result for each id, in the order given: the patent, or why there is none."""
    portal = Portal()
    folder = portal_cache(portal.origin) / text
    dataset = Dataset.at(folder)
    with FileLock(f"{folder}.lock"):
        plan = Planner(portal, dataset, text).numbers(ids)
        say(plan.describe(dataset))
        outcome = collect(portal, dataset, plan, text)
        catalogue = read_catalogue(dataset)
    for failure in outcome.failures:
        raise failure
    missing = {item.document: item for item in outcome.missing}
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        found = {patent.id: patent for patent in catalogue.patents(set(batch) - missing.keys())}
        yield from (found.get(patent) or missing[patent] for patent in batch)
