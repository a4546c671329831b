"""Adapting an encoder to a data set: new words, section tokens, and more masked-language training."""

import random
from dataclasses import dataclass
from pathlib import Path

from msabert.errors import MsabertError
from msabert.notices import say
from msabert.pipeline.lexicon import vocabulary
from msabert.pipeline.lexicon.corpus import TrainingText, read_corpus
from msabert.pipeline.lexicon.masked import MaskedModel, load_masked_model
from msabert.pipeline.lexicon.masked_loss import masked_loss, paired_questions
from msabert.pipeline.lexicon.pretraining import train
from msabert.pipeline.text.encoder_files import encoder_folder, resolve_encoder
from msabert.settings.base import FlowSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.adapted_encoders import (
    Adaptation,
    Change,
    SplitFigures,
    Workspace,
    learned_from,
    output_folder,
)
from msabert.storage.catalogue import Catalogue, read_catalogue
from msabert.storage.dataset import Dataset
from msabert.storage.folder import fingerprint
from msabert.storage.labels import SPLITS, read_labels

_NOT_IN_RESULT = {*FlowSettings.model_fields, "encoder", "out", "checkpoint_seconds"}


@dataclass(frozen=True)
class Adapted:
    folder: Path
    record: Adaptation

    def summary(self) -> str:
        """Markdown that also reads well in a terminal."""
        record = self.record
        lines = [
            f"Adapted {record.base} on {len(record.learned_from):,} "
            f"{'synthetic ' if record.synthetic else ''}patents: {len(record.new_words):,} new words, "
            f"{len(record.section_tokens)} section tokens, {record.steps:,} steps.",
            "",
        ]
        for split, figures in record.figures.items():
            tokens, loss = figures.tokens_per_word, figures.masked_loss
            lines.append(
                f"- {split} ({figures.patents:,} patents): tokens per word {tokens.before:.3f} to "
                f"{tokens.after:.3f} ({tokens.after / tokens.before - 1:+.1%})"
            )
            if loss:
                lines[-1] += (
                    f"; masked loss {loss.before:.3f} to {loss.after:.3f} "
                    f"on {figures.masked_words:,} words that both vocabularies hold whole"
                )
        if not record.figures:
            lines.append("There is no validation or test text, so nothing was measured.")
        return "\n".join([*lines, "", f"Use it with `--encoder {self.folder}`."])


def adapt(dataset: Dataset, settings: AdaptSettings) -> Adapted:
    """Do what is missing of this adaptation. It learns from the training split alone."""
    catalogue = read_catalogue(dataset.require()).require()
    ref = resolve_encoder(settings.encoder)
    inherited = set(learned_from(encoder_folder(ref)))
    splits = _splits(catalogue, inherited)
    choices = settings.model_dump(mode="json", exclude=_NOT_IN_RESULT)
    texts = [
        [(patent, catalogue.entries[patent].text_hash) for patent in ids] for ids in splits.values()
    ]
    key = fingerprint(ref.revision, choices, texts)
    workspace = Workspace(output_folder(dataset, settings.out, f"{Path(ref.name).name}-{key[:8]}"), key)
    if record := workspace.finished():
        return Adapted(workspace.out, record)

    base = load_masked_model(settings.encoder, trainable=True)
    if settings.new_words and not vocabulary.is_wordpiece(base.tokenizer):
        raise MsabertError(
            f"{settings.encoder} has no WordPiece vocabulary, so words cannot be added to it. "
            "Pass `--new-words 0` to train it with the vocabulary that it has."
        )
    tokens = min(settings.sequence_tokens, base.max_length)
    corpora = {
        split: read_corpus(catalogue, ids, settings.section_words, tokens)
        for split, ids in splits.items()
    }
    training = corpora.pop("train")
    if not training.passages:
        raise MsabertError(
            f"{dataset} has no training text. Add patents and run `msabert build-labels`."
        )
    with workspace.held():
        if record := workspace.finished():
            return Adapted(workspace.out, record)
        say(f"Adapting {settings.encoder} to {len(training.patents):,} training patents.")
        words = vocabulary.learn_words(
            base.tokenizer, training, settings.new_words, settings.min_patents
        )
        sections = vocabulary.missing_section_tokens(base.tokenizer)
        model = vocabulary.extend(base, words, sections)
        steps = train(model, training.passages, settings, workspace)
        record = Adaptation(
            key=key,
            base=ref.name,
            base_revision=ref.revision,
            settings=choices,
            synthetic=dataset.info().synthetic,
            steps=steps,
            figures={
                split: _measure(base, model, corpus, settings)
                for split, corpus in corpora.items()
                if corpus.passages
            },
            section_tokens=list(sections.values()),
            new_words=words,
            learned_from=sorted(inherited.union(splits["train"])),
        )
        with workspace.publishing(record) as folder:
            model.network.save_pretrained(folder)
            model.tokenizer.save_pretrained(folder)
            model.tokenizer.backend_tokenizer.model.save(str(folder))  # vocab.txt, for older readers.
    return Adapted(workspace.out, workspace.finished() or record)


def _splits(catalogue: Catalogue, seen: set[str]) -> dict[str, list[str]]:
    """Each split's ids. Patents that the base encoder has `seen` cannot measure it."""
    frame = read_labels(catalogue.dataset).frame
    splits = {}
    for split in SPLITS:
        ids = set(frame["id"][frame["split"] == split]) & catalogue.entries.keys()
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
