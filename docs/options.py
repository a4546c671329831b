"""Write options.md from the settings: `python -m docs.options`."""

from pathlib import Path

from pydantic.fields import FieldInfo

from msabert.cli.arguments import choices, repeats, shown_default
from msabert.cli.main import SUMMARIES, settings_class
from msabert.settings.base import FlowSettings, marked
from msabert.settings.flows import FLOWS
from msabert.wording import flag

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# Options

`msabert COMMAND --help` shows the same. In a deployment, `--max-tokens 256` is `-p max_tokens=256`;
in a `--config` file it is `max_tokens = 256`. A switch such as `--refit` also has `--no-refit`.
[Stages](stages.md#settings) says which source wins. `python -m docs.options` writes this page.
"""
TABLE = "| Option | Default | Meaning |\n|---|---|---|\n"


def row(name: str, field: FieldInfo) -> str:
    shown = name.upper() if marked(field, "positional") else flag(field.alias or name)
    values = ", ".join(choices(field.annotation))
    notes = [f"One of: {values}."] if values else []
    notes += ["Repeats."] if repeats(field) else []
    notes += ["Remembered."] if marked(field, "saved") else []
    default = "required" if field.is_required() else shown_default(field)
    text = " ".join([str(field.description), *notes]).replace("|", "\\|")
    return f"| `{shown}` | {default} | {text} |"


def page() -> str:
    """A table for each command. The options that every stage has stand once."""
    shared = [row(*item) for item in FlowSettings.model_fields.items()]
    sections = [
        f"\n## Every stage\n\nThese go for {', '.join(f'`{name}`' for name in FLOWS)}.\n\n{TABLE}"
    ]
    sections += [f"{line}\n" for line in shared]
    for command, summary in SUMMARIES.items():
        rows = [row(*item) for item in settings_class(command).model_fields.items()]
        sections += [f"\n## {command}\n\n{summary}\n\n{TABLE}"]
        sections += [f"{line}\n" for line in rows if command not in FLOWS or line not in shared]
    return HEAD + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
