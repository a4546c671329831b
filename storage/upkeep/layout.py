"""Each part of a data folder, once: its place, version, file names, check and remedy.

msabert changes and deletes only the files that this table calls its own.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msabert.notices import MsabertError, Remedy
from msabert.storage.base.dataset import INFO, Dataset, DatasetInfo
from msabert.storage.base.folder import PARTIAL, Folder, Unit
from msabert.storage.base.records import Stored
from msabert.storage.base.shards import HASH
from msabert.storage.embeddings.embeddings import EmbeddingShard, EmbeddingStore
from msabert.storage.embeddings.tokens import TokenShard, TokenStore
from msabert.storage.index import index
from msabert.storage.index import table as index_check
from msabert.storage.labels import citations, us_outcomes
from msabert.storage.labels.labels import CohortInfo, LabelInfo
from msabert.storage.patents import aliases, frames, published, raw, sources
from msabert.storage.patents.sources import PatentShard
from msabert.storage.patents.weekly import WATCH, WeeklyState
from msabert.storage.runs import adapted_encoders, checkpoints, evaluations, report, runs, words
from msabert.storage.runs.evaluations import BaselineResults
from msabert.storage.runs.records import RunConfig

NAMED = 3
_PARTIAL = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{32}}")


@dataclass(frozen=True)
class Part:
    place: str
    """A file or folder at the top of the data folder."""
    record: type[Stored]
    """The record that carries the part's format version."""
    remedy: str
    """How to get back what a repair has removed."""
    names: str = ""
    """For a folder, the pattern of our files' paths in it, each with its leading slash."""
    is_foreign: Callable[[Folder, str], bool] | None = None
    """Where anyone might choose such a name: tells from a file's content that it is not ours."""
    units: Callable[[Dataset], Iterable[Unit]] | None = None
    """What `verify` checks. By default each file alone, which must open."""
    locked: bool = False
    """Written only under the data folder's lock, so a half-written file there is a dead writer's."""

    def sort_files(
        self, dataset: Dataset, files: Iterable[str] | None = None
    ) -> tuple[list[str], list[str]]:
        """The paths, from the top of the data folder, of our files and of other people's.

        `files` are all those of the data folder, if they are listed already.
        """
        ours, foreign, below = [], [], f"{self.place}/"
        inside = (path for path in files or () if path == self.place or path.startswith(below))
        folder = dataset.root / self.place if self.names else dataset.root
        for path in dataset.root.files(self.place) if files is None else inside:
            inner = path.removeprefix(self.place)
            if re.fullmatch(self.names, inner) and not (
                self.is_foreign and self.is_foreign(folder, inner[1:] or path)
            ):
                ours.append(path)
            elif (name := path.rpartition("/")[2]) != ".DS_Store" and not _PARTIAL.fullmatch(name):
                foreign.append(path)
        return ours, foreign

    def to_check(self, dataset: Dataset) -> Iterable[Unit]:
        return self.units(dataset) if self.units else self._each_file(dataset)

    def _each_file(self, dataset: Dataset) -> Iterator[Unit]:
        root = dataset.root
        for path in self.sort_files(dataset)[0]:
            if path.endswith(".json"):
                yield Unit(partial(root.read_record, path, self.record), (root.at(path),))
            elif path.endswith(".parquet"):
                described = partial(root.read_described, kind=self.record)
                yield Unit(
                    partial(root.read_table if self.names else described, path), (root.at(path),)
                )


def _one_of(names: Iterable[str]) -> str:
    return f"({'|'.join(map(re.escape, names))})"


_RUN = rf"/[^/]+/{_one_of(runs.FILES)}"
_MARKED = Folder.is_foreign

