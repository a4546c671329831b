"""`remove` and `clean`: choose what goes, and let the labels, the index and the report follow.

A source stops counting first, and its files go last. After a kill, the same command goes on.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from msabert.notices import MsabertError, Remedy, only_warnings, warn
from msabert.pipeline.labels.user.remembered import named, remembered_tables, tables_in_use
from msabert.pipeline.sources.adding import source_paths
from msabert.pipeline.sources.files import file_name
from msabert.pipeline.sources.ingest import file_key
from msabert.pipeline.sources.remembered import origin_of, path_of
from msabert.settings.operating import RemoveSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import remove_files
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.purging import purge
from msabert.storage.index.index import INFO, folder_state, index_folder, read_info
from msabert.storage.labels.labels import FILE, Labels, has_labels, read_labels, write_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue, source_rows
from msabert.storage.patents.changes import drop_sources
from msabert.storage.patents.frames import PLACE as FRAMES
from msabert.storage.patents.published import publish
from msabert.storage.patents.sources import SourceRecord, change_order, source_order, stored_ids
from msabert.storage.patents.weekly import read_state
from msabert.storage.runs.evaluations import evaluations_of
from msabert.storage.runs.runs import Run
from msabert.storage.upkeep import removal
from msabert.storage.upkeep.removal import Removal, forget, own_files, runs_with


@dataclass(frozen=True)
class Plan:
    removals: list[Removal]
    sources: list[SourceRecord] = field(default_factory=list)
    compact: bool = False
    """Whether the index is written again, without what its earlier versions needed."""
    labels: list[str] = field(default_factory=list)
    """The tables of labels that are forgotten."""
    due: list[str] = field(default_factory=list)
    """The runs that learned from the sources."""


def plan_removal(dataset: Dataset, settings: RemoveSettings) -> Plan:
    found, tables, remembered = dict[str, SourceRecord](), list[str](), remembered_tables(dataset)
    for name in settings.source:
        sources = _sources(dataset, name)
        if table := None if sources else named(remembered, name):
            tables.append(table)
        elif not sources:
            known = removal.source_names(read_catalogue(dataset).sources).values()
            raise _unknown("source", name, [*known, *map(file_name, remembered)])
        found |= {source.key: source for source in sources}
    paths = source_paths(dataset, list(found.values()))
    origins = {path for own in paths.values() for path in own}
    unplaced = {found[key].name for key, own in paths.items() if not own}
    tables += [t for t in remembered if origin_of(dataset, t) in origins or file_name(t) in unplaced]
    removals = [
        Removal(f"The source {s.name}, with {s.patents:,} patents", removal.source_files(dataset, s))
        for s in found.values()
    ]
    for table in (tables := list(dict.fromkeys(tables))):
        removals.append(Removal(f"The labels from {file_name(table)}", []))
    names = [os.path.basename(name.rstrip("/")) for name in dict.fromkeys(settings.run)]
    removals += [_run(dataset, *pair) for pair in zip(names, dict.fromkeys(settings.run), strict=True)]
    for key in dict.fromkeys(settings.embeddings):
        removals += _embeddings(dataset, key, names)
    learned = runs_with(dataset, _ids(dataset, found.values())) if found else []
    due = [
        run.name for run in learned if run.folder == dataset.runs / run.name and run.name not in names
    ]
    return Plan(removals, list(found.values()), bool(found and read_info(dataset)), tables, due)


def plan_cleaning(dataset: Dataset) -> Plan:
    removals = [found for found in removal.unused(read_catalogue(dataset)) if found.files]
    info, files = read_info(dataset), own_files(dataset, "index")
    if not info:
        return Plan(removals + ([Removal("An unfinished index", files)] if files else []))
    # Its own record and the engine's hint have no checksum.
    loose = info.grown or info.updating or len(files) > len(info.files) + 2
    return Plan(removals, compact=loose)


def carry_out(dataset: Dataset, plan: Plan) -> None:
    """Call it under the folder's lock."""
    ids = _ids(dataset, plan.sources)
    drop_sources(dataset, plan.sources)
    publish(catalogue := read_catalogue(dataset))
    with only_warnings():
        _follow_labels(catalogue, plan, ids)
        _follow_embeddings(catalogue.only(np.setdiff1d(catalogue.find(ids), [-1])))
        if not any(index_folder(dataset).at(INFO) in each.files for each in plan.removals):
            _follow_index(catalogue, plan.compact)
    if plan.sources:
        _purge(catalogue, ids, plan.sources)
    for each in plan.removals:
        remove_files(each.files, dataset.root)
    if own_files(dataset, "report"):
        from msabert.pipeline.views.report.build import build_report

        build_report(dataset)
    if plan.sources:
        order, keys = source_order(dataset), {source.key for source in removal.stored_sources(dataset)}
        change_order(dataset, paths={key: paths for key, paths in order.paths.items() if key in keys})


def _ids(dataset: Dataset, sources: Iterable[SourceRecord]) -> set[str]:
    return {id for source in sources for id in stored_ids(dataset, source)}


