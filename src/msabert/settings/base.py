"""What all settings share: how one is declared, and the options of every flow."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

REQUIRED: Any = PydanticUndefined
STANDARD_OUTPUT = "-"
Mark = Literal["saved", "path", "positional"]


def option(default: Any, text: str, *marks: Mark, **limits: Any) -> Any:
    """Declare a setting. A `list` setting is a flag that repeats; a `bool` also gets `--no-...`.

    `saved`: the data folder remembers it. `path`: made absolute. `positional`: given without a flag.
    """
    return Field(default, description=text, json_schema_extra={"marks": list(marks)}, **limits)


def marked(field: FieldInfo, mark: Mark) -> bool:
    extra: Any = field.json_schema_extra or {}
    return mark in extra.get("marks", ())


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, protected_namespaces=()
    )


def default_data() -> str:
    return os.environ.get("MSABERT_DATA") or "data"


class OnData(Settings):
    data: str = option(
        REQUIRED,
        "The data folder, local or s3://bucket/prefix (default: $MSABERT_DATA, else `data`).",
        "path",
        default_factory=default_data,
    )


class Forcible(Settings):
    force: bool = option(
        False, "Do it again, even if it is finished. The old result stays until the new one is whole."
    )


class FlowSettings(OnData):
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """What each `--preset` sets. A flow takes the entries of all its base classes."""

    config: str | None = option(None, "A TOML file of settings; flags beat it.", "path")
    preset: Literal["fast", "small", "best", "thesis"] | None = option(
        None,
        "How much time to spend: `fast` (a token table; the default), `small` (MiniLM on the start of "
        "each section), `best` (a transformer on the whole text, and several networks), or `thesis`.",
    )
    scheduler: str | None = option(
        None, "Address of an existing Dask scheduler; without it, a local cluster is started."
    )
    workers: int | None = option(
        None, "Workers of the local cluster (default: one per GPU, or one for the CPU).", ge=1
    )

    @classmethod
    def preset_values(cls, preset: str | None) -> dict[str, Any]:
        tables = (vars(base).get("presets", {}) for base in reversed(cls.__mro__))
        return {name: value for table in tables for name, value in table.get(preset, {}).items()}

    @classmethod
    def overruled(cls, given: Mapping[str, Any]) -> set[str]:
        """The remembered settings that these flags set aside."""
        return set()
