"""The commands that are not flows. Their modules load only when they are called."""

from dataclasses import dataclass
from importlib import import_module

from msabert.settings.base import Settings
from msabert.settings.flows import FLOWS


@dataclass(frozen=True)
class Command:
    module: str
    """The module of `msabert.cli` that holds a function named like the command."""
    settings: str
    summary: str


COMMANDS = {
    "demo": Command("demo", "operating.DemoSettings", "Run every stage on a synthetic sample."),
    "score": Command("score", "scoring.ScoreSettings", "Score drafts or patents with trained runs."),
    "serve": Command("serve", "operating.ServeSettings", "Open a web page to score and search."),
    "search": Command("search", "search.SearchSettings", "Find the closest earlier patents."),
    "landscape": Command(
        "search", "search.LandscapeSettings", "Find the rest of a field from a few of its patents."
    ),
    "novelty": Command(
        "search", "search.NoveltySettings", "Measure each patent's distance from earlier ones."
    ),
    "export": Command(
        "export", "scoring.ExportSettings", "Write a table for analysis, or a model to share."
    ),
    "parse": Command("parse", "documents.ParseSettings", "Print the patents in files as JSON lines."),
    "status": Command("status", "operating.StatusSettings", "Show what is built and what was dropped."),
    "verify": Command("status", "operating.VerifySettings", "Check every stored file's checksum."),
    "remove": Command("upkeep", "operating.RemoveSettings", "Take out a source, a run or embeddings."),
    "clean": Command("upkeep", "operating.CleanSettings", "Free what nothing current uses."),
    "report": Command("upkeep", "base.OnData", "Write the report again."),
    "synonyms": Command("lexicon", "lexicon.SynonymSettings", "Find a term's synonyms in a field."),
    "keywords": Command("lexicon", "lexicon.KeywordSettings", "Suggest a boolean query for a draft."),
    "validity": Command("lexicon", "lexicon.ValiditySettings", "Test synonyms across two fields."),
    "complete": Command("lexicon", "lexicon.CompleteSettings", "Continue a text."),
    "up": Command("up", "operating.UpSettings", "Run a Prefect server, deployments and workers."),
}
SUMMARIES = {name: entry.summary for name, entry in (FLOWS | COMMANDS).items()}


def settings_class(command: str) -> type[Settings]:
    if command in FLOWS:
        return FLOWS[command].settings
    module, name = COMMANDS[command].settings.split(".")
    return getattr(import_module(f"msabert.settings.{module}"), name)
