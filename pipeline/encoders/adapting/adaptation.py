"""Adapting an encoder to a data set: to its words, to which patents are alike, or as a token table."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.encoders.adapting import contrastive, vocabulary
from msabert.pipeline.encoders.adapting.contrastive import (
    Pairs,
    SentenceModel,
    read_citations,
    read_examples,
)
from msabert.pipeline.encoders.adapting.corpus import TrainingText, read_corpus
from msabert.pipeline.encoders.adapting.distilling import LEAST_USES, TokenTable, distil
from msabert.pipeline.encoders.adapting.pretraining import masked_loss, paired_questions, train
from msabert.pipeline.encoders.conventions import conventions, load_tokenizer
from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.encoders.transformer.encoder import load_network
from msabert.pipeline.encoders.transformer.masked import MaskedModel, load_masked_model
from msabert.settings.base import FlowSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.labels.labels import SPLITS, has_labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.adapted_encoders import (
    Adaptation,
    Change,
    SplitFigures,
    Workspace,
    learned_from,
    output_folder,
)

_NOT_IN_RESULT = {*FlowSettings.model_fields, "encoder", "out", "checkpoint_seconds", "citations"}
_UNUSED = {
    "masked": {"objective", "width", "teacher_tokens"},
    "similarity": {"new_words", "min_patents", "section_words", "width", "teacher_tokens"},
    "distil": {"new_words", "min_patents", "section_words", "epochs"},
}
_SHARES = {
    "own_section": "a later section finds its own abstract",
    "same_subclass": "the nearest patent has the same CPC subclass",
}


@dataclass(frozen=True)
class Adapted:
    folder: Path
    record: Adaptation

    def summary(self) -> str:
        """Markdown that also reads well in a terminal."""
        record = self.record
        words = f"{len(record.new_words):,} new words, {len(record.section_tokens)} section tokens, "
        verb = "Distilled a token table from" if record.objective == "distil" else "Adapted"
        lines = [
            f"{verb} {record.base} on {record.patents or len(record.learned_from):,} "
            f"{'synthetic ' if record.synthetic else ''}patents: "
            f"{words * (record.objective == 'masked')}{record.steps:,} steps.",
            "",
        ]
        for split, figures in record.figures.items():
            lines.append(f"- {split} ({figures.patents:,} patents): {'; '.join(_changes(figures))}")
        if not record.figures:
            lines.append("There is no validation or test text, so nothing was measured.")
        return "\n".join([*lines, "", f"It lies in {self.folder}."])


@dataclass(frozen=True)
class _Job:
    """An objective whose input has been read and checked."""

    run: Callable[[Workspace], tuple[MaskedModel | SentenceModel | TokenTable, dict[str, Any]]]
    """Gives the trained model, and the fields that it adds to the record."""
    inputs: Sequence[object] = ()
    """What shapes the result besides the text and the settings."""


def adapt(dataset: Dataset, settings: AdaptSettings) -> Adapted:
    """Do what is missing of this adaptation. It learns from the training split alone."""
    catalogue = read_catalogue(dataset.require()).require()
    ref = resolve_encoder(settings.encoder)
    inherited = set(learned_from(encoder_folder(ref)))
    distilling = settings.objective == "distil"
    if distilling and not has_labels(dataset):
        splits = {"train": catalogue.ids.to_pylist()}
    else:
        splits = _splits(catalogue, inherited)
    choices = settings.model_dump(mode="json", exclude=_NOT_IN_RESULT | _UNUSED[settings.objective])
    job = _JOBS[settings.objective](catalogue, splits, settings)
    hashes = [catalogue.text_hashes[catalogue.positions(ids)] for ids in splits.values()]
    if distilling:
        key = fingerprint(ref.revision, choices, LEAST_USES, *hashes)
    else:
        texts = [
            list(zip(*p, strict=True))
            for p in zip(splits.values(), (h.astype(str).tolist() for h in hashes), strict=True)
        ]
        key = fingerprint(ref.revision, choices, texts, *job.inputs)
    name = f"{Path(ref.name).name}{'-table' if distilling else ''}-{key[:8]}"
    workspace = Workspace(output_folder(dataset, settings.out, name), key)
    if record := workspace.finished():
        return Adapted(workspace.out, record)

    with workspace.held():
        if record := workspace.finished():
            return Adapted(workspace.out, record)
        doing = "Distilling a token table from {} and" if distilling else "Adapting {} to"
        say(f"{doing.format(settings.encoder)} {len(splits['train']):,} training patents.")
        model, findings = job.run(workspace)
        record = Adaptation(
            key=key,
            base=ref.name,
            base_revision=ref.revision,
            objective=settings.objective,
            settings=choices,
            synthetic=dataset.info().synthetic,
            learned_from=sorted(inherited.union([] if distilling else splits["train"])),
            **findings,
        )
        with workspace.publishing(record) as folder:
            _save(model, folder)
    return Adapted(workspace.out, workspace.finished() or record)


def _save(model: MaskedModel | SentenceModel | TokenTable, folder: Path) -> None:
    if isinstance(model, TokenTable):
        model.save(folder)
        return
    model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)


def _by_teacher(catalogue: Catalogue, splits: dict[str, list[str]], settings: AdaptSettings) -> _Job:
    return _Job(partial(distil, catalogue, splits, settings))


def _by_masks(catalogue: Catalogue, splits: dict[str, list[str]], settings: AdaptSettings) -> _Job:
    base = load_masked_model(settings.encoder, trainable=True)
    if settings.new_words and not vocabulary.is_wordpiece(base.tokenizer):
        raise MsabertError(
            f"{settings.encoder} has no WordPiece vocabulary, so words cannot be added to it.",
            Remedy("Pass {new_words} to train it with the vocabulary that it has.", new_words=0),
        )
    tokens = min(settings.sequence_tokens, base.max_length)
    corpora = {
        split: read_corpus(catalogue, ids, settings.section_words, tokens)
        for split, ids in splits.items()
    }
    if not (training := corpora.pop("train")).passages:
        raise MsabertError(
            f"{catalogue.dataset} has no training text.",
            Remedy("Add patents and run {command}.", command="build-labels"),
        )

    def run(workspace: Workspace) -> tuple[MaskedModel, dict[str, Any]]:
        words = vocabulary.learn_words(
            base.tokenizer, training, settings.new_words, settings.min_patents
        )
        sections = vocabulary.missing_section_tokens(base.tokenizer)
        model = vocabulary.extend(base, words, sections)
        steps = train(model, training.passages, settings, workspace)
        figures = {
            name: _measure(base, model, text, settings)
            for name, text in corpora.items()
            if text.passages
        }
        return model, {
            "steps": steps,
            "figures": figures,
            "section_tokens": list(sections.values()),
            "new_words": words,
        }

    return _Job(run)


def _by_pairs(catalogue: Catalogue, splits: dict[str, list[str]], settings: AdaptSettings) -> _Job:
    ref = resolve_encoder(settings.encoder)
    tokens = min(settings.sequence_tokens, conventions(ref).max_length)
    examples = read_examples(catalogue, splits["train"], tokens)
    citations = read_citations(settings.citations, set(splits["train"])) if settings.citations else []
    if len((pairs := Pairs(examples, citations)).anchors) < 2:
        raise MsabertError(
            f"{catalogue.dataset} gives no pairs to learn from.",
            Remedy("Training patents need two sections, shared CPC groups, or {citations}."),
        )
    if citations:
        say(f"{len(citations):,} citations join two training patents.")

    def run(workspace: Workspace) -> tuple[SentenceModel, dict[str, Any]]:
        model = SentenceModel(load_network(ref).float().to(pick_device()), load_tokenizer(ref), tokens)
        drawn = {
            name: read_examples(
                catalogue, random.Random(0).sample(ids, min(len(ids), settings.test_passages)), tokens
            )
            for name, ids in splits.items()
            if name != "train" and len(ids) > 1
        }
        before = {name: contrastive.measure(model, some) for name, some in drawn.items()}
        steps = contrastive.train(model, pairs, settings, workspace)
        figures = {}
        for name, some in drawn.items():
            after = contrastive.measure(model, some)
            shares = {share: Change(before=before[name][share], after=after[share]) for share in after}
            figures[name] = SplitFigures(patents=len(some), shares=shares)
        return model, {"steps": steps, "figures": figures}

    return _Job(run, [[example.codes for example in examples], citations])


_JOBS = {"masked": _by_masks, "similarity": _by_pairs, "distil": _by_teacher}


def _changes(figures: SplitFigures) -> Iterator[str]:
    if tokens := figures.tokens_per_word:
        change = tokens.after / tokens.before - 1
        yield f"tokens per word {tokens.before:.3f} to {tokens.after:.3f} ({change:+.1%})"
    if cosine := figures.cosine:
        yield f"cosine to the teacher {cosine.before:.2f} before the fit, and {cosine.after:.2f} after"
    if loss := figures.masked_loss:
        yield (
            f"masked loss {loss.before:.3f} to {loss.after:.3f} "
            f"on {figures.masked_words:,} words that both vocabularies hold whole"
        )
    for name, share in figures.shares.items():
        yield f"{_SHARES[name]}, {share.before:.1%} before and {share.after:.1%} after"


def _splits(catalogue: Catalogue, seen: set[str]) -> dict[str, list[str]]:
    """Each split's ids. Patents that the base encoder has `seen` cannot measure it."""
    frame = read_labels(catalogue.dataset).held(catalogue)
    splits = {}
    for split in SPLITS:
        ids = set(frame["id"][frame["split"] == split])
        if split != "train" and ids & seen:
            say(f"Left out of the {split} figures: {len(ids & seen):,} patents that the encoder saw.")
            ids -= seen
        splits[split] = sorted(ids)
    return splits


def _measure(
    base: MaskedModel, model: MaskedModel, corpus: TrainingText, settings: AdaptSettings
) -> SplitFigures:
    spellings, passages = corpus.spellings(), corpus.passages
    drawn = random.Random(0).sample(passages, min(settings.test_passages, len(passages)))
    old, new = paired_questions(base, model, drawn, settings.sequence_tokens)
    return SplitFigures(
        patents=len(corpus.patents),
        tokens_per_word=Change(
            before=vocabulary.tokens_per_word(base.tokenizer, spellings),
            after=vocabulary.tokens_per_word(model.tokenizer, spellings),
        ),
        masked_words=sum(len(question.truth) for question in old),
        masked_loss=Change(before=masked_loss(base, old), after=masked_loss(model, new))
        if old
        else None,
    )
