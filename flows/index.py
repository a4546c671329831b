"""`build-index`: embed what is missing, then bring the search index up to date."""

from msabert.flows.adapt import table_of
from msabert.flows.embedding import ensure_embedded
from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import say
from msabert.pipeline.encoders.conventions import encoder_width
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.encoders.own_table import is_outgrown
from msabert.pipeline.search.build import index_pooler, is_current
from msabert.settings.base import FlowSettings
from msabert.settings.search import IndexSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.index.index import read_info
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.adapted_encoders import token_tables
from msabert.tasks.embedding import index_patents


@stage("build-index", writes=True)
def build_index(dataset: Dataset, settings: IndexSettings) -> int:
    """Returns how many patents were added."""
    return ensure_indexed(dataset, settings, force=settings.force)


def ensure_indexed(
    dataset: Dataset, settings: FlowSettings, spec: EmbeddingSpec | None = None, force: bool = False
) -> int:
    """Call it under the folder's lock. Without `spec`, the settings choose the embeddings."""
    if (
        spec
        and (record := token_tables(dataset).get(spec.encoder.name))
        and is_outgrown(dataset, record)
    ):
        table = resolve_encoder(table_of(dataset, settings, record.base))
        spec = spec.model_copy(update={"encoder": table, "width": encoder_width(table)})
    spec = ensure_embedded(dataset, settings, "sections", spec)
    total = len(read_catalogue(dataset))
    if not force and is_current(dataset, spec):
        say(f"The index is up to date: it has all {total:,} patents.")
        return 0
    call = {"dataset": dataset, "spec": spec, "force": force}
    encodes = not (spec.is_table or index_pooler(spec, read_info(dataset)).reads_rows)
    [update] = fan_out(
        index_patents, [call], settings, title="Indexing", total=total, unit="patents", gpu=encodes
    )
    removed = f" and removed {update.removed:,} outdated rows" if update.removed else ""
    say(f"Indexed {update.added:,} patents{removed}; all {update.patents:,} can be searched.")
    return int(update.added)
