"""How each front end names a setting: as a flag, as a keyword, or as the field of a form."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

Wording = Callable[[str, Any, Mapping[str, Any]], str]
"""From a setting's name, a value or None, and for a command its options. Empty if there is none."""
_FORM_FIELDS = {"column": "“Columns”", "cpc": "the CPC code"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command_line(command: str, options: Mapping[str, Any]) -> str:
    given = (word for option in options.items() for word in _arguments(*option))
    return shlex.join(["msabert", command, *given])


def as_flags(name: str, value: Any, options: Mapping[str, Any]) -> str:
    if name == "command":
        return f"`{command_line(value, options)}`"
    return flag(name) if value is None else f"`{shlex.join(_arguments(name, value))}`"


def as_keywords(name: str, value: Any, options: Mapping[str, Any]) -> str:
    if name == "command":
        return as_flags(name, value, options)
    return f"`{name}=`" if value is None else f"`{name}={value!r}`"


def as_form_fields(name: str, value: Any, options: Mapping[str, Any]) -> str:
    return as_flags(name, value, options) if name == "command" else _FORM_FIELDS.get(name, "")


def _arguments(name: str, value: Any) -> list[str]:
    if isinstance(value, list):
        return [word for each in value for word in _arguments(name, each)]
    return [flag(name)] if value is True else [flag(name), str(value)]
