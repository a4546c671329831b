"""`remove` and `clean`: choose what goes, and let the labels, the index and the report follow.

A source stops counting first, and its files go last. After a kill, the same command goes on.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from msabert.errors import MsabertError
from msabert.notices import only_warnings, warn
from msabert.settings.labels import LabelSettings
from msabert.settings.operating import RemoveSettings
from msabert.settings.resolve import resolve
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import remove_files
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.index.index import INFO, folder_state, index_folder, read_info
from msabert.storage.labels.labels import FILE, has_labels, read_labels, write_labels
from msabert.storage.patents.catalogue import (
    Catalogue,
    drop_sources,
    publish,
    read_catalogue,
    source_rows,
)
from msabert.storage.patents.patents import SourceRecord
from msabert.storage.patents.weekly import read_state
from msabert.storage.runs.evaluations import evaluations_of
from msabert.storage.upkeep import removal
from msabert.storage.upkeep.removal import Removal, own_files


@dataclass(frozen=True)
class Plan:
    removals: list[Removal]
    sources: list[SourceRecord] = field(default_factory=list)
    compact: bool = False
    """Whether the index is written again, without what its earlier versions needed."""


def plan_removal(dataset: Dataset, settings: RemoveSettings) -> Plan:
    found = {source.key: source for name in settings.source for source in _sources(dataset, name)}
    removals = [
        Removal(f"The source {s.name}, with {s.patents:,} patents", removal.source_files(dataset, s))
        for s in found.values()
    ]
    names = [os.path.basename(name.rstrip("/")) for name in dict.fromkeys(settings.run)]
    removals += [_run(dataset, *pair) for pair in zip(names, dict.fromkeys(settings.run), strict=True)]
    for key in dict.fromkeys(settings.embeddings):
        removals += _embeddings(dataset, key, names)
    return Plan(removals, list(found.values()))


def plan_cleaning(dataset: Dataset) -> Plan:
    removals = [found for found in removal.unused(read_catalogue(dataset)) if found.files]
    info, files = read_info(dataset), own_files(dataset, "index")
    if not info:
        return Plan(removals + [Removal("An unfinished index", files)] * bool(files))
    # Its own record and the engine's hint have no checksum.
    loose = info.grown or info.updating or len(files) > len(info.files) + 2
    return Plan(removals, compact=loose)


def carry_out(dataset: Dataset, plan: Plan) -> None:
    """Call it under the folder's lock."""
    drop_sources(dataset, plan.sources)
    publish(catalogue := read_catalogue(dataset))
    returned = np.setdiff1d(catalogue.find(source_rows(dataset, plan.sources)["id"].to_pylist()), [-1])
    with only_warnings():
        _follow_labels(catalogue, bool(plan.sources))
        _follow_embeddings(catalogue.only(returned))
        if not any(index_folder(dataset).at(INFO) in each.files for each in plan.removals):
            _follow_index(catalogue, plan.compact)
    for each in plan.removals:
        remove_files(each.files, dataset.root)
    if own_files(dataset, "report"):
        from msabert.pipeline.report.build import build_report

        build_report(dataset)


def _sources(dataset: Dataset, given: str) -> list[SourceRecord]:
    """All of that name. Of a file that exists, only its own readings, if there are any."""
    from msabert.pipeline.documents.ingest import file_key

    stored, name = removal.stored_sources(dataset), os.path.basename(given.rstrip("/"))
    found = [s for s in stored if {given, name} & {s.name, f"{s.name}#{s.key[:6]}"}]
    if len(found) > 1 and os.path.isfile(given):
        key = file_key(given)
        if (own := [s for s in found if key in (s.key, *s.files)]) and own != found:
            warn(f"Other sources named {name} stay: they hold other text. `msabert status` names them.")
        return own or found
    if found:
        return found
    if together := [source.name for source in stored if source.name.startswith(f"{name} and ")]:
        raise MsabertError(f"{name} was read with other files. To remove all, give '{together[0]}'.")
    raise _unknown(
        "source", given, list(removal.source_names(read_catalogue(dataset).sources).values())
    )


