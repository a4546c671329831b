"""Values that are stored as JSON, with their format version."""

import json
import os
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from msabert.notices import DamagedError, NewerFormatError
from msabert.storage.migrations import migrated

MARK = "format_version"
"""The key that every JSON, Parquet and safetensors file of ours holds."""


class Record(BaseModel):
    """A frozen value that can be stored as JSON."""

    model_config = ConfigDict(
        frozen=True, protected_namespaces=(), ser_json_inf_nan="null", populate_by_name=True
    )


class Stored(Record):
    """The top level of a stored file. A new field's default must describe the files that lack it."""

    VERSION: ClassVar[int] = 1
    """Raise it in a subclass when an earlier release would misread the file."""

    format_version: int = 1

    @model_validator(mode="before")
    @classmethod
    def _current_unless_stored(cls, values: Any) -> Any:
        return {MARK: cls.VERSION, **values} if isinstance(values, dict) else values


S = TypeVar("S", bound=Stored)


def nearby(path: str, record: str) -> str:
    """A folder that a stored record names, or else where it lies since both have been moved."""
    if not os.path.isabs(path) or os.path.exists(path) or "://" in record:
        return path
    ends = [Path(*Path(path).parts[1:][-count:]) for count in (3, 2, 1)]
    places = (parent / end for parent in Path(record).absolute().parents[:5] for end in ends)
    return next((str(place.resolve()) for place in places if place.is_dir()), path)


def parse_record(kind: type[S], content: bytes, where: str) -> S:
    try:
        if (version := Stored.model_validate_json(content).format_version) > kind.VERSION:
            raise NewerFormatError(where, f"format version {version}; this one reads {kind.VERSION}")
        if version < kind.VERSION:
            content = json.dumps(migrated(kind.__name__, json.loads(content))).encode()
        return kind.model_validate_json(content, context=where)
    except ValidationError as error:
        if unknown := [e["loc"][-1] for e in error.errors() if e["type"] == "extra_forbidden"]:
            raise NewerFormatError(where, f"it has the setting {unknown[0]}") from None
        raise DamagedError(where) from None
