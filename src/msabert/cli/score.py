"""`msabert score`: a table of scores, and on request the page that explains them."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from msabert.flows.runtime.progress import ProgressBar
from msabert.notices import MsabertError, collected, say
from msabert.patent.record import Skipped
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.score import score_files, score_folder
from msabert.pipeline.sources.files import file_name
from msabert.pipeline.sources.read import expand
from msabert.pipeline.views.scores.input_columns import with_input_columns
from msabert.settings.base import STANDARD_OUTPUT
from msabert.settings.scoring import ScoreSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.scores import Spool, table_format
from msabert.storage.upkeep.outputs import check_outputs, write_out, write_page

if TYPE_CHECKING:
    from msabert.pipeline.models.scoring.scorer import Scored


def score(settings: ScoreSettings) -> None:
    folders = [Dataset.at(path) for path in settings.files if Dataset.at(path).exists()]
    if folders and (len(settings.files) > 1 or settings.patents):
        raise MsabertError(f"{folders[0]} is a data folder. Score it alone, without other files.")
    files = [] if folders else expand(settings.files)
    check_outputs(settings.out, settings.explain, [*files, settings.patents])
    home = str(folders[0]) if folders and "data" not in settings.model_fields_set else settings.data
    loaded = Loaded(home, settings.run, settings.encoder, settings.precision)
    with collected() as notices, tempfile.TemporaryFile() as file:
        scorer, batches = (
            score_folder(loaded, folders[0], settings)
            if folders
            else score_files(loaded, files, settings)
        )
        from msabert.pipeline.views.scores.cards import legend, terminal_lines
        from msabert.pipeline.views.scores.document_page import document_page
        from msabert.pipeline.views.scores.portfolio import Portfolio

        portfolio = Portfolio(scorer.scored_runs, Spool(file), _name(settings))
        tally = _RowCounter(portfolio.add if settings.explain else lambda _: None)
        batches = tally.follow(batches)
        if settings.out:
            ending = ".jsonl" if settings.out == STANDARD_OUTPUT else table_format(settings.out)
            pairs = ((batch.documents, batch.table) for batch in _with_progress(batches))
            tables = (
                with_input_columns(pairs, ending) if settings.keep_columns else (t for _, t in pairs)
            )
            write_out(settings.out, tables)
            say("\n".join(legend(scorer.scored_runs)))
        else:
            for line in terminal_lines(scorer.scored_runs, (batch.table for batch in batches)):
                print(line, flush=True)
        if settings.explain and tally.total == 1:
            write_page(settings.explain, document_page(scorer, tally.last, notices))
        elif settings.explain:
            write_page(settings.explain, portfolio.page(notices))


def _name(settings: ScoreSettings) -> str:
    first, *more = filter(None, [*settings.files, settings.patents])
    return file_name(first) + (f" and {len(more):,} more files" if more else "")


class _RowCounter:
    last: "Scored"

    def __init__(self, keep: Callable[["Scored"], None]) -> None:
        self._keep, self.total = keep, 0

    def follow(self, batches: Iterable["Scored"]) -> Iterator["Scored"]:
        """Fails at the end if nothing was scored, so that no earlier table is replaced."""
        any_scored = False
        for self.last in batches:
            self.total += len(self.last.documents)
            any_scored |= not all(isinstance(each, Skipped) for each in self.last.documents)
            self._keep(self.last)
            if self.total > 1 or any_scored:
                yield self.last
        if not any_scored:
            example = self.last.table.to_pylist()[0]
            raise MsabertError(f"No document could be scored. {example['id']}: {example['reason']}")


def _with_progress(batches: Iterable["Scored"]) -> Iterator["Scored"]:
    with ProgressBar("Scoring", 0, "documents") as bar:
        for batch in batches:
            bar.advance(len(batch.documents))
            yield batch
