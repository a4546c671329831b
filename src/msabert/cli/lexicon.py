"""`msabert synonyms`, `keywords`, `validity` and `complete`."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

from msabert.notices import MsabertError, warn
from msabert.settings.lexicon import (
    CompleteSettings,
    KeywordSettings,
    SynonymSettings,
    TermSettings,
    ValiditySettings,
)
from msabert.terminal import aligned, one_line

if TYPE_CHECKING:
    from msabert.patent.fields import Field
    from msabert.pipeline.lexicon.passages import Term
    from msabert.pipeline.lexicon.suggestions import Suggestion
    from msabert.pipeline.lexicon.synonyms import Synonym
    from msabert.storage.base.dataset import Dataset

BAR = 12
_DIGITS = {"count": "5", "probability": ".4f", "score": ".2f"}
_OF_PATENTS = ("count", "example", "patents")


def synonyms(settings: SynonymSettings) -> None:
    from msabert.patent.fields import Field
    from msabert.pipeline.lexicon.passages import Term, passages_in
    from msabert.pipeline.lexicon.samples import FieldSample, sample_fields, warn_of_shortages

    term = Term.parse(settings.term)
    title, dataset, by_meaning = f'Synonyms of "{term}"', None, settings.method == "meaning"
    if settings.text is None:
        dataset = _dataset(settings)
        title += " in synthetic patents" if dataset.info().synthetic else ""
        samples = sample_fields(dataset, term, settings.cpc, settings.abstracts, True, by_meaning)
        names = [
            str(s.field) + f": {len(s.passages)} of {s.available} abstracts" * (not by_meaning)
            for s in samples
        ]
    else:
        passages = passages_in(settings.text, term, settings.section)
        samples, names = [FieldSample(Field(), passages, len(passages), None)], ["In the given text"]

    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.suggestions import FITTING, close_ones
    from msabert.pipeline.lexicon.synonyms import boolean_query, find_synonyms

    model = load_masked_model(settings.encoder)
    warn_of_shortages([] if by_meaning else samples)
    counted = settings.text is None
    top = FITTING if by_meaning else settings.top
    asked = [find_synonyms(model, term, s.passages, settings.context, top) for s in samples]
    lists: Sequence[Sequence[Synonym]] = asked
    if by_meaning:
        ranked = _by_meaning(settings, term, [s.field for s in samples], lists, dataset)
        lists = ranked
        asked = [list(close_ones(found)) for found in ranked]
    queries = [boolean_query(term, found, s.field) for s, found in zip(samples, asked, strict=True)]
    tokens = model.tokenizer.convert_ids_to_tokens(model.encode(f" {term}"))
    measure = "score" if by_meaning else "count" if counted else "probability"
    if settings.as_json:
        rows = [
            {key: value for key, value in asdict(synonym).items() if counted or key not in _OF_PATENTS}
            | ({"cpc": sample.field.code or None, "abstracts": len(sample.passages)} if counted else {})
            | ({"term_tokens": tokens} if by_meaning else {})
            for sample, found in zip(samples, lists, strict=True)
            for synonym in found
        ]
        print(json.dumps(rows, indent=2))
    elif settings.query:
        print(*queries, sep="\n")
    else:
        tables = [[name, *_listing(found, measure)] for name, found in zip(names, lists, strict=True)]
        heading = one_line(f"{title}, which the encoder reads as: {' | '.join(tokens)}")
        print(heading, "", *aligned(list(zip_longest(*tables, fillvalue="")), gap=5), "", sep="\n")
        print(*queries, sep="\n")
    if settings.chart:
        from msabert.pipeline.views.synonym_chart import draw_chart

        draw_chart(settings.chart, title, dict(zip(names, lists, strict=True)), measure)


def keywords(settings: KeywordSettings) -> None:
    from msabert.patent.fields import Field
    from msabert.patent.record import Skipped
    from msabert.pipeline.lexicon.suggestions import draft_query
    from msabert.pipeline.sources.read import read_documents

    field = Field.parse(settings.cpc) if settings.cpc else Field()
    documents = list(islice(read_documents(settings.file), 2))
    if len(documents) != 1:
        raise MsabertError(f"{settings.file} must hold exactly one document.")
    if isinstance(draft := documents[0], Skipped):
        raise MsabertError(f"Cannot read {draft.document}: {draft.reason}.")
    terms, query = draft_query(
        _dataset(settings), field, draft, settings.meaning_encoder, settings.terms, settings.top
    )
    if not settings.query:
        print(*aligned([["key term", "alternatives"], *terms.items()]), "", sep="\n")
    print(query)


def validity(settings: ValiditySettings) -> None:
    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.passages import Term
    from msabert.pipeline.lexicon.samples import sample_fields, warn_of_shortages
    from msabert.pipeline.lexicon.validity import expected_words, measure_validity

    term = Term.parse(settings.term)
    expected = expected_words(term, settings.expect)
    samples = sample_fields(_dataset(settings), term, settings.cpc, settings.abstracts, plural=False)
    if len(samples) == 1:
        raise MsabertError(f"Both codes are {samples[0].field}. Give two different ones.")
    if empty := next((sample for sample in samples if not sample.passages), None):
        raise MsabertError(empty.shortage)
    model = load_masked_model(settings.encoder)
    warn_of_shortages(samples)
    result = measure_validity(model, term, samples, expected, settings.context)
    if settings.as_json:
        print(json.dumps(asdict(result), indent=2))
        return
    rows = [["word", "expected in", *(f"{code} (n={n})" for code, n in result.abstracts.items())]]
    for word in result.words:
        name = word.word if word.pieces == 1 else f"{word.word} ({word.pieces} tokens)"
        rows.append([name, word.cpc or "", *(f"{rank:9,.1f}" for rank in word.mean_rank.values())])
    print(f'Mean rank in place of "{term}" (1 is best)', "", *aligned(rows), "", sep="\n")
    for code, tally in result.across_codes.items():
        print(f"Across codes: {tally} words of {code} rank better there than in the other code.")
    for code, tally in result.within_code.items():
        print(f"Within {code}: its word ranks better than the other code's in {tally} pairs.")


def complete(settings: CompleteSettings) -> None:
    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.completion import complete_text

    completions = complete_text(load_masked_model(settings.encoder), settings)
    if settings.as_json:
        print(json.dumps([asdict(completion) for completion in completions], indent=2))
        return
    for completion in completions:
        print(settings.text.strip(), completion.continuation)


def _dataset(settings: TermSettings | KeywordSettings) -> "Dataset":
    from msabert.storage.base.dataset import Dataset

    named = settings.data or os.environ.get("MSABERT_DATA")
    dataset = Dataset.at(named or os.path.abspath("data"))
    if not named and not dataset.exists():
        passage = ", or a passage with --text" if isinstance(settings, SynonymSettings) else ""
        raise MsabertError(f"Give a data folder with --data{passage}.")
    if dataset.require().info().synthetic:
        warn(f"{dataset} holds synthetic patents, which say nothing about a real field's words.")
    return dataset


def _by_meaning(
    settings: SynonymSettings,
    term: "Term",
    fields: Sequence["Field"],
    fitting: Sequence[Sequence["Synonym"]],
    dataset: "Dataset | None",
) -> list[list["Suggestion"]]:
    from msabert.pipeline.encoders.vectors import TextVectors
    from msabert.pipeline.lexicon.phrases import descriptions, field_texts
    from msabert.pipeline.lexicon.suggestions import suggest
    from msabert.pipeline.lexicon.usage import Usage

    vectors, lists = TextVectors.load(settings.meaning_encoder), []
    for field, words in zip(fields, fitting, strict=True):
        if dataset:
            texts = field_texts(dataset, field, [term])
            usage = Usage(descriptions(dataset, field, texts)) if texts else None
            lists.append(suggest(vectors, term, texts, words, settings.top, usage))
        else:
            lists.append(suggest(vectors, term, {None: settings.text or ""}, words, settings.top))
    return lists


def _listing(found: Sequence["Synonym"], measure: str) -> list[str]:
    values = [getattr(synonym, measure) for synonym in found]
    rows = [["word", measure, "", "example" if any(synonym.example for synonym in found) else ""]]
    for synonym, value in zip(found, values, strict=True):
        bar = "#" * round(BAR * value / (max(values) or 1))
        rows.append([synonym.word, format(value, _DIGITS[measure]), bar, synonym.example or ""])
    return aligned(rows)
