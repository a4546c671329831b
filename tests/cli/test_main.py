import subprocess
import sys

import pytest

from msabert.cli.arguments import COMMON, parser_for
from msabert.cli.main import SUMMARIES, settings_class


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_command_has_help(command, name, capsys):
    assert name in command("--help").out
    with pytest.raises(SystemExit) as ended:
        command(name, "--help")
    assert ended.value.code == 0


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["trian"], "Did you mean train?"),
        (["embed", "--windo", "3"], "msabert embed --help"),
        (["embed", "--window", "0"], "Correct --window"),
        (["embed", "--dtype", "float8"], "'float16' or 'int8'"),
        (["embed", "--config", "absent.toml"], "absent.toml"),
        (["train"], "msabert build-dataset"),
        (["status"], "msabert build-dataset"),
        (["verify"], "msabert build-dataset"),
        (["transfer", "--task", "quality"], "Give --run"),
        (["up", "--schedule", "weekly"], "--data"),
    ],
)
def test_bad_input_gets_one_line_and_creates_nothing(command, tmp_path, monkeypatch, arguments, advice):
    monkeypatch.chdir(tmp_path)
    result = command(*arguments)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert advice in result.err
    assert not list(tmp_path.iterdir())


def test_commands_without_a_server_do_not_import_the_frameworks():
    code = (
        "import sys, msabert.cli.main, msabert.cli.status, msabert.cli.parse;"
        "print({'prefect', 'torch', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", SUMMARIES)
def test_help_puts_the_few_common_options_first(name):
    parser = parser_for(name, "", kind := settings_class(name))
    common = parser.format_help().partition("common options")[2].partition("further options")[0]
    assert set(COMMON.get(name, "").split()) <= kind.model_fields.keys()
    assert all(f"  --{option.replace('_', '-')}" in common for option in COMMON.get(name, "").split())
    assert common.count("\n  --") < 10
