"""A field is the patents under a CPC prefix. This finds its abstracts that use a term."""

from collections.abc import Sequence
from dataclasses import dataclass

from msabert.notices import MsabertError, warn
from msabert.patent.fields import Field
from msabert.pipeline.encoders.words import MaskedPassage, Term
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents.catalogue import read_catalogue

ENOUGH_ABSTRACTS = 20


@dataclass(frozen=True)
class FieldSample:
    field: Field
    passages: list[MaskedPassage]
    available: int
    shortage: str | None
    """What to tell the user, if the abstracts are too few."""


@dataclass(frozen=True)
class _Use:
    passage: MaskedPassage
    symbols: list[str]
    abstract: str


def sample_fields(
    dataset: Dataset,
    term: Term,
    codes: Sequence[str],
    wanted: int,
    plural: bool,
    optional: bool = False,
) -> list[FieldSample]:
    """Up to `wanted` distinct abstracts for each code, at the term's first use in each.

    With `plural`, an abstract that has only the term's plural counts too. The draw is fixed by
    the patents' ids. No abstract for any of the codes is an error. With `optional`, it is none if
    one of the fields uses the term anywhere.
    """
    fields = list(dict.fromkeys(map(Field.parse, codes))) or [Field()]
    uses = sorted(_uses(dataset, term, plural), key=lambda use: fingerprint(use.passage.patent))
    samples = []
    for field in fields:
        found = _distinct(uses, field)
        enough = min(wanted, ENOUGH_ABSTRACTS)
        shortage = _shortage(term, field, uses, enough) if len(found) < enough else None
        samples.append(FieldSample(field, found[:wanted], len(found), shortage))
    if not any(s.passages or (optional and _is_used(dataset, term, s.field)) for s in samples):
        raise MsabertError(" ".join(sample.shortage or "" for sample in samples))
    return samples


def warn_of_shortages(samples: Sequence[FieldSample]) -> None:
    for sample in samples:
        if sample.shortage:
            warn(sample.shortage)


def _uses(dataset: Dataset, term: Term, plural: bool) -> list[_Use]:
    patterns = [term.pattern(), *([term.pattern(plural=True)] if plural else [])]
    uses = []
    for table in read_catalogue(dataset.require()).require().tables(["id", "abstract", "cpc"]):
        for row in table.to_pylist():
            text = row["abstract"] or ""
            if match := next(filter(None, (pattern.search(text) for pattern in patterns)), None):
                passage = MaskedPassage(text[: match.start()], text[match.end() :], patent=row["id"])
                uses.append(_Use(passage, row["cpc"] or [], text))
    return uses


def _is_used(dataset: Dataset, term: Term, field: Field) -> bool:
    return any(
        field.holds(patent.cpc) and any(map(term.pattern().search, patent.sections))
        for patent in read_catalogue(dataset).patents()
    )


def _distinct(uses: Sequence[_Use], field: Field) -> list[MaskedPassage]:
    """A family's members often share an abstract, which must count once."""
    found: dict[str, MaskedPassage] = {}
    for use in uses:
        if field.holds(use.symbols):
            found.setdefault(use.abstract, use.passage)
    return list(found.values())


def _shortage(term: Term, field: Field, uses: Sequence[_Use], enough: int) -> str:
    count = len(_distinct(uses, field))
    if count:
        abstracts = f"1 abstract in {field} uses" if count == 1 else f"{count} abstracts in {field} use"
        fact = f'Only {abstracts} "{term}": too few for a reliable list.'
    else:
        fact = f'No abstract in {field} uses "{term}".'
    offers, most = [], count
    for wider in [*field.broader(), Field()]:
        if most < enough and (found := len(_distinct(uses, wider))) > most:
            offers.append(f"{wider} has {found}" if wider.code else f"all fields have {found}")
            most = found
    if offers:
        return f"{fact} Try a broader field: {', '.join(offers)}."
    codes = ", ".join(map(str, field.broader()))
    return f"{fact} Fetch more patents" + (f": no broader code ({codes}) has more." if codes else ".")
