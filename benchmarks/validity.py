"""The validity test over the terms of validity_terms.toml, as a Markdown table."""

import argparse
import tomllib
from pathlib import Path

from msabert.pipeline.encoders.transformer.masked import load_masked_model
from msabert.pipeline.encoders.words import Term
from msabert.pipeline.lexicon.samples import sample_fields
from msabert.pipeline.lexicon.validity import Share, measure_validity
from msabert.settings.lexicon import MaskedSettings
from msabert.storage.base.dataset import Dataset


def total(tallies: list[Share]) -> Share:
    return Share(sum(tally.passed for tally in tallies), sum(tally.of for tally in tallies))


def main() -> None:
    defaults = MaskedSettings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--encoder", default=defaults.encoder)
    parser.add_argument("--abstracts", type=int, default=100)
    options = parser.parse_args()
    cases = tomllib.loads(Path(__file__).with_name("validity_terms.toml").read_text("utf-8"))
    dataset, model = Dataset.at(options.data), load_masked_model(options.encoder)
    across, within = [], []
    print("| Term | Code | Abstracts | Mean rank here / in the other code | Across | Within |")
    print("|---|---|---|---|---|---|")
    for name, expected in cases.items():
        term, codes = Term(name), list(expected)
        samples = sample_fields(dataset, term, codes, options.abstracts, plural=False)
        result = measure_validity(model, term, samples, list(expected.values()), defaults.context)
        for code, other in (codes, codes[::-1]):
            ranks = "; ".join(
                f"{word.word} {word.mean_rank[code]:,.0f} / {word.mean_rank[other]:,.0f}"
                for word in result.words
                if word.cpc == code
            )
            across.append(result.across_codes[code])
            within.append(result.within_code[code])
            cells = (name, code, result.abstracts[code], ranks, across[-1], within[-1])
            print("|", " | ".join(map(str, cells)), "|")
    print(f"| All | | | | {total(across)} | {total(within)} |")


if __name__ == "__main__":
    main()
