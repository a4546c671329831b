"""What the screens send, and what their text means."""

import io
import re
from contextlib import suppress
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from msabert.notices import MsabertError, collected, warn
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.lexicon import samples as fields
from msabert.pipeline.search.queries import TEXT_CHARACTERS
from msabert.pipeline.sources.drafts.drafts import read_draft, typed_claims

_CLAIM = re.compile(
    r"\s*(?:(?:claim )?\d+[.):]|(?:an?|the) .{0,300}?\b(?:compris|consist|wherein))", re.I | re.S
)
_ADDRESS = re.compile(r"(?:https?://)?patents\.google\.com/patent/(\w+)\S*")


class Sent(BaseModel):
    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
        place = problem["loc"][-1] if problem["loc"] else "form"
        if problem["type"] == "string_too_long":
            most = problem["ctx"]["max_length"]
            raise MsabertError(f"The {place} is too long. This page takes up to {most:,} characters.")
        raise MsabertError(f"The {place} cannot be read: {problem['msg']}.")


class Document(Sent):
    id: str = "draft"
    title: str = Field(default="", max_length=TEXT_CHARACTERS)
    abstract: str = Field(default="", max_length=TEXT_CHARACTERS)
    claims: str = Field(default="", max_length=TEXT_CHARACTERS)
    description: str = Field(default="", max_length=5 * TEXT_CHARACTERS)
    cpc: str = ""
    filed: date | Literal[""] = ""

    @property
    def field(self) -> fields.Field:
        return fields.Field.parse(self.cpc) if self.cpc.strip() else fields.Field()

    @property
    def draft(self) -> Patent:
        title, abstract, claims, description = (getattr(self, name).strip() for name in SECTIONS)
        if not (title or abstract or claims or description):
            raise MsabertError("The draft is empty. Fill at least one section.")
        claims = typed_claims(claims, "The claims") if claims else ""
        codes = (self.field.code,) if len(self.field.code) >= 4 else ()
        return Patent(
            self.id,
            None,
            None,
            title,
            abstract,
            claims,
            description,
            cpc=codes,
            filing_date=self.filed or None,
        )


class Form(Document):
    """A draft, a search or a landscape, with its limits."""

    text: str = Field(default="", max_length=5 * TEXT_CHARACTERS)
    before: str = ""
    after: str = ""
    seeds: str = Field(default="", max_length=TEXT_CHARACTERS)
    exclude: str = Field(default="", max_length=TEXT_CHARACTERS)
    documents: list[Document] = []
    top: str = Field(default="", pattern=r"^([1-9]\d{0,3}|10000)?$")

    @property
    def limits(self) -> dict[str, object]:
        codes = [self.cpc] * bool(self.cpc.strip())
        return {"cpc": codes, "before": self.before or None, "after": self.after or None}

    @property
    def number(self) -> str:
        """The text, if it were a patent's number as people paste one."""
        return _ADDRESS.sub(r"\1", self.text.strip()).strip('.,;:()"“” ')

    @property
    def pasted(self) -> Patent:
        """Text without headings is a claim if it reads like one, and else an abstract."""
        name, draft = "The pasted text", None
        with collected() as cautions, suppress(MsabertError):
            draft = read_draft(io.BytesIO(self.text.encode(errors="replace")), name, "markdown")
        if draft and any(draft.sections[1:3]):
            for caution in cautions:
                warn(caution)
            return draft
        section = "claims" if _CLAIM.match(self.text) else "abstract"
        warn(f"{name} has no heading Abstract or Claims, so all of it was taken as the {section}.")
        return Document.model_construct(None, **{section: self.text}).draft


class Shown(Sent):
    """The rows that a portfolio's table shows, and its words for the filter."""

    rows: list[int]
    note: str = ""


class Chosen(Sent, extra="allow"):
    """A column's name for each field."""

    __pydantic_extra__: dict[str, str]
