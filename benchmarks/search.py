"""Speed, memory and recall of the index, on synthetic patents. `--data` takes real vectors instead.

Each step runs in a process of its own, so that its peak memory shows. No encoder is loaded.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyarrow as pa

from msabert.notices import collected
from msabert.patent.record import Patent
from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.entries import Entry, Terms, vocabulary
from msabert.pipeline.search.keywords import by_keywords
from msabert.pipeline.search.novelty import earlier_distances
from msabert.pipeline.search.searcher import Searcher
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.embeddings.tokens import EncoderRef
from msabert.storage.index import writer as index_writer
from msabert.storage.index.index import require_info
from msabert.storage.index.table import Filter, key_of, matrix, packed, schema

WIDTH, TOPICS, WORDS, VOCABULARY, BATCH, QUERIES = 384, 2000, 100, 50_000, 5000, 100
FIRST_DAY, DAYS = 725_000, 14_000
SPEC = EmbeddingSpec(
    encoder=EncoderRef(name="synthetic", revision="0"),
    max_tokens=0,
    window=32,
    dtype="float16",
    stream="sections",
    width=WIDTH,
)
TERMS = Terms.of(" ".join(f"w{n}" for n in range(VOCABULARY)))


def synthetic(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Vectors around overlapping topics, and words by Zipf's law of which half go with the topic."""
    fixed, draw = np.random.default_rng(0), np.random.default_rng(seed + 1)
    basis = fixed.standard_normal((48, WIDTH), np.float32)
    topics = draw.integers(TOPICS, size=count)
    place = fixed.standard_normal((TOPICS, 48), np.float32)[topics]
    place += draw.standard_normal((count, 48), np.float32)
    vectors = unit(unit(place @ basis) + 0.02 * draw.standard_normal((count, WIDTH), np.float32))
    words = (VOCABULARY ** draw.random((count, WORDS))).astype(int)
    words[:, ::2] = (words[:, ::2] + 17 * topics[:, None]) % VOCABULARY
    return vectors.astype(np.float16), words


def batches(count: int, real: np.ndarray | None) -> Iterator[pa.Table]:
    for start in range(0, count, BATCH):
        keys = np.arange(start, min(count, start + BATCH)) + 1
        vectors, words = synthetic(len(keys), start)
        ends = np.arange(len(keys) + 1, dtype=np.int32) * WORDS
        stems = pa.ListArray.from_arrays(ends, pa.array(TERMS.stems).take(words.ravel()))
        texts = pa.compute.binary_join(stems, " ").to_pylist()
        days = FIRST_DAY + keys * 7919 % DAYS
        columns = {
            "key": keys,
            **dict.fromkeys(("id", "title"), keys.astype(str)),
            "shard": [""] * len(keys),
            "row": 0 * keys,
            "published": days,
            "filed": days - 700,
            "earliest": days - 700,
            "section": 0 * keys + ord("H"),
            "codes": [f" H01M{key % 50 + 1}/00" for key in keys],
            "links": [[key_of(str(key)), 0, 0, 0] for key in keys],
            "vector": list(vectors if real is None else real[keys - 1]),
            "terms": pa.ListArray.from_arrays(ends, TERMS.slots[words.ravel()]),
            "counts": pa.ListArray.from_arrays(ends, np.ones(words.size, np.uint8)),
            "words": texts,
            "vocabulary": list(map(vocabulary, texts)),
            "text": [packed(("", text, "", "")) for text in texts],
        }
        yield pa.table(columns, schema(WIDTH))


def build(folder: str, count: int, real: np.ndarray | None) -> str:
    index_writer.EXACT_PATENTS = 0
    dataset = Dataset.at(folder)
    dataset.save(synthetic=True)
    writer = index_writer.IndexWriter(dataset, SPEC, "", WIDTH)
    writer.add(batches(count, real))
    return f"indexed {writer.finish('').patents:,} patents"


def open_index(folder: str) -> Searcher:
    return Searcher(Dataset.at(folder), require_info(Dataset.at(folder)))


