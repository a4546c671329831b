"""The words and phrases that go with a run's outcome beyond its controls.

One half of the inventions chooses candidates, and the other half tests them. In each half, a term's
effect is its coefficient in a linear regression on the term, the controls and the text's length.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.linalg import splu

from msabert.notices import MsabertError, Remedy
from msabert.patent.record import SECTIONS
from msabert.pipeline.measures.terms import Terms
from msabert.pipeline.models.data.controls import values_in
from msabert.pipeline.models.data.problem import SECTION_CHARACTERS, encoded
from msabert.storage.labels.labels import Labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.records import Target
from msabert.storage.runs.runs import Run
from msabert.storage.runs.words import Effect, WhichWords

METHOD = 1
"""Raise it when the results change, so that stored ones are found again."""
MOST_PATENTS = 20_000
LEAST_USERS = 5
"""In each half, for a term or a class to be considered."""
CANDIDATES = 50
CANDIDATE_Z = 2.5
ERROR = 0.01
"""The chance that anything is listed when no term has an effect."""
FALSE_SHARE = 0.05
"""The share of listed terms that may be expected to have none."""
PROBES = 32
RARE = 50
"""A phrase is rare if at most so many patents use it, and at most one in twenty."""
COPIED, COPIED_SHARE = 4, 0.15
"""Two patents are near copies if they share so many rare phrases, and this share of their phrases."""
BLOCK = 256


def which_words(catalogue: Catalogue, labels: Labels, run: Run) -> WhichWords:
    frame, notes = _patents(catalogue, labels, run)
    sections = [name for name in SECTIONS if run.metrics.sections.get(name, 1)]
    terms = Terms.read(catalogue, frame.index.to_numpy(), sections, characters=SECTION_CHARACTERS)
    frame["length"] = np.log1p(terms.lengths()[frame.index])
    controls = values_in(catalogue, labels, run.config.controls).features(frame.index.to_numpy())
    # The penalty hardly touches a constant as large as this.
    design = sparse.hstack([controls, frame[["length"]].assign(constant=100.0).to_numpy()], "csr")
    found, used = _presence(terms, frame.index)
    rows = _halves(frame, _near_copies(used[:, terms.is_phrase(found)]))
    common = np.flatnonzero(np.minimum(*(used[r].getnnz(0) for r in rows)) >= LEAST_USERS)
    names, used = list(map(terms.text, found[common])), used[:, common]
    effects = list(_effects(frame, rows, names, used, design, run.config.target)) if names else []
    beyond = ", ".join(control.name for control in run.config.controls)
    summary = [
        f"Words and phrases were chosen on {len(rows[0]):,} inventions and tested on {len(rows[1]):,} "
        f"others, beyond {beyond}{' and ' * bool(beyond)}the length of the text.",
        f"{len(effects):,} held up, at a false discovery rate of {FALSE_SHARE:.0%}."
        if effects
        else "None held up, so no word is listed.",
    ]
    return WhichWords(effects=effects, sections=sections, summary=" ".join(summary + notes))


def _effects(
    frame: pd.DataFrame,
    rows: list[np.ndarray],
    names: list[str],
    used: sparse.csr_matrix,
    design: sparse.csr_matrix,
    target: Target,
) -> Iterator[Effect]:
    counts, (choosing, testing) = used.getnnz(0), (_Half(used[r], design[r]) for r in rows)
    outcomes, tested = dict(_outcomes(frame["label"], target, rows)), frame.iloc[rows[1]]
    for label, outcome in outcomes.items():
        chosen, promise = _choose(choosing, choosing.beyond(outcome[rows[0]]), names)
        signs, residuals = np.sign(promise), testing.beyond(outcome[rows[1]])
        # The candidates must first hold up together, each weighted by its evidence so far.
        together = testing.used[:, chosen] @ (signs * (promise**2 - 4))
        if stats.norm.sf(np.divide(*testing.regress(residuals, together[:, None]))) > ERROR / len(
            outcomes
        ):
            continue
        slopes, errors = testing.regress(residuals, testing.used[:, chosen].toarray())
        scores, margins = (signs * slopes / errors).round(6), stats.norm.ppf(0.975) * errors
        holds = stats.false_discovery_control(stats.norm.sf(scores)) <= FALSE_SHARE
        for n in sorted(np.flatnonzero(holds & (np.abs(slopes) > margins)), key=lambda n: -scores[n]):
            # The shortest text among those whose outcome went the term's way.
            users = testing.used[:, chosen[n]].indices
            best = np.lexsort((tested["length"].iloc[users], signs[n] * residuals[users] <= 0))[0]
            yield Effect(
                label=label,
                term=names[chosen[n]],
                effect=slopes[n],
                margin=margins[n],
                patents=counts[chosen[n]],
                example=tested["id"].iloc[users[best]],
            )


def _patents(catalogue: Catalogue, labels: Labels, run: Run) -> tuple[pd.DataFrame, list[str]]:
    """The run's labelled patents by position, in random order, and what was left out."""
    if run.config.shared:
        raise MsabertError(
            f"{run.name} was exported without its patents.", Remedy("Give {run} the full run.")
        )
    frame = run.table("patents", ["id", "split", "label", "title"])
    frame, count, notes = frame.set_axis(catalogue.find(frame["id"])), len(frame), []
    frame = frame[frame.index >= 0].sample(frac=1, random_state=0)
    if len(frame) > MOST_PATENTS:
        notes.append(f"They and the counts come from a sample of {MOST_PATENTS:,} patents.")
    lost, frame = count - len(frame), frame[:MOST_PATENTS]
    # An id such as `row-1` may name another document in another folder.
    titles = catalogue.table(["title"], frame.index.to_numpy())[0].to_numpy()
    same = frame["title"].fillna("").to_numpy() == titles
    if not same.any():
        raise MsabertError(
            f"{catalogue.dataset} holds none of the patents of {run.name}.",
            Remedy("Give {data} the folder in which it was trained."),
        )
    if lost := lost + (~same).sum():
        notes.append(f"{lost:,} of the run's patents are no longer in the folder.")
    groups = labels.held(catalogue, ["group"])["group"].reindex(frame.index)
    return frame.assign(group=groups.astype(object).fillna(frame["id"]))[same], notes


