"""`msabert synonyms`, `validity` and `complete`."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.settings.lexicon import CompleteSettings, SynonymSettings, TermSettings, ValiditySettings
from msabert.terminal import aligned

if TYPE_CHECKING:
    from msabert.pipeline.lexicon.synonyms import Synonym
    from msabert.storage.dataset import Dataset

BAR = 12


def synonyms(settings: SynonymSettings) -> None:
    from msabert.pipeline.lexicon.fields import Field, FieldSample, sample_fields, warn_of_shortages
    from msabert.pipeline.lexicon.passages import Term, passages_in

    term = Term.parse(settings.term)
    title = f'Synonyms of "{term}"'
    if settings.text is None:
        dataset = _dataset(settings)
        title += " in synthetic patents" if dataset.info().synthetic else ""
        samples = sample_fields(dataset, term, settings.cpc, settings.abstracts, plural=True)
        names = [f"{s.field}: {len(s.passages)} of {s.available} abstracts" for s in samples]
    else:
        passages = passages_in(settings.text, term, settings.section)
        samples, names = [FieldSample(Field(), passages, len(passages), None)], ["In the given text"]

    from msabert.pipeline.lexicon.masked import load_masked_model
    from msabert.pipeline.lexicon.synonyms import boolean_query, find_synonyms

    model = load_masked_model(settings.encoder)
    warn_of_shortages(samples)
    counted = settings.text is None
    lists = [find_synonyms(model, term, s.passages, settings.context, settings.top) for s in samples]
    queries = [boolean_query(term, found, s.field) for s, found in zip(samples, lists, strict=True)]
    if settings.as_json:
        rows = [
            asdict(synonym) | {"cpc": sample.field.code or None, "abstracts": len(sample.passages)}
            if counted
            else {"word": synonym.word, "probability": synonym.probability}
            for sample, found in zip(samples, lists, strict=True)
            for synonym in found
        ]
        print(json.dumps(rows, indent=2))
    elif settings.query:
        print(*queries, sep="\n")
    else:
        tables = [[name, *_listing(found, counted)] for name, found in zip(names, lists, strict=True)]
        print(title, "", *aligned(list(zip_longest(*tables, fillvalue="")), gap=5), "", sep="\n")
        print(*queries, sep="\n")
    if settings.chart:
        from msabert.pipeline.lexicon.chart import draw_chart

        draw_chart(settings.chart, title, dict(zip(names, lists, strict=True)), counted)


def validity(settings: ValiditySettings) -> None:
    from msabert.pipeline.lexicon.fields import sample_fields, warn_of_shortages
    from msabert.pipeline.lexicon.masked import load_masked_model
    from msabert.pipeline.lexicon.passages import Term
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
    from msabert.pipeline.lexicon.completion import complete_text
    from msabert.pipeline.lexicon.masked import load_masked_model

    completions = complete_text(load_masked_model(settings.encoder), settings)
    if settings.as_json:
        print(json.dumps([asdict(completion) for completion in completions], indent=2))
        return
    for completion in completions:
        print(settings.text.strip(), completion.continuation)


def _dataset(settings: TermSettings) -> "Dataset":
    from msabert.storage.dataset import Dataset

    named = settings.data or os.environ.get("MSABERT_DATA")
    dataset = Dataset.at(named or os.path.abspath("data"))
    if not named and not dataset.exists():
        passage = ", or a passage with --text" if isinstance(settings, SynonymSettings) else ""
        raise MsabertError(f"Give a data folder with --data{passage}.")
    if dataset.require().info().synthetic:
        warn(f"{dataset} holds synthetic patents, which say nothing about a real field's words.")
    return dataset


def _listing(found: Sequence["Synonym"], counted: bool) -> list[str]:
    values = [synonym.count if counted else synonym.probability for synonym in found]
    rows = [["word", "count", "", "example"] if counted else ["word", "probability", "", ""]]
    for synonym, value in zip(found, values, strict=True):
        bar = "#" * round(BAR * value / (max(values) or 1))
        rows.append(
            [synonym.word, f"{value:5}" if counted else f"{value:.4f}", bar, synonym.example or ""]
        )
    return aligned(rows)
