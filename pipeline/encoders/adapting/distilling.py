"""Distil a token table from an encoder and some patents' text. No label or code is read."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from model2vec_rs import Tokenizer
from scipy import fft, sparse
from torch.nn import functional

from msabert.notices import MsabertError, advance, say
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.embedder import load_encoder
from msabert.pipeline.encoders.token_table import damped_counts, save_table, token_counts
from msabert.pipeline.encoders.tokenizing import plain_tokenizer
from msabert.pipeline.encoders.transformer.encoder import load_network
from msabert.pipeline.encoders.vectors import Pooler, load_pooler, unit
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.embeddings.tokens import Sequences, offsets_of, places_within
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.adapted_encoders import Change, SplitFigures, Workspace
from msabert.storage.runs.checkpoints import Progress

LEAST_WEIGHT = 0.3
PENALTY = 0.2
SOLVER_STEPS = 25
LEARNING_RATE = 0.001
SHARPNESS = 5
KEPT_SHARES = (0.5, 0.15)
"""Of the distinct tokens of a pair's short side and of its long side, in each contrastive step."""
LEAST_KEPT = 8
LEAST_USES = 3
"""A token that fewer patents use is treated as unused, so that a table does not give it away."""
PRIOR_DOCUMENTS = 200
"""The vocabulary counts as so many documents, so that a table of few patents serves others too."""

MOST_PATENTS = 20_000
SECTION_TOKENS = 2048
TEACHER_BATCH = 2048
"""Texts between two chances of a checkpoint."""
TEACHER_PERCENT = 90
FEW_PATENTS = 2000
"""The teacher reads less of such a folder, so that its table costs less than embedding it would."""
LEAST_TAUGHT, LEAST_ALONE = 60_000, 4000
"""Tokens that it then still reads in passages, if there are so many, and alone."""
MOST_PASSES = 30
"""Over the pairs, however many `--steps` there are."""


@dataclass(frozen=True)
class TokenTable:
    rows: np.ndarray
    vocabulary: str

    def save(self, folder: Path) -> None:
        save_table(folder, self.rows, self.vocabulary)


