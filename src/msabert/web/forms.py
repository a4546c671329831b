"""What the screens send, and what their text means."""

from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from msabert.notices import MsabertError, warn
from msabert.patent.amendments import Charted
from msabert.patent.claims_text import without_deletions
from msabert.patent.fields import Field as CpcField
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.actions.uploads import typed_draft

TEXT_CHARACTERS = 1_000_000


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
    def field(self) -> CpcField:
        """A draft's code is optional, so one that cannot be read is left out."""
        try:
            return CpcField.parse(self.cpc) if self.cpc.strip() else CpcField()
        except MsabertError as error:
            warn(f"{error} It was left out.")
            return CpcField()

    @property
    def draft(self) -> Patent:
        codes = (self.field.code,) if len(self.field.code) >= 4 else ()
        texts = {name: without_deletions(getattr(self, name)) for name in SECTIONS}
        return typed_draft(self.id, texts, cpc=codes, filing_date=self.filed or None)


class Form(Document):
    """A draft, a search or a landscape, with its limits."""

    text: str = Field(default="", max_length=5 * TEXT_CHARACTERS)
    before: str = ""
    after: str = ""
    owner: str = Field(default="", max_length=TEXT_CHARACTERS)
    """Names, with semicolons between them."""
    other: str = Field(default="", max_length=TEXT_CHARACTERS)
    """A second owner."""
    seeds: str = Field(default="", max_length=TEXT_CHARACTERS)
    exclude: str = Field(default="", max_length=TEXT_CHARACTERS)
    documents: list[Document] = []
    topics: dict[str, list[str]] = Field(default={}, max_length=8)
    """The ids in each topic of the landscape that is being marked."""
    earlier: list[Charted] | None = Field(default=None, max_length=1000)
    """The charts of the version before this one."""
    first: str = Field(default="", max_length=TEXT_CHARACTERS)
    """The claims of the first version."""
    top: str = Field(default="", pattern=r"^([1-9]\d{0,3}|10000)?$")

    @property
    def limits(self) -> dict[str, object]:
        codes = [self.cpc] if self.cpc.strip() else []
        owners = [name for name in [*self.owner.split(";"), self.other] if name.strip()]
        days = {"before": self.before or None, "after": self.after or None}
        return {"cpc": codes, "owner": owners, **days}


class Shown(Sent):
    """The rows that a portfolio's table shows, and its words for the filter."""

    rows: list[int]
    note: str = ""


class Chosen(Sent, extra="allow"):
    """A column's name for each field."""

    __pydantic_extra__: dict[str, str]
