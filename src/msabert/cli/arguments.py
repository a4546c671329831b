"""Flags from settings classes. Values stay text here: the settings validate them."""

import argparse
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from msabert.notices import MsabertError, warn
from msabert.settings.base import Settings, marked
from msabert.wording import flag

COMMON = {
    "build-dataset": "data files patents labels outcomes oecd sample encoder max_tokens",
    "select-cohort": "data sample outcomes oecd filing_years cpc",
    "fetch-patents": "data files patents granted dry_run",
    "fetch-outcomes": "outcomes dry_run",
    "build-labels": "data labels outcomes oecd",
    "tokenize": "data encoder max_tokens",
    "embed": "data encoder max_tokens",
    "train": "data task control preset folds refit",
    "run-experiments": "data task model encoder control seeds",
    "update-weekly": "data since run",
    "adapt-encoder": "data encoder objective out steps",
    "score": "data task run out explain id",
    "serve": "data run port",
    "search": "data text patent before by_claim out explain",
    "synonyms": "data cpc text",
}
"""The options that `--help` shows first."""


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
    given = "".join(
        f" {name.upper()}" for name, f in kind.model_fields.items() if marked(f, "positional")
    )
    parser = Parser(f"msabert {command}", f"%(prog)s{given} [OPTIONS]", summary, allow_abbrev=False)
    common, fields = COMMON.get(command, "data").split(), kind.model_fields
    common = [name for name in common if name in fields] + [
        n for n, f in fields.items() if f.is_required() and n not in common
    ]
    groups = parser.add_argument_group("common options"), parser.add_argument_group("further options")
    for name in [*common, *(name for name in fields if name not in common)]:
        field = fields[name]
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
        groups[name not in common].add_argument(flag(field.alias or name), **options)
    return parser
