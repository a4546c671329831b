"""An epoch at window 32 against one at window 1, and a whole run, on synthetic rows.

Speed does not depend on the values, so this needs no encoder, no data and no Zarr.
"""

import argparse
import tempfile
import time

import numpy as np
import pandas as pd
import torch

from msabert.pipeline.training.corpus import Corpus
from msabert.pipeline.training.epochs import run_epochs
from msabert.pipeline.training.network import Trainer
from msabert.pipeline.training.problem import Problem
from msabert.pipeline.training.soft_targets import label_targets
from msabert.settings.training import RecipeSettings
from msabert.storage.checkpoints import Checkpoint
from msabert.storage.embeddings import DocumentRows
from msabert.storage.folder import Folder
from msabert.storage.labels import Task
from msabert.storage.runs import Target

SECTION_TOKENS = np.array([12, 131, 1222, 14038])
"""The thesis's mean section lengths, at five characters a token."""


def synthetic_trainer(
    patents: int, window: int, options: argparse.Namespace
) -> tuple[Trainer, Problem]:
    random = np.random.default_rng(0)
    tokens = np.minimum(SECTION_TOKENS * random.lognormal(0, 0.4, (patents, 4)), options.max_tokens)
    lengths = np.ceil((tokens + 2) / window).astype(int)
    pool = random.normal(size=(4 * lengths.max(), options.width)).astype(np.float16)
    documents = {
        str(n): DocumentRows(tuple(pool[random.integers(len(pool) - k) :][:k] for k in each), ())
        for n, each in enumerate(lengths)
    }
    splits = random.choice(["train", "validation", "test"], patents, p=[0.7, 0.15, 0.15])
    frame = pd.DataFrame({"split": splits, "truth": random.integers(8, size=patents)}, list(documents))
    task = Task(name="synthetic", column="synthetic", kind="multiclass", meaning="")
    problem = Problem(Target(task=task, classes=list(range(8))), frame, "")
    corpus = Corpus("msabert", options.width, lambda ids: [documents[i] for i in ids], {})
    return Trainer(corpus, RecipeSettings(patience=0), [label_targets(problem)], seed=0), problem


def epoch_seconds(window: int, options: argparse.Namespace, repeats: int) -> float:
    trainer, _ = synthetic_trainer(options.patents, window, options)
    seconds = []
    for number in range(1, repeats + 1):
        start = time.perf_counter()
        trainer.epoch(number)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patents", type=int, default=1000 if gpu else 180, help="for the epochs")
    parser.add_argument("--run-patents", type=int, default=6000 if gpu else 0, help="0 skips the run")
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--max-tokens", type=int, default=4096)
    options = parser.parse_args()

    print(torch.cuda.get_device_name() if gpu else f"CPU, {torch.get_num_threads()} threads", options)
    default, thesis = epoch_seconds(32, options, repeats=4), epoch_seconds(1, options, repeats=2)
    print(
        f"An epoch: {default:.3f} s at window 32, {thesis:.2f} s at window 1: {thesis / default:.1f}x"
    )
    if options.run_patents:
        trainer, problem = synthetic_trainer(options.run_patents, 32, options)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            run_epochs(trainer, [problem], Checkpoint(Folder(folder), "fit"))
            seconds = time.perf_counter() - start
        print(
            f"All {trainer.recipe.epochs} epochs on {options.run_patents:,} patents, with validation "
            f"and checkpoints, without baselines: {seconds:.1f} s"
        )


if __name__ == "__main__":
    main()