def _run(dataset: Dataset, name: str, given: str) -> Removal:
    files, folder = own_files(dataset, "runs", name) if name else [], dataset.runs.at(name)
    if not files or (name != given.rstrip("/") and os.path.abspath(given) != os.path.abspath(folder)):
        raise _unknown("run", given, dataset.runs.names())
    if os.path.abspath(folder) in map(os.path.abspath, read_state(dataset).runs):
        raise MsabertError(f"The weekly update scores with {name}. Give `update-weekly` another --run.")
    return Removal(f"The run {name}", [*evaluations_of(dataset, folder), *files])


def _embeddings(dataset: Dataset, key: str, leaving: Sequence[str]) -> Iterator[Removal]:
    specs = {spec.key: spec for spec in EmbeddingStore.specs(dataset)}
    if key not in specs:
        raise _unknown("set of embeddings", key, list(specs))
    if users := [run for run in removal.runs_by_embeddings(dataset).get(key, []) if run not in leaving]:
        raise MsabertError(f"These runs still need {key}: {', '.join(users)}. Remove them first.")
    if (info := read_info(dataset)) and info.embedding.key == key:
        yield Removal(
            "The search index, which is made from these embeddings", own_files(dataset, "index")
        )
    yield Removal(f"The embeddings {key}", removal.whole_set(EmbeddingStore(dataset, specs[key])))


def _unknown(kind: str, given: str, names: Sequence[str]) -> MsabertError:
    known = ", ".join(names[:10]) + " and more" * (len(names) > 10)
    return MsabertError(f"The folder has no {kind} {given}. It has: {known or 'none'}.")


def _follow_labels(catalogue: Catalogue, changed: bool) -> None:
    from msabert.pipeline.labels.build import build_labels

    if not has_labels(dataset := catalogue.dataset):
        return
    labels = read_labels(dataset)
    held = catalogue.find(labels.frame["id"]) >= 0
    if not len(catalogue):
        dataset.root.remove(FILE)
    elif changed or not held.all():
        try:
            build_labels(
                dataset, resolve(LabelSettings, {"data": str(dataset)}, dataset.info().settings)
            )
        except MsabertError as error:
            write_labels(dataset, replace(labels, frame=labels.frame[held].reset_index(drop=True)))
            warn(
                f"The removed patents have lost their labels, but the join was not made again: {error}"
            )


def _follow_embeddings(returned: Catalogue) -> None:
    """For the patents whose text now comes from an earlier source again."""
    dataset, info = returned.dataset, read_info(returned.dataset)
    for spec in EmbeddingStore.specs(dataset) if len(returned) else ():
        if removal.is_current(spec, dataset.info().settings) or (
            info and info.embedding.key == spec.key
        ):
            from msabert.pipeline.embedding.plan import plan_embedding
            from msabert.pipeline.embedding.shards import embed_shards
            from msabert.pipeline.text.tokenizing import plan_tokens, tokenize_shards

            tokenize_shards(dataset, spec.tokens, plan_tokens(returned, spec.tokens))
            embed_shards(dataset, spec, plan_embedding(returned, spec).shards)


def _follow_index(catalogue: Catalogue, compact: bool) -> None:
    dataset = catalogue.dataset
    if not (info := read_info(dataset)):
        return
    from msabert.pipeline.search.build import update_index
    from msabert.storage.index import writer

    spec = info.embedding
    if EmbeddingStore(dataset, spec).locate(catalogue.text_hashes).missing.all():
        remove_files(own_files(dataset, "index"), dataset.root)
        warn("No patent of the search index is left, so it is removed.")
        return
    if behind := info.state != folder_state(dataset):
        update_index(dataset, spec)
    if (compact or behind) and (info := read_info(dataset)):
        writer.compact(dataset, info)
