"""Synonyms, search terms, the validity test and completion. Each loads its model as late as it can."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from msabert.notices import MsabertError, warn
from msabert.patent.fields import Field
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.encoders.words import Term, passages_in
from msabert.pipeline.lexicon.phrases import descriptions, field_texts
from msabert.pipeline.lexicon.samples import FieldSample, sample_fields, warn_of_shortages
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.views.lexicon import Synonyms
from msabert.settings.lexicon import MeaningSettings, SynonymSettings, ValiditySettings
from msabert.storage.base.dataset import Dataset

if TYPE_CHECKING:
    from msabert.pipeline.lexicon.suggestions import Suggestion
    from msabert.pipeline.lexicon.synonyms import Synonym
    from msabert.pipeline.lexicon.validity import Validity


def synonyms(settings: SynonymSettings) -> Synonyms:
    term, by_meaning = Term.parse(settings.term), settings.method == "meaning"
    if dataset := _patents(settings.data) if settings.text is None else None:
        samples = sample_fields(dataset, term, settings.cpc, settings.abstracts, True, by_meaning)
    else:
        passages = passages_in(settings.text or "", term, settings.section)
        samples = [FieldSample(Field(), passages, len(passages), None)]

    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.suggestions import FITTING, close_ones
    from msabert.pipeline.lexicon.synonyms import boolean_query, find_synonyms

    model = load_masked_model(settings.encoder, precision=settings.precision)
    warn_of_shortages([] if by_meaning else samples)
    top = FITTING if by_meaning else settings.top
    asked = [find_synonyms(model, term, s.passages, settings.context, top) for s in samples]
    lists: Sequence[Sequence[Synonym]] = asked
    if by_meaning:
        lists = ranked = _by_meaning(settings, term, [s.field for s in samples], asked, dataset)
        asked = [list(close_ones(found)) for found in ranked]
    queries = [boolean_query(term, found, s.field) for s, found in zip(samples, asked, strict=True)]
    tokens = model.tokenizer.convert_ids_to_tokens(model.encode(f" {term}"))
    return Synonyms(
        settings, term, tokens, samples, lists, queries, bool(dataset and dataset.info().synthetic)
    )


def keywords(
    data: str, field: Field, draft: Patent, settings: MeaningSettings, *counts: int
) -> tuple[dict[str, str], str]:
    """Each key term with its alternatives, and the query. `counts` are of those two."""
    from msabert.pipeline.lexicon.suggestions import draft_query

    dataset = _patents(data)
    return draft_query(
        dataset, field, draft, TextVectors.load(settings.meaning_encoder, settings.precision), *counts
    )


def only_document(path: str) -> Patent:
    documents = list(islice(read_documents(path), 2))
    if len(documents) != 1:
        raise MsabertError(f"{path} must hold exactly one document.")
    if isinstance(draft := documents[0], Skipped):
        raise MsabertError(f"Cannot read {draft.document}: {draft.reason}.")
    return draft


def validity(settings: ValiditySettings) -> "Validity":
    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.validity import expected_words, measure_validity

    expected = expected_words(term := Term.parse(settings.term), settings.expect)
    samples = sample_fields(
        _patents(settings.data), term, settings.cpc, settings.abstracts, plural=False
    )
    if len(samples) == 1:
        raise MsabertError(f"Both codes are {samples[0].field}. Give two different ones.")
    if empty := next((sample for sample in samples if not sample.passages), None):
        raise MsabertError(empty.shortage)
    model = load_masked_model(settings.encoder)
    warn_of_shortages(samples)
    return measure_validity(model, term, samples, expected, settings.context)


def _patents(data: str) -> Dataset:
    if (dataset := Dataset.at(data).require()).info().synthetic:
        warn(f"{dataset} holds synthetic patents, which say nothing about a real field's words.")
    return dataset


def _by_meaning(
    settings: SynonymSettings,
    term: Term,
    fields: Sequence[Field],
    fitting: Sequence[Sequence["Synonym"]],
    dataset: Dataset | None,
) -> list[list["Suggestion"]]:
    from msabert.pipeline.lexicon.suggestions import Usage, suggest

    vectors, lists = TextVectors.load(settings.meaning_encoder, settings.precision), []
    for field, words in zip(fields, fitting, strict=True):
        if dataset:
            texts = field_texts(dataset, field, [term])
            usage = Usage(descriptions(dataset, field, texts)) if texts else None
            lists.append(suggest(vectors, term, texts, words, settings.top, usage))
        else:
            lists.append(suggest(vectors, term, {None: settings.text or ""}, words, settings.top))
    return lists
