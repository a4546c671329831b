"""`build-dataset`: the stages from patents to embeddings, in order."""

from pathlib import Path
from tempfile import TemporaryDirectory

from msabert.flows.adapt import with_table
from msabert.flows.embedding import embed, tokenize
from msabert.flows.fetch import fetch_patents
from msabert.flows.index import ensure_indexed
from msabert.flows.labels import build_labels, select_cohort
from msabert.flows.outcomes import fetch_outcomes, origin_name, origin_of, reads_tables
from msabert.flows.runtime.stage import run_stage, stage
from msabert.notices import say
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.encoders.own_table import own_table
from msabert.pipeline.labels.uspto.join import joined_edition
from msabert.pipeline.sources.patentsview.table_files import find_table_files, grants_within, needs
from msabert.pipeline.sources.portal.listings import require_text
from msabert.pipeline.views.labels import next_step
from msabert.pipeline.views.tables import inert_markdown
from msabert.settings.embedding import SMALL_ENCODER
from msabert.settings.fetch import parse_span
from msabert.settings.flows import BuildSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import read_info
from msabert.tasks.artifacts import one_artifact


@stage("build-dataset", writes=True)
def build_dataset(dataset: Dataset, settings: BuildSettings) -> None:
    if settings.dry_run:
        _plan(settings)
        return
    if not (settings.wants_table and own_table(dataset, settings.encoder)):
        # A misspelt name should not cost a long fetch first.
        resolve_encoder(settings.encoder or SMALL_ENCODER)
    _fetch_outcomes(settings)
    if settings.outcomes:
        tables = find_table_files(settings.outcomes)  # Nor should a misspelt folder.
        if settings.granted and reads_tables(settings):
            # Nor tables that cannot be joined. The join's memory then adds to that of no patent.
            joined_edition(dataset, tables)
    with one_artifact(dataset, "build") as summary:
        if settings.sample:
            run_stage(select_cohort, settings)
        patent_count = run_stage(fetch_patents, settings, **_origin(settings))
        summary.insert(0, inert_markdown(f"{dataset} holds {patent_count:,} patents."))
        run_stage(build_labels, settings, labels_of=settings.labels_of or settings.files)
        settings = with_table(dataset, settings)
        run_stage(tokenize, settings)
        run_stage(embed, settings)
        if index := read_info(dataset):
            ensure_indexed(dataset, settings, index.embedding, settings.force)
    say(f"Built. {next_step(dataset)}")


def _fetch_outcomes(settings: BuildSettings) -> list[str]:
    """Patents that come from the user's files alone need no tables of text."""
    if not settings.fetch_outcomes:
        return []
    asks = settings.sample or settings.granted or settings.patents or not settings.files
    if asks and reads_tables(settings):
        span = parse_span(settings.granted) if settings.granted else None
        years = range(span[0].year, span[1].year + 1) if span else None
        require_text(origin_of(settings), Path(str(settings.outcomes)), settings.with_text, years)
    return run_stage(fetch_outcomes, settings, **({} if asks else {"route": "bulk"}))


def _origin(settings: BuildSettings) -> dict[str, str]:
    """Lets `fetch-patents` download the years' text, which is known only once the patents are."""
    if settings.fetch_outcomes and not settings.origin:
        return {"origin": origin_name(settings)}
    return {}


def _plan(settings: BuildSettings) -> None:
    if _fetch_outcomes(settings) and (settings.sample or reads_tables(settings)):
        say("The cohort and its downloads can be planned once these tables are there.")
        span = parse_span(settings.granted) if settings.granted else None
        if reads_tables(settings) and (count := grants_within(span) if span else settings.sample):
            say(needs(count, settings.with_text))
        return
    if not settings.sample:
        run_stage(fetch_patents, settings, **_origin(settings))
        return
    say("A dry run draws its cohort in a temporary folder, so the plan counts nothing as held.")
    with TemporaryDirectory() as folder:
        run_stage(select_cohort, settings, data=folder)
        run_stage(fetch_patents, settings, data=folder, **_origin(settings))
