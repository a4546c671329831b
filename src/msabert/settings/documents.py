"""Settings of the commands that read documents and tables."""

from pydantic import field_validator

from msabert.settings.base import REQUIRED, Settings, option

COLUMN_FIELDS = (
    *("id", "title", "abstract", "claims", "description", "cpc", "ipc"),
    *("priority_date", "filing_date", "publication_date"),
    *("application_number", "kind", "country", "claim_number", "owners", "family", "split"),
)


def _choice(entry: str) -> tuple[str, str]:
    field, equals, name = entry.partition("=")
    field = "_".join(field.lower().replace("-", " ").split())
    if not equals or field not in COLUMN_FIELDS:
        raise ValueError(f"write FIELD=NAME, where FIELD is one of {', '.join(COLUMN_FIELDS)}")
    return field, name.strip()


class ColumnSettings(Settings):
    column: list[str] = option(
        [], "FIELD=NAME says which of a table's columns holds a field, such as id, abstract or family."
    )

    @field_validator("column")
    @classmethod
    def _valid_columns(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            _choice(entry)
        return entries

    @property
    def columns(self) -> dict[str, str]:
        """Column names by field, for the readers. An empty name leaves the field empty."""
        return dict(map(_choice, self.column))


class ParseSettings(ColumnSettings):
    files: list[str] = option(
        REQUIRED,
        "USPTO files, tables or drafts; a glob; or a folder of USPTO or JSON files.",
        "positional",
    )
