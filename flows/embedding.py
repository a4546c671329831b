"""`tokenize` and `embed`: find the shards that are missing, and run them on the cluster."""

from rich.filesize import decimal

from msabert.flows.adapt import with_table
from msabert.flows.runtime.fan_out import LONGEST_GROUP, all_have_gpus, fan_out, groups
from msabert.flows.runtime.stage import stage
from msabert.notices import Remedy, say
from msabert.pipeline.encoders.encoder_files import table_folder
from msabert.pipeline.encoders.plan import choose_spec, encoder_of, plan_embedding, split_tokenizing
from msabert.pipeline.encoders.tokenizing import TokenJob, plan_tokens
from msabert.pipeline.views.tables import inert_markdown
from msabert.settings.base import FlowSettings
from msabert.settings.embedding import (
    EmbeddingChoice,
    EmbedSettings,
    Precision,
    Stream,
    TokenizeStageSettings,
)
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.shards import replacing
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.tokens import TokenSpec, TokenStore
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.upkeep.locks import building
from msabert.tasks.artifacts import publish
from msabert.tasks.embedding import embed_shards, tokenize_shards

LONGEST_QUICK_GROUP = 128
"""For a GPU or a token table, which take less time for a shard than passes between two tasks."""
SMALLER_SETTINGS = Remedy(
    "On a CPU, {preset}, a token table, is far quicker. "
    "You can stop now and go on later: finished shards are kept.",
    preset="fast",
)


@stage("tokenize", writes=True)
def tokenize(dataset: Dataset, settings: TokenizeStageSettings) -> int:
    """Returns how many patents were tokenized."""
    catalogue, settings = read_catalogue(dataset).require(), with_table(dataset, settings)
    spec = TokenSpec(encoder=encoder_of(settings), max_tokens=settings.max_tokens)
    with replacing(TokenStore(dataset, spec), settings.force):
        count = _tokenize(dataset, spec, plan_tokens(catalogue, spec, settings.force), settings)
    say(f"Tokenized {count:,} patents; all {len(catalogue):,} have tokens.")
    return count


@stage("embed", writes=True)
def embed(dataset: Dataset, settings: EmbedSettings) -> int:
    """Tokenizes what lacks tokens. Returns how many patents were embedded, over all streams."""
    catalogue, settings = read_catalogue(dataset).require(), with_table(dataset, settings)
    specs = [choose_spec(settings, stream) for stream in dict.fromkeys(settings.stream)]
    count = 0
    for spec in specs:
        with replacing(EmbeddingStore(dataset, spec), settings.force) as salt:
            count += _embed(catalogue, spec, settings, settings.precision, salt)
    return count


def ensure_embedded(
    dataset: Dataset,
    settings: FlowSettings,
    stream: Stream = "sections",
    spec: EmbeddingSpec | None = None,
) -> EmbeddingSpec:
    """Embed what `spec` lacks, saying so first. Without `spec`, the settings choose it."""
    catalogue = read_catalogue(dataset.require()).require()
    if spec is None:
        choice = EmbeddingChoice.model_validate(settings, from_attributes=True)
        spec = choose_spec(with_table(dataset, choice), stream)
    if missing := EmbeddingStore(dataset, spec).locate(catalogue.text_hashes).missing.sum():
        say(f"{missing:,} patents lack the `{spec.stream}` stream, so it is embedded first.")
        with building(dataset):
            precision = dataset.info().settings.get("precision", "auto")
            _embed(read_catalogue(dataset), spec, settings, precision)
    return spec


def _tokenize(dataset: Dataset, spec: TokenSpec, jobs: list[TokenJob], settings: FlowSettings) -> int:
    count = sum(len(job.rows) for job in jobs)
    if jobs:
        longest = LONGEST_QUICK_GROUP if table_folder(spec.encoder) else LONGEST_GROUP
        tasks = groups(jobs, settings, longest, quick=True)
        calls = [{"dataset": dataset, "spec": spec, "jobs": some} for some in tasks]
        fan_out(tokenize_shards, calls, settings, title="Tokenizing", total=count, unit="patents")
    return count


def _embed(
    catalogue: Catalogue,
    spec: EmbeddingSpec,
    settings: FlowSettings,
    precision: Precision,
    salt: str = "",
) -> int:
    dataset, jobs = catalogue.dataset, plan_tokens(catalogue, spec.tokens)
    now, later = split_tokenizing(
        jobs, overlap=bool(jobs) and not spec.is_table and all_have_gpus(settings)
    )
    _tokenize(dataset, spec.tokens, now, settings)
    plan = plan_embedding(catalogue, spec, later, bool(salt))
    if plan.shards:
        say(
            f"Embedding {plan.patents:,} patents with {spec.encoder.name}: "
            f"{'about ' if plan.estimated else ''}{plan.tokens:,} tokens, "
            f"about {decimal(plan.size)} to store."
        )
        longest = LONGEST_QUICK_GROUP if spec.is_table or all_have_gpus(settings) else LONGEST_GROUP
        shared = {"dataset": dataset, "spec": spec, "precision": precision}
        calls = [
            shared | {"shards": shards, "part": part, "salt": salt}
            for part, shards in enumerate(groups(plan.shards, settings, longest, spec.is_table), 1)
        ]
        fan_out(
            embed_shards,
            calls,
            settings,
            title="Embedding",
            total=plan.tokens,
            unit="tokens",
            gpu=not spec.is_table,
            cpu_advice=None if spec.is_table else SMALLER_SETTINGS,
        )
    folder = EmbeddingStore(dataset, spec).folder
    summary = f"Embedded {plan.patents:,} patents; all {len(catalogue):,} are in {folder}."
    say(summary)
    publish(dataset, "embeddings", inert_markdown(summary))
    return plan.patents
