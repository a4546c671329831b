"""List the owners, rank one's competitors or compare two, and remember which names are one owner."""

from dataclasses import replace

from msabert.notices import MsabertError, Remedy, say, warn
from msabert.patent.owners import owner_key
from msabert.patent.record import Skipped, warn_by_reason
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.owners.comparison import Comparison
from msabert.pipeline.search.owners.portfolios import Competitors, Portfolios, portfolios_of
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.sources.owners.aliases import remember_aliases
from msabert.pipeline.sources.owners.register import read_owners
from msabert.settings.search import FilterOptions


def owners(loaded: Loaded, options: FilterOptions) -> Portfolios | Competitors | Comparison:
    limits = Limits.parse(options)
    if len(limits.owners) > 2:
        raise MsabertError(
            "Name one owner for its competitors, or two to compare them.",
            Remedy("To count several names as one owner, give {aliases}."),
        )
    if limits == Limits() and not loaded.indexed:
        found: Portfolios | Competitors | Comparison = Portfolios.stored(loaded.dataset.require())
    else:
        found = portfolios = portfolios_of(searcher := loaded.searcher, replace(limits, owners=()))
        for fact in limits.unknown(searcher.index.facts):
            warn(f"{fact}, so they were left out.")
        match list(map(portfolios.find, limits.owners)):
            case [one]:
                found = Competitors(portfolios, one)
            case [first, second] if first == second:
                raise MsabertError(f"Both names are “{portfolios.owners.names[first]}”. Name another.")
            case [first, second]:
                found = Comparison(portfolios, first, second)
    for sentence in found.sentences():
        say(sentence)
    return found


def use_aliases(loaded: Loaded, path: str | None) -> None:
    """Names that no patent has are named, as they may be misspelt."""
    if path is None:
        return
    remember_aliases(dataset := loaded.dataset.require(), path)
    known = loaded.searcher.owners if loaded.indexed else read_owners(dataset)
    rows = known.aliases.rows
    used = known.written_keys() | {owner_key(owner) for _, owner in rows} if rows else set()
    warn_by_reason(
        "Of the aliases, could not use",
        (
            Skipped(document=name, reason="no patent has the name")
            for name, _ in rows
            if owner_key(name) not in used
        ),
    )
