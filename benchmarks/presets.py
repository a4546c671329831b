"""The default, a token table, beside `--preset small`, on real patents.

    python -m benchmarks.presets week --folder DIR

`build` times the first `build-dataset` with each, and `accuracy` then trains on the CPC section.
`rate` times `tokenize` and `embed` on long sections, beside model2vec's `encode`. `search` times a
cold search. The steps share the data folders in DIR.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import samples
from benchmarks.commands import seconds
from benchmarks.plain import embed_dataset
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.settings.embedding import SMALL_ENCODER, EmbeddingChoice
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import list_runs

PRESETS = {"small": ["--preset", "small"], "fast": []}
command = partial(seconds, "-m", "msabert")


def build(folder: Path, files: list[str]) -> None:
    times = []
    for preset in PRESETS:
        data = folder / preset
        times.append(command("build-dataset", "--data", data, "--files", *files, *PRESETS[preset]))
    print(f"First build: small {times[0]:.0f} s, fast {times[1]:.0f} s: {times[1] / times[0]:.2f}x")


def accuracy(folder: Path, files: list[str]) -> None:
    for preset in PRESETS:
        command("train", "--data", folder / preset, "--task", "cpc-section")
        metrics = list_runs(Dataset.at(folder / preset))[0].metrics
        print(
            f"{preset}: accuracy {metrics.validation['accuracy']:.3f} on validation, "
            f"{metrics.test['accuracy']:.3f} on test; "
            f"TF-IDF {metrics.baselines['tf-idf'].test['accuracy']:.3f}"
        )


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _rate(data: Path, patents: list[Patent], choice: EmbeddingChoice) -> tuple[int, float]:
    """Tokens, and the median seconds from stored text to Zarr. A first round loads the encoder."""
    shutil.rmtree(data, ignore_errors=True)
    dataset, spec, times = samples.stored(data, patents), choose_spec(choice), []
    for _ in range(4):
        for part in ("tokens", "embeddings"):
            shutil.rmtree(data / part, ignore_errors=True)
        times.append(_timed(partial(embed_dataset, dataset, spec)))
    tokens = sum(sum(map(sum, shard.lengths)) for shard in TokenStore(dataset, spec.tokens).shards())
    return tokens, median(times[1:])


def rate(folder: Path, files: list[str]) -> None:
    from model2vec import StaticModel

    fast = Dataset.at(folder / "fast")
    table = fast.info().settings["encoder"]
    patents = list(read_catalogue(fast).patents())
    tokens, took = _rate(folder / "rate", patents[:6], EmbeddingChoice(encoder=SMALL_ENCODER))
    small, peer = tokens / took, StaticModel.from_pretrained(table)
    print(f"MiniLM: {small:,.0f} tokens/s")
    tokens, took = _rate(folder / "rate", patents, EmbeddingChoice(encoder=table))
    print(f"Table: {tokens / took:,.0f} tokens/s, {tokens / took / small:.0f}x")
    texts = [text for patent in patents for text in patent.sections]
    theirs = tokens / median(_timed(partial(peer.encode, texts, max_length=4096)) for _ in range(3))
    print(f"model2vec's encode: {theirs:,.0f} tokens/s; ours is {tokens / took / theirs:.2f} of it")
    short = [Patent(p.id, title=p.title, abstract=p.abstract) for p in patents]
    _rate(folder / "rate", short, EmbeddingChoice(encoder=table))
    size = sum(f.stat().st_size for f in (folder / "rate/embeddings").rglob("*") if f.is_file())
    print(f"A title and abstract take {size / len(short):,.0f} bytes of embeddings")


def search(folder: Path, files: list[str]) -> None:
    [patent], draft = samples.patents(files, 1), folder / "draft.md"
    draft.write_text(f"# A draft\n\n## Abstract\n{patent.abstract}\n\n## Claims\n{patent.claims}\n")
    times = []
    for preset in PRESETS:
        command("build-index", "--data", folder / preset)
        times.append(median(command("search", draft, "--data", folder / preset) for _ in range(3)))
    print(f"A cold search: small {times[0]:.1f} s, fast {times[1]:.1f} s: {times[1] / times[0]:.2f}x")


def main() -> None:
    steps = {step.__name__: step for step in (build, accuracy, rate, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=1, help="a file of patents, or a folder of them")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    options = parser.parse_args()
    for name in options.steps:
        steps[name](options.folder, options.files)


if __name__ == "__main__":
    main()