# fmt: off
PARTS = (
    Part(INFO, DatasetInfo, "give its settings again", is_foreign=_MARKED),
    Part("raw", raw.ReadJob, "the next fetch writes it again", raw.PATTERN, units=raw.units,
         locked=True),
    Part(frames.PLACE, Stored, "give the data frame again", f"/{frames.NAME}", units=frames.units),
    Part("parsed", PatentShard, "fetch the source again",
         rf"/(order\.json|{sources.SHARD}\.(json|parquet)|(sources|batches)/{HASH}\.json)",
         units=sources.parsed_units, locked=True),
    Part("patents", published.PatentIndex, "it is copied again from parsed/",
         rf"/(_index\.json|{published.PUBLISHED})", units=published.published_units, locked=True),
    Part(raw.NOT_FOUND, Stored, "fetch again", is_foreign=raw.is_foreign_list),
    Part(aliases.FILE, aliases.Aliases, "give `owners` the table again", is_foreign=_MARKED),
    Part("cohort.parquet", CohortInfo, "run `msabert select-cohort`", is_foreign=_MARKED),
    Part("labels.parquet", LabelInfo, "run `msabert build-labels`", is_foreign=_MARKED),
    Part(us_outcomes.PLACE, us_outcomes.Edition, "run `msabert build-labels`", us_outcomes.PATTERN,
         units=us_outcomes.units, locked=True),
    Part(citations.FILE, citations.CitationInfo, "run `msabert build-labels`", is_foreign=_MARKED,
         units=citations.units),
    Part(TokenStore.PLACE, TokenShard, "run `msabert tokenize`", TokenStore.pattern(),
         units=TokenStore.units, locked=True),
    Part(EmbeddingStore.PLACE, EmbeddingShard, "run `msabert embed`", EmbeddingStore.pattern(),
         units=EmbeddingStore.units, locked=True),
    Part(index.PLACE, index.IndexInfo, "run `msabert build-index`", index.PATTERN, index.is_foreign,
         index_check.units, locked=True),
    Part("baselines", BaselineResults, "the next training fits them again",
         rf"/{HASH}\.(json|parquet)"),
    Part(words.PLACE, words.WhichWords, "run `msabert report`", rf"/{HASH}\.json"),
    Part("checkpoints", checkpoints.Progress, "that training starts again",
         rf"/{HASH}/{checkpoints.FILE}", units=checkpoints.units),
    Part("runs", RunConfig, "train it again", _RUN, runs.is_foreign, partial(runs.units, "runs")),
    Part("earlier-runs", RunConfig, "it cannot be made again", _RUN, runs.is_foreign,
         partial(runs.units, "earlier-runs")),
    Part("evaluations", evaluations.Evaluation, "run `msabert evaluate`",
         rf"/{evaluations.NAME}/(metrics\.json|predictions\.parquet)", units=evaluations.units),
    Part("encoders", adapted_encoders.Adaptation, "run `msabert adapt-encoder`",
         rf"/{adapted_encoders.NAME}(/{_one_of(adapted_encoders.FILES)}|\.unfinished/.*)",
         units=adapted_encoders.units),
    Part("report", report.ReportIndex, "run `msabert report`",
         r"/(index\.html|tables\.json|[^/]+\.(csv|tex|svg))", report.is_foreign),
    Part("weekly.json", WeeklyState, "give `update-weekly` its first day again", is_foreign=_MARKED),
    Part("scores", Stored, "score that week with `msabert score`", r"/\d{4}-\d\d-\d\d\.parquet",
         _MARKED),
    Part(WATCH, Stored, "give `search` or `landscape` that week's dates",
         r"/\d{4}-\d\d-\d\d-[\w-]+\.parquet", _MARKED),
)
# fmt: on


def foreign_files(dataset: Dataset, files: Collection[str] | None = None) -> list[str]:
    """The files that lie in our parts and are not ours. Others in the folder are no concern."""
    return [path for part in PARTS for path in part.sort_files(dataset, files)[1]]


def require_usable(dataset: Dataset) -> None:
    """Refuse to start a data folder where someone else's files hold our names. Writes nothing."""
    if dataset.exists():
        dataset.info()
    elif found := foreign_files(dataset):
        more = f" and {len(found) - NAMED:,} more" if len(found) > NAMED else ""
        raise MsabertError(
            f"{dataset} holds files that msabert did not write, under names that it needs: "
            f"{', '.join(found[:NAMED])}{more}. Nothing was changed.",
            Remedy("Give {data} a new folder."),
        )


def sweep(dataset: Dataset) -> None:
    """Remove the half-written files of killed writers. Call it under a local folder's lock."""
    root, pattern = Path(dataset.root.url), f"{PARTIAL}*"
    below = (path for part in PARTS if part.locked for path in (root / part.place).rglob(pattern))
    for path in [*root.glob(pattern), *below]:
        if _PARTIAL.fullmatch(path.name):
            path.unlink(missing_ok=True)