def _near_copies(phrases: sparse.csr_matrix) -> np.ndarray:
    """Which rows are much like an earlier one. An applicant's batch is one piece of evidence."""
    users, sizes = phrases.getnnz(0), np.sqrt(phrases.getnnz(1))
    rare = phrases[:, (users > 1) & (users <= min(RARE, len(sizes) / 20))]
    copies, by_phrase = np.zeros(len(sizes), bool), rare.T.tocsr()
    for start in range(0, len(sizes), BLOCK):
        shared = (rare[start : start + BLOCK] @ by_phrase).tocoo()
        later, earlier = shared.row + start, shared.col
        alike = shared.data >= np.maximum(COPIED, COPIED_SHARE * sizes[later] * sizes[earlier])
        copies[later[alike & (earlier < later)]] = True
    return copies


def _halves(frame: pd.DataFrame, copies: np.ndarray) -> list[np.ndarray]:
    """Rows of `frame`, one of each invention. Only training patents choose."""
    first = ~frame["group"].duplicated().to_numpy() & ~copies
    choosing = np.flatnonzero(first & (frame["split"] == "train").to_numpy())[: first.sum() // 2]
    return [choosing, np.setdiff1d(np.flatnonzero(first), choosing)]


def _presence(terms: Terms, patents: pd.Index) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The terms, words first, and which of the patents use each."""
    blocks = [pd.DataFrame({"row": [], "term": []}, dtype=np.int64)]
    for phrases in (False, True):
        for users, used in terms.uses(phrases):
            blocks.append(
                pd.DataFrame({"row": patents.get_indexer(users), "term": used}).drop_duplicates()
            )
    pairs = pd.concat(blocks)
    blocks.clear()
    columns, found = pd.factorize(pairs["term"], sort=True)
    entries = np.ones(len(pairs), np.float32), (pairs["row"], columns)
    return found.to_numpy(), sparse.csr_matrix(entries, (len(patents), len(found)))


def _outcomes(
    label: pd.Series, target: Target, rows: Sequence[np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    truth, classes = encoded(label, target), target.classes
    if not classes:
        yield "", truth - truth.mean()
    for number in range(len(classes) == 2, len(classes)):
        inside = truth == number
        if all(LEAST_USERS <= inside[r].sum() <= len(r) - LEAST_USERS for r in rows):
            yield str(classes[number]), inside


class _Half:
    def __init__(self, used: sparse.csr_matrix, design: sparse.csr_matrix) -> None:
        self.used, self._design = used.tocsc(), design
        # A slight penalty lets the controls' features repeat each other.
        gram = design.T @ design + sparse.identity(design.shape[1])
        self._solve = splu(gram.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
        noise = np.random.default_rng(0).choice([-1.0, 1.0], (design.shape[0], PROBES))
        self._freedom = np.mean(self.beyond(noise) ** 2)
        """The share of the degrees of freedom that the controls leave."""

    def beyond(self, values: np.ndarray) -> Any:
        """What the controls do not explain."""
        return values - self._design @ self._solve(self._design.T @ values.astype(float))

    def regress(self, residuals: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's coefficient, and its standard error if it had no effect.

        That is the larger of the plain and the robust one. With a rare term and a skewed outcome,
        either alone is too small on one side.
        """
        used = self.beyond(columns)
        spread = np.maximum((used**2).sum(0), 1e-12)
        variance = np.maximum(spread * np.mean(residuals**2), residuals**2 @ used**2) / self._freedom
        # A term that the controls give away has no effect to measure.
        errors = np.where((spread < 1) | (variance < 1e-18), np.inf, np.sqrt(variance) / spread)
        return residuals @ used / spread, errors


def _choose(half: _Half, residuals: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The candidates and their z-scores, the strongest first, less those that repeat a stronger one."""
    users = half.used.getnnz(0)
    rough = np.abs(residuals @ half.used) / np.sqrt(users * (1 - users / len(residuals)) + 1)
    likely = np.sort(np.argsort(-rough, kind="stable")[: 4 * CANDIDATES])
    scores = np.divide(*half.regress(residuals, half.used[:, likely].toarray())).round(6)
    both = (half.used[:, likely].T @ half.used[:, likely]).toarray()
    words, chosen = [set(names[term].split()) for term in likely], list[int]()
    for n in np.argsort(-np.abs(scores), kind="stable"):
        repeats = (words[n] & words[m] and both[n, m] > both[n, n] / 2 for m in chosen)
        if abs(scores[n]) >= CANDIDATE_Z and len(chosen) < CANDIDATES and not any(repeats):
            chosen.append(n)
    return likely[chosen], scores[chosen]
