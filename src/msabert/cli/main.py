"""The `msabert` command: pick the subcommand, and turn what goes wrong into one line."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module

from msabert import __version__
from msabert.cli.arguments import parser_for
from msabert.notices import MsabertError, worded
from msabert.settings.base import Settings
from msabert.settings.flows import FLOWS
from msabert.settings.resolve import validate
from msabert.terminal import notices_on_terminal, plain
from msabert.wording import as_flags

# Frameworks' logs and warnings would bury the progress and the summary. The server still gets them.
QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "DASK_LOGGING__DISTRIBUTED": "critical",
    "TRANSFORMERS_VERBOSITY": "error",
}
FIRST = ("demo", "build-dataset", "train", "score", "build-index", "search", "landscape", "serve")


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
    "owners": Command(
        "owners", "search.OwnerSettings", "List the owners, rank one's competitors, or compare two."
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


def main() -> int:
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    for stop in (signal.SIGINT, signal.SIGTERM):  # A script's background job inherits SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    gc.set_threshold(50_000)  # At the usual 700, collecting takes a fifth of the imports' time.
    atexit.register(gc.freeze)  # Else Python spends a second on garbage before it exits.
    return run(sys.argv[1:])


def run(arguments: Sequence[str]) -> int:
    with notices_on_terminal(), worded(as_flags):
        try:
            return _dispatch(arguments) or 0
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except (MsabertError, OSError) as error:
            return _fail(error)
        except Exception as error:
            if type(error).__module__.partition(".")[0] != "botocore":
                raise
            return _fail(f"Cannot use the object store: {error}. Check the AWS_* variables.")
        except BaseException as error:
            if not isinstance(error, KeyboardInterrupt) and "Signal" not in type(error).__name__:
                raise
            print("Stopped. Finished work is kept: run the same command to go on.", file=sys.stderr)
            return 130


def _fail(error: object) -> int:
    if isinstance(error, OSError) and error.strerror:
        place = f" ({error.filename})" if error.filename else ""
        error = f"{error.strerror}{place}. Finished work is kept: fix this and run again."
    print(f"msabert: {plain(str(error))}", file=sys.stderr)
    return 1


def _dispatch(arguments: Sequence[str]) -> int | None:
    command = arguments[0] if arguments else "--help"
    if command in ("--help", "-h", "--version"):
        print(f"msabert {__version__}" if command == "--version" else _overview())
        return 0
    if command not in SUMMARIES:
        guess = "".join(f" Did you mean {name}?" for name in get_close_matches(command, SUMMARIES, 1))
        raise MsabertError(f"There is no command {command}.{guess} See `msabert --help`.")
    kind = settings_class(command)
    parsed = parser_for(command, SUMMARIES[command], kind).parse_intermixed_args(arguments[1:])
    flags = {name: value for name, value in vars(parsed).items() if value not in (None, [])}
    if command in FLOWS:
        from msabert.flows.runtime.launch import run_flow

        run_flow(command, flags)
        return 0
    function = getattr(import_module(f"msabert.cli.{COMMANDS[command].module}"), command)
    code: int | None = function(validate(kind, flags))
    return code


def _overview() -> str:
    def listing(names: Sequence[str]) -> str:
        return "\n".join(f"  {name:<16} {SUMMARIES[name]}" for name in names)

    return (
        "usage: msabert COMMAND [OPTIONS]\n\n"
        f"Start here:\n{listing(FIRST)}\n\n"
        f"Other stages:\n{listing([name for name in FLOWS if name not in FIRST])}\n\n"
        f"Other commands:\n{listing([name for name in COMMANDS if name not in FIRST])}\n\n"
        "`msabert COMMAND --help` lists a command's options."
    )