def _purge(catalogue: Catalogue, ids: set[str], sources: Sequence[SourceRecord]) -> None:
    """Of text that no source has any more, nothing stays."""
    dataset = catalogue.dataset
    rows = source_rows(dataset, catalogue.sources)
    held = rows["id"].to_pylist()
    holders = dict(zip(rows["text_hash"].cast("string").to_pylist(), held, strict=True))
    holders |= zip(catalogue.text_hashes.astype(str).tolist(), catalogue.ids.to_pylist(), strict=True)
    purge(dataset, holders, ids.difference(held))
    forget(catalogue, ids, set(held), _weights_without_patents)
    last = {url for source in sources for url in removal.source_files(dataset, source)}
    replaced = [url for url in removal.unused_readings(catalogue) if url not in last]
    names = {source.name for source in sources} - {source.name for source in catalogue.sources}
    downloads = [url for url in own_files(dataset, "raw") if file_name(url) in names]
    frames = [url for name in names for url in frame_files(dataset, name)]
    remove_files([*replaced, *downloads, *frames], dataset.root)


def _weights_without_patents(run: Run) -> dict[str, np.ndarray]:
    from msabert.pipeline.models.members.kernel import without_patents

    return without_patents(run)


def frame_files(dataset: Dataset, table: str) -> list[str]:
    """The folder's own copy of a table that was given as a data frame."""
    return [url for url in own_files(dataset, FRAMES) if file_name(url) == file_name(table)]


def _sources(dataset: Dataset, given: str) -> list[SourceRecord]:
    """Those read from that path, or else all of that name. Their replaced readings are among them."""
    stored, name = removal.stored_sources(dataset), file_name(given)
    paths, origin = source_paths(dataset, stored), origin_of(dataset, given)
    found = [s for s in stored if {given, name} & {s.name, f"{s.name}#{s.key[:6]}"}]
    own = [source for source in found if origin in paths[source.key]]
    if found and not own and os.path.isfile(given):
        key = file_key(given)
        own = [source for source in found if key in (source.key, *source.files)]
    if own:
        if own != found:
            warn(
                f"Other sources named {name} stay: they hold other text.",
                Remedy("{command} names them.", command="status"),
            )
        return own
    counted = set(source_order(dataset).keys)
    places = {tuple(paths[s.key]) for s in found if s.key in counted and paths[s.key]}
    if len(places) > 1 or (places and given != name):
        where = ", ".join(sorted(path_of(dataset, place[0]) for place in places))
        raise MsabertError(
            f"The sources named {name} were read from: {where}. Give one of these paths."
        )
    if not found and (together := [s.name for s in stored if s.name.startswith(f"{name} and ")]):
        raise MsabertError(f"{name} was read with other files. To remove all, give '{together[0]}'.")
    return found


def _run(dataset: Dataset, name: str, given: str) -> Removal:
    files, folder = own_files(dataset, "runs", name) if name else [], dataset.runs.at(name)
    if not files or (name != given.rstrip("/") and os.path.abspath(given) != os.path.abspath(folder)):
        raise _unknown("run", given, dataset.runs.names())
    if os.path.abspath(folder) in map(os.path.abspath, read_state(dataset).runs):
        raise MsabertError(
            f"The weekly update scores with {name}.", Remedy("Give `update-weekly` another {run}.")
        )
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
    known = ", ".join(names[:10]) + (" and more" if len(names) > 10 else "")
    return MsabertError(f"The folder has no {kind} {given}. It has: {known or 'none'}.")


def _follow_labels(catalogue: Catalogue, plan: Plan, ids: set[str]) -> None:
    from msabert.pipeline.labels.build import join_again

    remembered = remembered_tables(dataset := catalogue.dataset)
    kept = [table for table in remembered if table not in plan.labels]
    if plan.sources:
        kept = tables_in_use(catalogue, kept)
    if kept != remembered:
        dataset.save({"labels": kept})
        needed = {source.name for source in catalogue.sources}
        for table in (t for t in remembered if t not in kept and file_name(t) not in needed):
            remove_files(frame_files(dataset, table), dataset.root)
    if not has_labels(dataset):
        return
    if not len(catalogue):
        dataset.root.remove(FILE)
        return
    labels = read_labels(dataset)
    if not (held := catalogue.find(labels.frame["id"]) >= 0).all():
        write_labels(dataset, _without(labels, held, ids))
    elif not (plan.sources or plan.labels):
        return
    try:
        join_again(dataset)
    except MsabertError as error:
        warn(f"The removed patents have lost their labels, but the join was not made again: {error}")


def _without(labels: Labels, held: np.ndarray, ids: set[str]) -> Labels:
    """A patent that is merely absent keeps its split for its return. A removed one leaves no id."""
    info, frame = labels.info, labels.frame
    if info.split:
        absent = info.split.reserved | dict(frame.loc[~held, ["id", "split"]].to_numpy())
        reserved = {id: split for id, split in absent.items() if id not in ids}
        info = info.model_copy(update={"split": info.split.model_copy(update={"reserved": reserved})})
    return Labels(frame[held].reset_index(drop=True), info)


def _follow_embeddings(returned: Catalogue) -> None:
    """For the patents whose text now comes from an earlier source again."""
    dataset, info = returned.dataset, read_info(returned.dataset)
    for spec in EmbeddingStore.specs(dataset) if len(returned) else ():
        if removal.is_current(spec, dataset.info().settings) or (
            info and info.embedding.key == spec.key
        ):
            from msabert.pipeline.encoders.plan import plan_embedding
            from msabert.pipeline.encoders.shards import embed_shards
            from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards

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
    if behind := info.state != folder_state(dataset) or (compact and not info.has_text):
        update_index(dataset, spec)
    if (compact or behind) and (info := read_info(dataset)):
        writer.compact(dataset, info)
