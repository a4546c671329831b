"""Record what a release stores and offers. Run it with that release installed, in an empty folder:

    MSABERT_PRECISION=float32 python record.py OUT.zip

The archive holds synthetic inputs, two data folders and runs made from them, the runs' scores, and
the commands, flags, deployments and Python names that the manual shows. Before recording a release,
add commands for the parts that it newly stores. Each archive keeps the commands that made it.
"""

import inspect
import json
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import yaml

import msabert
from msabert.cli.arguments import parser_for
from msabert.cli.main import SUMMARIES, run, settings_class
from msabert.pipeline.synthetic.sample import write_sample

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
SMALL = "--gru-size 2 --residual-size 8 --epochs 3"
COMMANDS = [
    "build-dataset --files synthetic-grants.zip notes.csv --oecd synthetic-oecd --labels notes.csv "
    f"--encoder {ENCODER} --max-tokens 12",
    f"train --task cpc-section {SMALL}",
    f"train --task acceptance --preset best --refit {SMALL}",
    "train --task quality --model cls --folds 2 --epochs 3",
    f"train --task useful --name short-texts {SMALL}",
    "transfer --run short-texts --task quality",
    "evaluate --run short-texts",
]
"""Those of version 1, whose archive does not list them."""
LATER_COMMANDS = [
    f"train --task quality --control year --control field --preset best --folds 2 {SMALL}",
    "build-index",
]
TABLE_COMMANDS = [
    "fetch-patents --files synthetic-grants.zip",
    "build-labels --oecd synthetic-oecd",
    f"adapt-encoder --objective distil --encoder {ENCODER} --width 4",
    "build-dataset --preset fast",
    f"train --task quality --control year --preset best --name table-run {SMALL}",
    "build-index",
]
"""For the second folder, `tabled`, which has a token table."""
SEARCH = "search synthetic-grants.zip --top 5 --data data --out"
WORDS = ["kettle", "valve", "antenna", "loom", "alloy", "lens", "catheter"]


def interface():
    def options(command):
        parser = parser_for(command, "", settings_class(command))
        return sorted(flag for action in parser._actions for flag in action.option_strings)

    def parameters(function):
        return [f"{p.name} {p.kind.name}" for p in inspect.signature(function).parameters.values()]

    project = yaml.safe_load((files("msabert") / "prefect.yaml").read_text())
    classes = (msabert.Predictor, msabert.DataFolder, msabert.Encoder)
    calls = {f"{c.__name__}.{n}": getattr(c, n) for c in classes for n in vars(c) if n[0] != "_"}
    calls = {
        name: call for name, call in calls.items() if inspect.isfunction(call) or inspect.ismethod(call)
    }
    calls |= {name: getattr(msabert, name) for name in ("open_dataset", "build_dataset", "train")}
    return {
        "flags": {command: options(command) for command in SUMMARIES},
        "deployments": sorted([d["entrypoint"], d["name"]] for d in project["deployments"]),
        "names": sorted(dir(msabert)),
        "calls": {name: parameters(function) for name, function in calls.items()},
    }


def main(archive):
    write_sample(Path(), patents=40)
    rows = (
        f"A {WORDS[n % 7]} {n},A {['cheap', 'novel'][n % 2]} synthetic {WORDS[n % 5]} {n}.,{n % 2}\n"
        for n in range(24)
    )
    Path("notes.csv").write_text("title,abstract,useful\n" + "".join(rows))
    for command in COMMANDS + LATER_COMMANDS:
        assert run([*command.split(), "--data", "data"]) == 0
    Path("commands.json").write_text(json.dumps(COMMANDS + LATER_COMMANDS))
    assert run([*SEARCH.split(), "hits.csv"]) == 0
    Path("scores").mkdir()
    for folder in Path("data/runs").iterdir():
        source = "notes.csv" if "short-texts" in folder.name or "useful" in folder.name else None
        out = f"scores/{folder.name}.csv"
        assert run(["score", source or "synthetic-grants.zip", "--run", str(folder), "--out", out]) == 0
    for command in TABLE_COMMANDS:
        assert run([*command.split(), "--data", "tabled"]) == 0
    assert run([*SEARCH.replace("--data data", "--data tabled").split(), "tabled-hits.csv"]) == 0
    scoring = "score synthetic-grants.zip --run tabled/runs/table-run --out tabled-scores.csv"
    assert run(scoring.split()) == 0
    Path("interface.json").write_text(json.dumps(interface()))
    shutil.make_archive(str(Path(archive).with_suffix("")), "zip")


if __name__ == "__main__":
    main(sys.argv[1])
