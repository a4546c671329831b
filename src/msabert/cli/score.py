"""`msabert score`: a table of scores, and on request the page that explains them."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import pyarrow as pa
from rich.console import Console

from msabert.notices import MsabertError, collected, say, warn
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.files import file_name
from msabert.pipeline.sources.read import expand
from msabert.settings.scoring import ScoreSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.scores import Spool, table_format, write_scores
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import find_run, run_folders
from msabert.storage.upkeep.outputs import check_outputs, locate, write_page

if TYPE_CHECKING:
    from msabert.pipeline.models.scoring.scorer import Scored


def score(settings: ScoreSettings) -> None:
    folders = [Dataset.at(path) for path in settings.files if Dataset.at(path).exists()]
    if folders and (len(settings.files) > 1 or settings.patents):
        raise MsabertError(f"{folders[0]} is a data folder. Score it alone, without other files.")
    files = [] if folders else expand(settings.files)
    check_outputs(settings.out, settings.explain, [*files, settings.patents])
    own = folders and "data" not in settings.model_fields_set
    home = folders[0] if own else Dataset.at(settings.data)
    runs = [str(find_run(home, run).folder) for run in settings.run]
    if not (runs or run_folders(home.runs)):
        raise MsabertError(f"{home} has no trained run. Give --data DIR, or a run's folder with --run.")
    from msabert.pipeline.actions.documents import documents_of

    for folder in folders:
        from msabert.pipeline.labels.build import refresh_labels

        refresh_labels(folder)
    with collected() as cautions, tempfile.TemporaryFile() as file:
        documents = iter(()) if folders else documents_of(files, settings)
        first = list(islice(documents, 1))
        documents, runs = chain(first, documents), runs or _best(home, settings.task, first, folders)
        from msabert.pipeline.models.scoring.scorer import Scorer
        from msabert.pipeline.views.scores.cards import legend, terminal_lines
        from msabert.pipeline.views.scores.document_page import document_page
        from msabert.pipeline.views.scores.input_columns import with_input_columns
        from msabert.pipeline.views.scores.portfolio import Portfolio

        scorer = Scorer(runs, settings.encoder)
        if folders:
            stored = scorer.folder_patents(read_catalogue(folders[0]).require())
            documents = documents_of([str(folders[0])], settings, stored)
        portfolio = Portfolio(scorer.scored_runs, Spool(file), _name(settings))
        tally = _RowCounter(portfolio.add if settings.explain else lambda _: None)
        tables = tally.follow(scorer.score(documents, settings.min_confidence))
        if settings.out:
            tables = _with_progress(tables)
            if settings.keep_columns:
                batches = ((tally.last.documents, table) for table in tables)
                tables = with_input_columns(batches, table_format(settings.out))
            write_scores(*locate(settings.out), tables)
            say("\n".join(legend(scorer.scored_runs)))
            say(f"Wrote {tally.total:,} row{'s' * (tally.total != 1)} to {settings.out}")
        else:
            for line in terminal_lines(scorer.scored_runs, tables):
                print(line, flush=True)
        for reason, count in tally.unscored.items():
            warn(f"{count:,} not scored: {reason}. The table names each.")
        if settings.explain and tally.total == 1:
            write_page(settings.explain, document_page(scorer, tally.last, cautions))
        elif settings.explain:
            write_page(settings.explain, portfolio.page(cautions))


def _best(
    home: Dataset, tasks: list[str], first: list[Patent | Skipped], folders: list[Dataset]
) -> list[str]:
    """By the columns of the first document, or of the labels of the data folder that is scored."""
    from msabert.pipeline.models.scoring.best_runs import CODES, Ranking, columns_of

    columns = [column for document in first for column in columns_of(document)]
    for folder in filter(has_labels, folders):
        columns += [CODES, *(name.removeprefix("user_") for name in read_labels(folder).frame)]
    runs = Ranking(home).best(columns, tasks)
    for run in runs:
        say(f"{run.config.task}: the best run for this input is {run.name}.")
    return [str(run.folder) for run in runs]


def _name(settings: ScoreSettings) -> str:
    first, *more = filter(None, [*settings.files, settings.patents])
    return file_name(first) + f" and {len(more):,} more files" * bool(more)


class _RowCounter:
    last: "Scored"

    def __init__(self, keep: Callable[["Scored"], None]) -> None:
        self._keep = keep
        self.total = 0
        self.unscored: Counter[str] = Counter()

    def follow(self, batches: Iterable["Scored"]) -> Iterator[pa.Table]:
        """Fails at the end if nothing was scored, so that no earlier table is replaced."""
        for self.last in batches:
            self.total += len(self.last.documents)
            self.unscored.update(d.reason for d in self.last.documents if isinstance(d, Skipped))
            self._keep(self.last)
            if self.total > 1 or not self.unscored:
                yield self.last.table
        if self.total == self.unscored.total():
            example = self.last.table.to_pylist()[0]
            raise MsabertError(f"No document could be scored. {example['id']}: {example['reason']}")


def _with_progress(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    if not sys.stderr.isatty():
        yield from tables
        return
    count = 0
    with Console(stderr=True).status("Scoring") as status:
        for table in tables:
            count += len(table)
            status.update(f"Scoring: {count:,} documents so far")
            yield table
