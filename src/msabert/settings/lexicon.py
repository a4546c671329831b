"""Settings of `adapt-encoder`, and of the commands that suggest words."""

from typing import Any, Literal, Self

from pydantic import model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import REQUIRED, FlowSettings, OnData, Settings, option
from msabert.settings.embedding import BERT, SMALL_ENCODER, PrecisionSettings

Section = Literal["title", "abstract", "claims", "description"]
_ENCODER = "A Hugging Face encoder with a masked-language head, by name or folder."


class MaskedSettings(Settings):
    encoder: str = option(BERT, _ENCODER)
    context: int = option(48, "Tokens of text read on each side of the mask.", ge=1)
    as_json: bool = option(False, "Print JSON.", alias="json")


class TermSettings(MaskedSettings, OnData):
    term: str = option(REQUIRED, "A word or a phrase.", "positional")
    cpc: list[str] = option([], "A CPC code or prefix, such as H01M; repeat it to compare fields.")
    abstracts: int = option(100, "The most abstracts read for each code.", ge=1)


class MeaningSettings(PrecisionSettings):
    meaning_encoder: str = option(SMALL_ENCODER, "The sentence encoder that judges meaning.")


class SynonymSettings(MeaningSettings, TermSettings):
    method: Literal["meaning", "masked"] = option(
        "meaning",
        "Rank words and phrases by use and meaning, or words by their fit at a mask (the paper).",
    )
    text: str | None = option(None, "A passage that holds the term, or [MASK] in its place.")
    section: Section = option("abstract", "The section that --text comes from.")
    top: int = option(10, "Words listed.", ge=1, le=100)
    chart: str | None = option(None, "Also draw a bar chart in this .png, .svg or .pdf file.", "path")
    query: bool = option(False, "Print only the boolean query.")

    @model_validator(mode="after")
    def _one_source_and_one_output(self) -> Self:
        if self.text is not None and ("data" in self.model_fields_set or self.cpc):
            raise MsabertError(
                "A passage is read alone.", Remedy("Give either {text}, or {data} and {cpc}, not both.")
            )
        if self.as_json and self.query:
            raise MsabertError(
                "There is one output.", Remedy("Give either {json} or {query}, not both.")
            )
        if self.chart and not self.chart.lower().endswith((".png", ".svg", ".pdf")):
            raise MsabertError(
                f"{self.chart} must end in .png, .svg or .pdf.", Remedy("Correct {chart}.")
            )
        return self


class KeywordSettings(MeaningSettings, OnData):
    file: str = option(REQUIRED, "A draft, or any file with one document.", "positional")
    cpc: str | None = option(None, "A CPC code or prefix: the field to read, and to search in.")
    terms: int = option(3, "Key terms in the query.", ge=1, le=20)
    top: int = option(5, "The most alternatives for each term.", ge=1, le=100)
    query: bool = option(False, "Print only the boolean query.")


class ValiditySettings(TermSettings):
    expect: list[str] = option([], "A code's expected synonyms, with commas; one for each --cpc.")

    @model_validator(mode="after")
    def _two_codes_with_their_words(self) -> Self:
        if len(self.cpc) != 2 or len(self.expect) != 2:
            raise MsabertError(
                "The test compares two fields.",
                Remedy(
                    "Give two codes with {cpc}, each with its expected synonyms, as in {expect}.",
                    expect="battery,stack",
                ),
            )
        return self


class CompleteSettings(MaskedSettings):
    text: str = option(REQUIRED, "The text to continue.", "positional")
    section: Section = option("abstract", "The section that the text comes from.")
    words: int = option(8, "Words to add.", ge=1, le=100)
    alternatives: int = option(3, "Continuations, each starting with another word.", ge=1, le=20)


class AdaptSettings(FlowSettings):
    encoder: str = option(BERT, "The encoder to start from, by name or folder; for distil, MiniLM.")
    objective: Literal["masked", "similarity", "distil"] = option(
        "masked", "Learn the patents' words, or which patents are alike, or make a token table."
    )
    citations: str | None = option(
        None, "For similarity: a table with the columns citing and cited.", "path"
    )
    out: str | None = option(
        None, "A local folder for the new encoder (default: under DATA/encoders).", "path"
    )
    new_words: int = option(8000, "The most words added to the vocabulary.", ge=0)
    min_patents: int = option(3, "Training patents that must use a word for it to be added.", ge=1)
    section_words: int = option(1000, "Words read of each section; 0 reads all.", ge=0)
    sequence_tokens: int = option(
        256, "The most tokens in a training text; 96 for similarity, 64 for distil.", ge=16
    )
    batch_size: int = option(16, "Texts in a step; 32 pairs for similarity, 512 for distil.", ge=1)
    epochs: int = option(3, "The most passes over the training text.", ge=1)
    steps: int = option(1000, "The most training steps; 200 for distil.", ge=1)
    learning_rate: float | None = option(
        None, "Peak learning rate (default: set by the encoder's width).", gt=0, le=1
    )
    seed: int = option(0, "Seed of the order, the masks and dropout.", ge=0)
    test_passages: int = option(
        200, "Passages or patents of each held-out split that are measured; 100 for distil.", ge=1
    )
    width: int = option(256, "For distil: the most values in a token's vector.", ge=2)
    teacher_tokens: int = option(
        600_000, "For distil: the most tokens of text that the encoder reads.", ge=0
    )
    checkpoint_seconds: float = option(120, "Time between checkpoints.", ge=0)

    @model_validator(mode="before")
    @classmethod
    def _by_objective(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("objective") == "similarity":
            return {"sequence_tokens": 96, "batch_size": 32} | values
        if values.get("citations"):
            raise MsabertError(
                "This objective reads no citations.",
                Remedy("{citations} needs {objective}.", objective="similarity"),
            )
        if values.get("objective") == "distil":
            return {
                "encoder": SMALL_ENCODER,
                "sequence_tokens": 64,
                "batch_size": 512,
                "steps": 200,
                "test_passages": 100,
            } | values
        return values