def median_milliseconds(call: Callable[..., object], arguments: list) -> float:
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def search(folder: str, vectors: np.ndarray) -> str:
    searcher, entries = open_index(folder), []
    for vector, words in zip(vectors, synthetic(len(vectors), 1)[1], strict=True):
        text = " ".join(TERMS.stems[word] for word in words)
        entries.append(Entry.of(Patent("query", abstract=text, cpc=("H01M4/13",)), vector))

    def timed(wanted: Filter) -> float:
        def query(entry: Entry) -> None:
            searcher.closest(entry, searcher.scope(entry, wanted), 10)
            searcher.novelty.measure(entry)

        return median_milliseconds(query, entries)

    half = FIRST_DAY + DAYS // 2
    plain, dated, coded = map(timed, (Filter(), Filter(half), Filter(half, ("H01M4/",))))
    short = [
        Entry.of(Patent("query", abstract=" ".join(e.patent.abstract.split()[:3])), e.vector)
        for e in entries
    ]

    def typed(find: Callable[..., object]) -> float:
        with collected(private=True):
            return median_milliseconds(
                lambda e: find(searcher, e, searcher.scope(e, Filter()), 10), short
            )

    typed(by_keywords)  # Warms the index of words.
    return (
        f"a query with its novelty: {plain:.0f} ms, {dated:.0f} with a date, {coded:.0f} with a code; "
        f"three words: {typed(by_keywords):.0f} ms, "
        f"and {typed(Searcher.closest):.0f} without rare words and passages"
    )


def compare(folder: str, queries: np.ndarray) -> str:
    index = open_index(folder).index
    vectors, shares = index.vectors().astype(np.float32), []
    bare = median_milliseconds(vectors.__matmul__, list(queries.astype(np.float32)))
    cosines = queries.astype(np.float32) @ vectors.T
    for wanted in (Filter(), Filter(FIRST_DAY + DAYS // 2), Filter(None, ("H01M4/",))):
        exact = np.argpartition(np.where(index.allowed(wanted), -cosines, np.inf), 10)[:, :10]
        found = (matrix(index.by_vector(query, wanted, 100)["links"])[:, 0] for query in queries)
        pairs = zip(index.facts.links[exact, 0], found, strict=True)
        shares.append(f"{np.mean([np.isin(*pair) for pair in pairs]):.1%}")
    return f"a bare product: {bare:.1f} ms; of the exact ten, by the same filters: {', '.join(shares)}"


def novelty(folder: str, exact_pool: int) -> str:
    index = open_index(folder).index
    facts = (index.vectors(), index.facts.published, index.facts.earliest, index.facts.links)
    found, pools = earlier_distances(*facts, exact_pool)
    clustered = np.flatnonzero(pools > exact_pool)
    if not len(clustered):
        return "novelty, all exact"
    sample = np.random.default_rng(0).permutation(clustered)[:500]
    cutoffs = np.where(np.isin(np.arange(len(pools)), sample), facts[2], 0)
    exact = earlier_distances(facts[0], facts[1], cutoffs, facts[3], len(pools))[0][sample]
    error, agreement = np.abs(found[sample] - exact).mean(), np.corrcoef(found[sample], exact)[0, 1]
    return f"novelty by clusters: mean error {error:.4f}, correlation {agreement:.4f}"


def measured(step: Callable[..., str], *arguments: object) -> str:
    start = time.perf_counter()
    text, peak = step(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{text} ({time.perf_counter() - start:.0f} s, peak {peak:.2f} GB)"


def main() -> None:
    steps = {step.__name__: step for step in (search, compare, novelty)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patents", type=int, default=100_000)
    parser.add_argument("--data", action="append", help="an indexed folder, 384 wide; repeats")
    parser.add_argument("--steps", nargs="*", choices=steps, default=list(steps))
    parser.add_argument("--exact-pool", type=int, default=20_000)
    options = parser.parse_args()
    count, real, queries = options.patents, None, synthetic(QUERIES, 1)[0]
    if options.data:
        indexes = (Searcher(d, require_info(d)).index for d in map(Dataset.at, options.data))
        real = np.random.default_rng(0).permutation(np.concatenate([i.vectors() for i in indexes]))
        count, queries = len(real) - QUERIES, real[-QUERIES:]
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        print(pool.submit(measured, build, folder, count, real).result(), flush=True)
        for name in options.steps:
            argument = options.exact_pool if name == "novelty" else queries
            print(pool.submit(measured, steps[name], folder, argument).result(), flush=True)


if __name__ == "__main__":
    main()
