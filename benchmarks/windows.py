"""What the window costs in accuracy, size and time: CPC section on the same patents and split.

Times are CPU seconds of this process. They hold only for a new `--data`, as finished runs are reused.
"""

import argparse
import time

import numpy as np

from benchmarks.plain import embed_dataset, ingest_file
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.data.corpus import Texts
from msabert.pipeline.models.data.problem import load_problem
from msabert.pipeline.models.fit.fitting import baselines_for
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.patents.changes import add_sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="USPTO files")
    parser.add_argument("--data", required=True, help="a new data folder")
    parser.add_argument("--encoder", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--max-tokens", type=int, default=254)
    parser.add_argument("--windows", type=int, nargs="+", default=[512, 32, 1])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    dataset = Dataset.at(options.data)
    catalogue = add_sources(dataset, [ingest_file(dataset, path).key for path in options.files])
    chosen = {"encoder": options.encoder, "max_tokens": options.max_tokens}
    dataset.save(chosen)
    # A large test split, as the differences to be measured are small.
    labels = build_labels(dataset, LabelSettings(split_shares="50/15/35"))
    baselines = baselines_for(Texts(catalogue), load_problem(catalogue, labels, "cpc-section"), True)
    for name, result in baselines.results.items():
        print(f"{name}: {result.test['accuracy']:.3f} on {result.test['patents']:.0f} test patents")

    print("| Window | Accuracy | Each seed | kB a patent | CPU seconds an epoch | a run |")
    for window in options.windows:
        settings = [TrainSettings(**chosen, window=window, seed=seed) for seed in range(options.seeds)]
        spec = choose_spec(settings[0])
        embed_dataset(dataset, spec)
        size = sum(shard.size for shard in EmbeddingStore(dataset, spec).shards()) / len(catalogue)
        start = time.process_time()
        metrics = [train(dataset, each, spec)[0].metrics for each in settings]
        seconds = time.process_time() - start
        scores, epochs = [m.test["accuracy"] for m in metrics], sum(len(m.history) for m in metrics)
        print(
            f"| {window} | {np.mean(scores):.3f} | {', '.join(f'{score:.3f}' for score in scores)} "
            f"| {size / 1000:.1f} | {seconds / epochs:.2f} | {seconds / len(metrics):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
