"""`msabert synonyms`, `keywords`, `validity` and `complete`."""

import json
from dataclasses import asdict

from msabert.patent.fields import Field
from msabert.pipeline.actions import lexicon
from msabert.pipeline.views.lexicon import validity_lines
from msabert.settings.lexicon import (
    CompleteSettings,
    KeywordSettings,
    SynonymSettings,
    ValiditySettings,
)
from msabert.terminal import aligned


def synonyms(settings: SynonymSettings) -> None:
    found = lexicon.synonyms(settings)
    if settings.as_json:
        print(json.dumps(found.records(), indent=2))
    else:
        print(*found.queries if settings.query else found.lines(), sep="\n")
    if settings.chart:
        from msabert.pipeline.views.synonym_chart import draw_chart

        draw_chart(settings.chart, found.title, found.by_name, found.measure)


def keywords(settings: KeywordSettings) -> None:
    field, draft = (
        Field.parse(settings.cpc) if settings.cpc else Field(),
        lexicon.only_document(settings.file),
    )
    terms, query = lexicon.keywords(settings.data, field, draft, settings, settings.terms, settings.top)
    if not settings.query:
        print(*aligned([["key term", "alternatives"], *terms.items()]), "", sep="\n")
    print(query)


def validity(settings: ValiditySettings) -> None:
    result = lexicon.validity(settings)
    lines = (
        [json.dumps(asdict(result), indent=2)]
        if settings.as_json
        else validity_lines(settings.term, result)
    )
    print(*lines, sep="\n")


def complete(settings: CompleteSettings) -> None:
    from msabert.pipeline.encoders.transformer.masked import load_masked_model
    from msabert.pipeline.lexicon.completion import complete_text

    completions = complete_text(load_masked_model(settings.encoder), settings)
    if settings.as_json:
        print(json.dumps(list(map(asdict, completions)), indent=2))
        return
    for completion in completions:
        print(settings.text.strip(), completion.continuation)
