"""Write options.md from the settings: `python -m docs.options`."""

from collections import defaultdict
from pathlib import Path

from pydantic.fields import FieldInfo

from msabert.cli.arguments import choices, repeats, shown_default
from msabert.cli.commands import SUMMARIES, settings_class
from msabert.settings.base import marked
from msabert.settings.resolve import flag

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# Options

`msabert COMMAND --help` shows the same. In a deployment, `--max-tokens 256` is `-p max_tokens=256`;
in a `--config` file it is `max_tokens = 256`. A switch such as `--refit` also has `--no-refit`.
[Stages](stages.md#settings) says which source wins. `python -m docs.options` writes this page.
"""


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
    """Each option stands once, under the commands that have it."""
    users = defaultdict(list)
    for command in SUMMARIES:
        for name, field in settings_class(command).model_fields.items():
            users[row(name, field)].append(command)
    groups = defaultdict(list)
    for line, commands in users.items():
        groups[", ".join(f"`{command}`" for command in commands)].append(line)
    table = "| Option | Default | Meaning |\n|---|---|---|\n"
    return HEAD + "".join(
        f"\n## {who}\n\n{table}" + "\n".join(rows) + "\n" for who, rows in groups.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
