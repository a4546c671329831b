import json

import pytest

from msabert.patent.record import Patent
from tests.datasets import store_patents

PAPER = ("--method", "masked")
ABSTRACTS = {
    "H01M10/05": [
        "A battery has a cell with two electrodes.",
        "The fuel cell supplies electric power.",
    ],
    "H04W36/08": ["A phone moves to another cell of the radio network."],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory, tiny_encoder):
    """Options for a folder with patents only: no labels, tokens or embeddings."""
    rows = [(code, text) for code, texts in ABSTRACTS.items() for text in texts]
    patents = [Patent(id=f"US{n}", abstract=text, cpc=(code,)) for n, (code, text) in enumerate(rows)]
    dataset = store_patents(tmp_path_factory.mktemp("data"), patents)
    return "--data", dataset, "--encoder", tiny_encoder


def test_few_abstracts_are_warned_of_and_still_answered(command, data):
    result = command("synonyms", "cell", *data, "--cpc", "h01m", "--json", *PAPER)
    rows = json.loads(result.out)
    assert (result.code, len(rows)) == (0, 10)
    assert {(row["cpc"], row["abstracts"]) for row in rows} == {("H01M", 2)}
    assert list(rows[0]) == ["word", "count", "probability", "example", "cpc", "abstracts"]
    assert {row["example"] for row in rows} <= {"US0", "US1"}
    assert "Only 2 abstracts" in result.err
    assert "H has 3" in result.err


def test_two_codes_stand_side_by_side_with_a_chart_and_their_queries(command, data, tmp_path):
    chart = tmp_path / "charts" / "cell.svg"
    result = command(
        "synonyms", "cell", *data, "--cpc", "H01M", "--cpc", "H04W", "--chart", chart, *PAPER
    )
    lines = result.out.splitlines()
    assert lines[2].split("  ")[0] == "H01M: 2 of 2 abstracts"
    assert lines[2].endswith("H04W: 1 of 1 abstracts")
    assert lines[-2].startswith("(cell OR ")
    assert lines[-1].endswith(") AND CPC=H04W")
    assert f">{lines[4].split()[0]}<" in chart.read_text("utf-8")


def test_a_code_without_abstracts_does_not_hide_the_other(command, data):
    result = command("synonyms", "cell", *data, "--cpc", "H01M", "--cpc", "A61", "--json", *PAPER)
    assert {row["cpc"] for row in json.loads(result.out)} == {"H01M"}
    assert "No abstract in A61" in result.err


def test_a_phrase_in_a_passage_gives_a_query(command, tiny_encoder):
    text = "The fuel cell supplies power."
    result = command(
        "synonyms", "fuel cell", "--text", text, "--encoder", tiny_encoder, "--query", *PAPER
    )
    assert result.out.startswith('("fuel cell" OR ')
    assert (result.out.count(" OR "), result.out.count("\n"), result.err) == (10, 1, "")


@pytest.fixture(scope="module")
def dryers(tmp_path_factory):
    abstracts = [
        "A dryer has a fan and a heater. The heater warms the air. A motor turns the fan.",
        "A dryer has a housing, a heating unit and a switch. The heater is of wire.",
        "The heating unit of a curler lies in a housing or casing. An electric heater is used.",
    ]
    patents = [Patent(f"US{n}", abstract=a, cpc=("A45D20/10",)) for n, a in enumerate(abstracts)]
    return store_patents(tmp_path_factory.mktemp("dryers"), patents)


def test_by_meaning_a_phrase_of_the_field_beats_the_parts_beside_it(command, dryers, tiny_encoder):
    arguments = ("synonyms", "heater", "--data", dryers, "--encoder", tiny_encoder, "--top", 100)
    rows = {row["word"]: row for row in json.loads(command(*arguments, "--json").out)}
    assert rows["heating unit"]["patents"] == 2 and "electric heater" not in rows
    assert {"count", "probability", "example", "cpc", "abstracts"} <= rows["heating unit"].keys()
    beside = [rows[word]["score"] for word in ("fan", "motor", "switch") if word in rows]
    assert rows["heating unit"]["score"] > max(beside, default=0)
    lines = command(*arguments).out.splitlines()
    assert lines[0].endswith("heat | ##er")
    assert '"heating unit"' in lines[-1] and " fan" not in lines[-1] and "motor" not in lines[-1]


def test_a_draft_gets_a_query_for_its_key_terms(command, dryers, tmp_path):
    draft = tmp_path / "draft.md"
    draft.write_text("# Heater\n\n## Abstract\nA heater has a diffuser. The diffuser is on the heater.")
    query = command("keywords", draft, "--data", dryers, "--cpc", "A45D", "--terms", 2, "--query").out
    *groups, code = query.strip().split(" AND ")
    assert {group.strip("()").split(" OR ")[0] for group in groups} == {"heater", "diffuser"}
    assert (code, '"heating unit"' in query) == ("CPC=A45D", True)
    assert "no patents in H" in command("keywords", draft, "--data", dryers, "--cpc", "H").err


def test_validity_gives_ranks_and_both_readings(command, data):
    codes = ["--cpc", "H01M", "--expect", "battery,subbing", "--cpc", "H04W", "--expect", "station"]
    result = json.loads(command("validity", "cell", *data, *codes, "--json").out)
    assert [word["word"] for word in result["words"]] == ["cell", "battery", "subbing", "station"]
    assert [result[key]["H04W"]["of"] for key in ("across_codes", "within_code")] == [1, 2]
    table = command("validity", "cell", *data, *codes).out
    assert "subbing (2 tokens)" in table
    assert f"{result['words'][1]['mean_rank']['H01M']:,.1f}" in table


def test_complete_prints_the_text_with_each_continuation(command, tiny_encoder):
    lines = command("complete", "A valve for", "--encoder", tiny_encoder, "--words", 4).out.splitlines()
    assert [(line[:12], len(line.split())) for line in lines] == [("A valve for ", 7)] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["synonyms", "cell", "--text", "A valve."], "does not occur"),
        (["synonyms", "-", "--text", "A - b"], "word or a phrase"),
        (["synonyms", "cell"], "not a data folder"),
        (["synonyms", "cell", "--text", "A cell.", "--cpc", "H"], "not both"),
        (["synonyms", "cell", "--data", "nowhere"], "not a data folder"),
        (["synonyms", "cell", "--text", "A cell.", "--chart", "cell.xyz"], ".png"),
        (["validity", "cell", "--cpc", "H01M", "--expect", "battery"], "two codes"),
    ],
)
def test_bad_input_is_one_line(command, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err
