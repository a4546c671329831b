"""Merge the sources of settings: flags, then `--config`, `--preset`, the saved ones, the defaults."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_origin

from pydantic import ValidationError

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import STANDARD_OUTPUT, FlowSettings, OnData, Settings, default_data, marked
from msabert.settings.flows import FLOWS

S = TypeVar("S", bound=Settings)
F = TypeVar("F", bound=FlowSettings)


def validate(kind: type[S], values: Mapping[str, Any]) -> S:
    """Build settings from the values that are not None, or say which setting is wrong."""
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return kind(**_normalised(kind, given, Path.cwd()))
    except ValidationError as error:
        problem = error.errors()[0]
        text, name = problem["msg"].removeprefix("Value error, "), str([*problem["loc"], ""][0])
        if problem["type"] == "extra_forbidden":
            raise MsabertError(f"There is no option {name}.") from None
        if problem["type"] == "missing":
            raise MsabertError(
                "A setting is missing.", Remedy(f"Give {{{name}}}."), "settings"
            ) from None
        remedy = Remedy(f"Correct {{{name}}}.") if name else None
        raise MsabertError(
            f"{problem['input']}: {text.rstrip('.')}." if name else text, remedy, "settings"
        ) from None


def locate(kind: type[FlowSettings], flags: Mapping[str, Any]) -> str:
    """The data folder, which must be known before its saved settings can be."""
    return validate(OnData, {"data": _given(kind, flags).get("data") or default_data()}).data


def resolve(kind: type[F], flags: Mapping[str, Any], saved: Mapping[str, Any]) -> F:
    given, fields = _given(kind, flags), kind.model_fields
    values = {k: v for k, v in saved.items() if k in fields and marked(fields[k], "saved")}
    values |= dict.fromkeys(kind.overruled(given))
    return validate(kind, values | kind.preset_values(given.get("preset")) | given)


def remembered(settings: FlowSettings) -> dict[str, Any]:
    """The settings that a data folder keeps once their stage has succeeded."""
    fields = type(settings).model_fields
    return settings.model_dump(mode="json", include={k for k in fields if marked(fields[k], "saved")})


def _given(kind: type[Settings], flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value is not None}
    if "config" in given:
        given = _read_config(kind, Path(given["config"]).expanduser()) | given
    variables = {"data": "MSABERT_DATA", "scheduler": "MSABERT_SCHEDULER"}
    return {key: os.environ[name] for key, name in variables.items() if os.environ.get(name)} | given


def _read_config(kind: type[Settings], path: Path) -> dict[str, Any]:
    """One file may serve every flow, so only a key that no flow knows is an error."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MsabertError(f"Cannot read the settings in {path}: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    known = {name for flow in FLOWS.values() for name in flow.settings.model_fields}
    if unknown := sorted(values.keys() - known):
        raise MsabertError(
            f"{path} has no such setting as {', '.join(unknown)}. "
            "Write the flags' names at the top level, as in `max_tokens = 256`."
        )
    ours = {name: value for name, value in values.items() if name in kind.model_fields}
    return _normalised(kind, ours, path.absolute().parent)


def _normalised(kind: type[Settings], values: dict[str, Any], base: Path) -> dict[str, Any]:
    """Wrap a lone value of a repeating option in a list, and anchor paths at `base`."""
    result = dict(values)
    for name, field in kind.model_fields.items():
        if name not in result:
            continue
        value = result[name]
        if get_origin(field.annotation) is list and not isinstance(value, list | tuple):
            value = [value]
        result[name] = _anchored(value, base) if marked(field, "path") else value
    return result


def _anchored(value: Any, base: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_anchored(item, base) for item in value]
    if (
        not isinstance(value, str | os.PathLike)
        or value in ("", STANDARD_OUTPUT)
        or "://" in str(value)
    ):
        return value
    return os.path.abspath(base / Path(value).expanduser())