def distil(
    catalogue: Catalogue, splits: dict[str, list[str]], settings: AdaptSettings, workspace: Workspace
) -> tuple[TokenTable, dict[str, Any]]:
    """The table, and the fields that it adds to its record."""
    teacher = load_pooler(EmbeddingChoice(encoder=settings.encoder))
    vocabulary = plain_tokenizer(teacher.spec.encoder)
    tokenizer, random = Tokenizer.from_str(vocabulary.to_str()), np.random.default_rng(settings.seed)
    if len(splits["train"]) > MOST_PATENTS:
        say(f"The table learns from a sample of {MOST_PATENTS:,} of them.")
    tokens = {
        split: _read(
            catalogue,
            ids,
            MOST_PATENTS if split == "train" else settings.test_passages,
            tokenizer,
            random,
        )
        for split, ids in splits.items()
    }
    if not len((training := tokens["train"]).ids):
        raise MsabertError(
            f"{catalogue.dataset} has no training text that {settings.encoder} can read."
        )
    size, count = max(2, settings.sequence_tokens - 2), tokenizer.vocab_size
    budget, known = settings.teacher_tokens, np.arange(count)
    if len(catalogue) <= FEW_PATENTS and not teacher.spec.is_table:
        budget = min(budget, max(LEAST_TAUGHT, len(training.ids) // 2))
        everything = _read(catalogue, catalogue.ids.to_pylist(), FEW_PATENTS, tokenizer, random)
        used = np.flatnonzero(token_uses(_by_patent(everything), count))
        known = np.union1d(used, random.permutation(count)[: max(0, LEAST_ALONE - len(used))])
    passages = {
        split: _passages(
            texts, size, budget if split == "train" else size * settings.test_passages, random
        )
        for split, texts in tokens.items()
    }
    alone = Sequences(known.astype(np.int32), np.arange(len(known) + 1))
    vectors = _teach(
        teacher, Sequences.join([alone, *passages.values()]), tokenizer, settings, workspace
    )
    singles, *taught = np.split(vectors, np.cumsum([len(known), *map(len, passages.values())])[:-1])
    if len(known) < count:
        inputs = load_network(teacher.spec.encoder).get_input_embeddings().weight.detach()
        singles = completed(singles, known, inputs.float().numpy()[:count])
    centre = taught[0].mean(0) if len(taught[0]) > 1 else singles.mean(0)
    targets = {split: unit(found - centre) for split, found in zip(passages, taught, strict=True)}

    uses = token_uses(patents := _by_patent(training), count)
    weights = token_weights(uses, len(patents))
    weights[[id for id, token in vocabulary.get_added_tokens_decoder().items() if token.special]] = 0
    counts = {split: weighted(token_counts(p, count), weights) for split, p in passages.items()}
    first = unit(singles - singles.mean(0))
    fitted = fit_to_teacher(first, uses, counts["train"], targets["train"])
    figures = {
        split: SplitFigures(
            patents=len(tokens[split]) // len(SECTIONS),
            cosine=Change(
                before=_mean_cosine(counts[split] @ first, targets[split]),
                after=_mean_cosine(counts[split] @ fitted, targets[split]),
            ),
        )
        for split in passages
        if split != "train" and len(passages[split])
    }

    documents = weighted(damped_counts(patents, count), weights)
    rows = fitted @ principal_axes(fitted, documents, settings.width)
    batches = _batches(training, settings, random)
    bags, rate = distinct(training, count), settings.learning_rate or LEARNING_RATE
    pairs = ((bags.take(short), bags.take(long)) for short, long in batches)
    rows = contrast(rows, uses, weights, pairs, settings.seed, rate)
    advance(100 - TEACHER_PERCENT)
    table = TokenTable(mixed(rows * weights[:, None]), vocabulary.to_str())
    facts = {"patents": len(patents), "least_uses": LEAST_USES}
    return table, {"steps": len(batches), "figures": figures} | facts


def _by_patent(sections: Sequences) -> Sequences:
    return Sequences(sections.ids, sections.offsets[:: len(SECTIONS)])


def _read(
    catalogue: Catalogue,
    ids: Sequence[str],
    most: int,
    tokenizer: Tokenizer,
    random: np.random.Generator,
) -> Sequences:
    """The four sections of up to `most` of these patents, in the order of their ids."""
    chosen = np.sort(random.permutation(catalogue.positions(ids))[:most])
    places, pieces = [chosen[:0]], [Sequences.of([])]
    for positions, table in catalogue.placed_tables(SECTIONS, chosen):
        texts = np.column_stack([column.to_numpy() for column in table.columns]).ravel().tolist()
        places.append(positions)
        pieces.append(Sequences(*tokenizer.tokenize(texts, SECTION_TOKENS)))
    order = np.argsort(np.concatenate(places))[:, None] * len(SECTIONS) + np.arange(len(SECTIONS))
    return Sequences.join(pieces).take(order.ravel())


def _passages(sections: Sequences, size: int, tokens: int, random: np.random.Generator) -> Sequences:
    """A sample of at most so many tokens, in which the sections' starts are the likeliest."""
    owners, numbers = places_within(-(-sections.lengths // size))
    lengths = np.minimum(size, sections.lengths[owners] - size * numbers)
    order = np.argsort(random.exponential(1.0 + numbers))
    chosen = order[lengths[order].cumsum() <= tokens]
    # Batches of one length need no padding.
    chosen = chosen[np.argsort(-lengths[chosen], kind="stable")]
    return Sequences.gather(
        sections.ids, (sections.offsets[owners] + size * numbers)[chosen], lengths[chosen]
    )


def _teach(
    teacher: Pooler,
    texts: Sequences,
    tokenizer: Tokenizer,
    settings: AdaptSettings,
    workspace: Workspace,
) -> np.ndarray:
    """The teacher's vector of each text. This is nearly all of the work, so it has checkpoints."""
    vectors, done = np.zeros((len(texts), teacher.width), np.float16), 0
    if stored := workspace.checkpoint.read():
        done = len(stored[1]["vectors"])
        vectors[:done] = stored[1]["vectors"]
        say(f"Resuming after {done:,} of {len(texts):,} texts.")
    percent = TEACHER_PERCENT * texts.offsets // texts.offsets[-1]
    advance(int(percent[done]))
    load_encoder(teacher.spec).announce()
    prompt = tokenizer.tokenize(teacher.pooling.prompt("document").rstrip())[0]
    saved_at = time.monotonic()
    for start in range(done, len(texts), TEACHER_BATCH):
        batch = texts.between(start, stop := min(len(texts), start + TEACHER_BATCH))
        ids = np.insert(
            batch.ids, np.repeat(batch.offsets[:-1], len(prompt)), np.tile(prompt, len(batch))
        )
        vectors[start:stop] = teacher.of_tokens(Sequences(ids, offsets_of(batch.lengths + len(prompt))))
        if stop == len(texts) or time.monotonic() - saved_at >= settings.checkpoint_seconds:
            workspace.checkpoint.write(Progress(), {"vectors": vectors[:stop]})
            saved_at = time.monotonic()
        advance(int(percent[stop] - percent[start]))
    return vectors.astype(np.float32)


def _batches(
    sections: Sequences, settings: AdaptSettings, random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each step, places in `sections`: of some patents' last section, and of one before it."""
    present = (sections.lengths > 0).reshape(-1, len(SECTIONS))
    patents = np.flatnonzero(present.sum(1) > 1)
    size, batches = min(settings.batch_size, len(patents)), []
    for _ in range(min(settings.steps, MOST_PASSES * len(patents) // settings.batch_size) * (size > 1)):
        chosen = random.choice(patents, size, replace=False)
        last = len(SECTIONS) - 1 - present[chosen, ::-1].argmax(1)
        earlier = present[chosen] & (np.arange(len(SECTIONS)) < last[:, None])
        short = (earlier * (1 + random.random(earlier.shape))).argmax(1)
        batches.append((len(SECTIONS) * chosen + short, len(SECTIONS) * chosen + last))
    return batches


def _mean_cosine(vectors: np.ndarray, targets: np.ndarray) -> float:
    return float((unit(vectors) * targets).sum(1).mean())


def token_uses(patents: Sequences, vocabulary: int) -> np.ndarray:
    uses = np.bincount(damped_counts(patents, vocabulary).indices, minlength=vocabulary)
    return np.where(uses >= LEAST_USES, uses, 0)


def token_weights(uses: np.ndarray, patents: int) -> np.ndarray:
    """The inverse document frequency of each token, and a little more."""
    return (np.log((1 + patents) / (1 + uses)) + LEAST_WEIGHT).astype(np.float32)


def weighted(counts: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    """Rows of unit length."""
    counts = counts @ sparse.diags(weights)
    lengths = np.sqrt(np.asarray(counts.power(2).sum(1)).ravel())
    return (sparse.diags(1 / np.maximum(lengths, 1e-9)) @ counts).astype(np.float32).tocsr()


def completed(vectors: np.ndarray, known: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The `known` tokens' vectors, and the others' by a regression on the teacher's input rows."""
    inputs, centre = unit(inputs - inputs.mean(0)), vectors.mean(0)
    gram = inputs[known].T @ inputs[known] + np.eye(inputs.shape[1], dtype=np.float32)
    rows = inputs @ np.linalg.solve(gram, inputs[known].T @ (vectors - centre)) + centre
    rows[known] = vectors
    return rows


def fit_to_teacher(
    rows: np.ndarray, uses: np.ndarray, passages: sparse.csr_matrix, targets: np.ndarray
) -> np.ndarray:
    """Ridge regression from weighted counts to the teacher's vectors, shrunk toward `rows`."""
    used = np.intersect1d(passages.indices, np.flatnonzero(uses))
    counts, start = passages[:, used], passages @ rows
    scale = float(np.linalg.norm(start, axis=1).mean()) if len(start) else 1.0
    # Conjugate gradients, for all dimensions at once. Some of a teacher's are constant.
    residual = counts.T @ (scale * targets - start)
    change, direction, size = np.zeros_like(residual), residual.copy(), (residual**2).sum(0)
    for _ in range(SOLVER_STEPS):
        image = counts.T @ (counts @ direction) + PENALTY * direction
        step = size / np.maximum((direction * image).sum(0), 1e-20)
        change += step * direction
        residual -= step * image
        size, before = (residual**2).sum(0), size
        direction = residual + size / np.maximum(before, 1e-20) * direction
    fitted = rows.copy()
    fitted[used] += change
    return fitted


def principal_axes(rows: np.ndarray, documents: sparse.csr_matrix, width: int) -> np.ndarray:
    """(the rows' width, `width`): the directions that hold most of the documents' vectors."""
    vectors = unit(documents @ rows)
    moments = vectors.T @ vectors + PRIOR_DOCUMENTS * rows.T @ rows / np.square(rows).sum()
    return np.linalg.eigh(moments)[1][:, ::-1][:, :width].copy()


def contrast(
    rows: np.ndarray,
    uses: np.ndarray,
    weights: np.ndarray,
    pairs: Iterator[tuple[Sequences, Sequences]],
    seed: int,
    rate: float,
) -> np.ndarray:
    """A step for each batch of pairs, in which each short text learns to pick out its own long one."""
    table, random = torch.tensor(rows), np.random.default_rng([seed, 1])
    table.grad = torch.zeros_like(table)
    optimiser = torch.optim.Adam([table], rate, fused=True)
    for batch in pairs:
        sides = [_thinned(side, share, random) for side, share in zip(batch, KEPT_SHARES, strict=True)]
        counts = token_counts(Sequences.join(sides), len(rows))
        counts.data = weights[counts.indices]
        sums = torch.from_numpy(counts @ table.numpy()).requires_grad_()
        short, long = functional.normalize(sums).chunk(2)
        logits, own = SHARPNESS * short @ long.T, torch.arange(len(short))
        (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)).backward()
        counts.data[uses[counts.indices] == 0] = 0
        table.grad = torch.from_numpy(counts.T @ sums.grad.numpy())  # type: ignore[union-attr]
        optimiser.step()
    return table.numpy()


def mixed(rows: np.ndarray) -> np.ndarray:
    """Rotated, as a network scales each axis to one variance and would magnify the weakest."""
    return fft.dct(rows, norm="ortho")


def distinct(texts: Sequences, vocabulary: int) -> Sequences:
    counts = damped_counts(texts, vocabulary)
    return Sequences(counts.indices, counts.indptr)


def _thinned(texts: Sequences, share: float, random: np.random.Generator) -> Sequences:
    chances = np.maximum(share, LEAST_KEPT / texts.lengths.clip(1))
    kept = random.random(len(texts.ids)) < np.repeat(chances, texts.lengths)
    return Sequences(texts.ids[kept], np.append(0, kept.cumsum())[texts.offsets])
