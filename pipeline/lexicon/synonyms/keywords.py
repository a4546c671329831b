"""A boolean query for a draft: its key terms, each with its alternatives in the field."""

from msabert.errors import MsabertError
from msabert.pipeline.embedding.vectors import TextVectors
from msabert.pipeline.lexicon.fields import Field
from msabert.pipeline.lexicon.synonyms.phrases import count_phrases, descriptions, field_texts
from msabert.pipeline.lexicon.synonyms.suggestions import close_ones, key_terms, suggest
from msabert.pipeline.lexicon.synonyms.synonyms import boolean_query
from msabert.pipeline.lexicon.synonyms.usage import Usage
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.patents import Patent


def draft_query(
    dataset: Dataset, field: Field, draft: Patent, encoder: str, count: int = 3, top: int = 5
) -> tuple[dict[str, str], str]:
    """Each key term with a list of its alternatives, and the query."""
    if not (texts := field_texts(dataset, field, [])):
        raise MsabertError(f"{dataset} has no patents in {field}. Fetch some, or widen --cpc.")
    vectors = TextVectors.load(encoder)
    if not (terms := key_terms(vectors, draft, count_phrases(texts), len(texts), count)):
        raise MsabertError(f"{draft.source or 'The draft'} has no English noun phrase to search for.")
    texts = field_texts(dataset, field, terms)
    patterns = [term.pattern() for term in terms]
    # Those that use the most of the terms show them in the draft's sense, also where no code is given.
    alike = sorted(texts, key=lambda id: -sum(bool(pattern.search(texts[id])) for pattern in patterns))
    usage = Usage(descriptions(dataset, field, alike))
    found = {term: close_ones(suggest(vectors, term, texts, [], top, usage)) for term in terms}
    fields = [Field()] * (len(terms) - 1) + [field]
    query = " AND ".join(boolean_query(t, found[t], f) for t, f in zip(terms, fields, strict=True))
    return {term.text: ", ".join(s.word for s in close) for term, close in found.items()}, query
