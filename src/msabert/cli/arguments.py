"""Flags from settings classes. Values stay text here: the settings validate them."""

import argparse
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from msabert.errors import MsabertError
from msabert.notices import warn
from msabert.settings.base import Settings, marked
from msabert.settings.resolve import flag


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MsabertError(f"{message}. See `{self.prog} --help`.")


class _Once(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if (earlier := getattr(namespace, self.dest, None)) is not None:
            warn(
                f"{flag} takes one value, and was given twice: {value} counts, and {earlier} does not."
            )
        setattr(namespace, self.dest, value)


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [str(value) for value in get_args(annotation)]
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def repeats(field: FieldInfo) -> bool:
    return list in map(get_origin, (field.annotation, *get_args(field.annotation)))


def shown_default(field: FieldInfo) -> str:
    if field.is_required() or field.default_factory or field.default is None or field.default is False:
        return ""
    return ", ".join(map(str, field.default)) if repeats(field) else str(field.default)


def parser_for(command: str, summary: str, kind: type[Settings]) -> Parser:
    parser = Parser(prog=f"msabert {command}", description=summary, allow_abbrev=False)
    for name, field in kind.model_fields.items():
        notes = [f"default: {shown_default(field)}"] if shown_default(field) else []
        notes += ["remembered"] if marked(field, "saved") else []
        text = f"{field.description} [{'; '.join(notes)}]" if notes else str(field.description)
        options: dict[str, Any] = {"help": text.replace("%", "%%"), "default": None}
        if marked(field, "positional"):
            parser.add_argument(name, nargs="*" if repeats(field) else "?", **options)
            continue
        if bool in (field.annotation, *get_args(field.annotation)):
            options["action"] = argparse.BooleanOptionalAction
        else:
            options["metavar"] = "|".join(choices(field.annotation)) or name.upper()
            options["action"] = "append" if repeats(field) else _Once
            if name == "files":  # The shell expands a glob to several values.
                options |= {"action": "extend", "nargs": "+"}
        parser.add_argument(flag(field.alias or name), **options)
    return parser
