import re
import shutil
import subprocess
import sys
from datetime import date

import lxml.html
import pandas as pd
import pytest

from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.pipeline.models.scoring.run_columns import SYNTHETIC
from msabert.storage.runs.runs import CONFIG
from tests.portal_documents import weekly_grants
from tests.scored_runs import MARKUP, PATENTS, SIGNAL, dataset, sentence, trained

pytest_plugins = ["tests.portal_fixtures"]

DRAFT = f"""# A <b>new</b> valve

## Abstract

{sentence(1)} {SIGNAL} <script>alert(3)</script> {sentence(2)}

## Claims

1. {sentence(3)}

## Detailed description

{" ".join(map(sentence, range(4, 12)))} Unread ending.
"""


@pytest.fixture
def draft(tmp_path):
    (tmp_path / "draft.md").write_text(DRAFT)
    return tmp_path / "draft.md"


@pytest.fixture
def portfolio(tmp_path):
    rows = [{"id": p.id, "title": p.title, "abstract": p.abstract} for p in PATENTS[:5]]
    rows[2] = {"id": "=blank()"}
    pd.DataFrame(rows).to_csv(tmp_path / "portfolio.csv", index=False)
    return tmp_path / "portfolio.csv"


def moved(run, target, **encoder):
    shutil.copytree(run.folder.url, target)
    if encoder:
        spec = run.config.embedding
        spec = spec.model_copy(update={"encoder": spec.encoder.model_copy(update=encoder)})
        (target / CONFIG).write_text(
            run.config.model_copy(update={"embedding": spec}).model_dump_json()
        )
    return target


@pytest.mark.parametrize(
    ("task", "choices"),
    [("winner", {"blend": True}), ("value", {"cpc_input": True}), ("cpc-section", {"model": "bert"})],
)
def test_a_moved_run_repeats_its_predictions_without_its_data_folder(command, tmp_path, task, choices):
    run = moved(trained(task, **choices), tmp_path / "run")
    pd.DataFrame([patent.row() for patent in PATENTS]).to_parquet(tmp_path / "patents.parquet")
    aside = shutil.move(str(dataset()), tmp_path / "aside")
    try:
        outcome = command(
            "score", "--run", run, tmp_path / "patents.parquet", "--out", tmp_path / "s.parquet"
        )
    finally:
        shutil.move(aside, str(dataset()))
    assert outcome.code == 0, outcome.err
    stored = pd.read_parquet(run / "predictions.parquet").set_index("id")
    scores = pd.read_parquet(tmp_path / "s.parquet").set_index("id").loc[stored.index]
    shared = [name for name in stored if name not in ("split", "label") and "baseline" not in name]
    pd.testing.assert_frame_equal(
        scores[shared], stored[shared], check_dtype=False, atol=2e-3, rtol=1e-3
    )
    assert scores.loc[stored["split"] == "validation", "percentile"].mean() == pytest.approx(
        50, abs=2.1
    )


def test_a_bad_row_and_a_bad_file_get_their_reasons_and_the_rest_is_scored(command, portfolio, draft):
    (bad := draft.with_name("letter.txt")).write_text("Dear all,\n\nsee you on Monday.\n")
    out = draft.with_name("s.csv")
    outcome = command("score", "--run", trained().folder, portfolio, bad, draft, "--out", out)
    table = pd.read_csv(out)
    assert outcome.code == 0 and "1 not scored: no text" in outcome.err
    assert table["id"].tolist()[2::2] == ["'=blank()", "US9000004", "draft"]
    assert table["prediction"].isna().tolist() == [False, False, True, False, False, True, False]
    assert table["reason"][2].startswith("no text") and "section" in table["reason"][5]
    assert table["meaning"][0] == f"{trained().config.target.task.meaning} {SYNTHETIC}"


def test_several_runs_fill_one_table_under_their_tasks_names(command, draft):
    runs = [trained(), trained(model="bert"), trained("value")]
    out = draft.with_name("s.jsonl")
    command("score", *(part for run in runs for part in ("--run", run.folder)), draft, "--out", out)
    (row,) = pd.read_json(out, lines=True).to_dict("records")
    assert row["value_lower"] < row["value_prediction"] < row["value_upper"]
    assert row[f"{runs[0].name}_prediction"] == 1
    assert pd.isna(row[f"{runs[1].name}_weight_title"])


def test_a_row_below_the_least_confidence_abstains_and_keeps_its_probabilities(command, portfolio):
    out = portfolio.with_name("s.csv")
    command("score", "--run", trained().folder, portfolio, "--out", out)
    before = pd.read_csv(out).dropna(subset="confidence")
    least = before["confidence"].median()
    command("score", "--run", trained().folder, portfolio, "--out", out, "--min-confidence", least)
    after = pd.read_csv(out).dropna(subset="confidence")
    unsure = (before["confidence"] < least).tolist()
    assert (
        sum(unsure) == 2
        and after["prediction"].isna().tolist() == after["abstained"].tolist() == unsure
    )
    assert after["probability_1"].tolist() == before["probability_1"].tolist()


def test_the_terminal_shows_titles_as_plain_text_with_the_labels_meaning(command, portfolio):
    shown = command("score", "--run", trained().folder, portfolio).out
    assert MARKUP[:40] in shown and "\x1b" not in shown and "not scored: no text" in shown
    assert trained().config.target.task.meaning in " ".join(shown.split())


def test_the_page_of_a_draft_marks_passages_and_unread_text_and_keeps_markup_as_text(command, draft):
    path = draft.with_name("page.html")
    assert command("score", "--run", trained(blend=False).folder, draft, "--explain", path).code == 0
    page = lxml.html.parse(path).getroot()
    text = page.text_content()
    assert "vaccine" in page.get_element_by_id("run0-0").text
    assert page.find_class("beyond")[0].text.endswith("Unread ending.")
    assert "<script>alert(3)</script>" in text and MARKUP[:40] in text
    assert len(page.xpath("//script")) == 1 and not page.xpath("//img | //*[@src or @onerror]")
    for expected in (
        trained().config.target.task.meaning,
        "synthetic",
        "tf-idf with controls (baseline)",
    ):
        assert expected in text


def test_the_page_of_a_portfolio_has_a_row_for_every_document(command, portfolio):
    path = portfolio.with_name("page.html")
    command(
        "score",
        "--run",
        trained().folder,
        "--run",
        trained("value").folder,
        portfolio,
        "--explain",
        path,
    )
    page = lxml.html.parse(path).getroot()
    rows = page.find_class("portfolio")[0].xpath("tbody/tr")
    assert [row[0].text_content() for row in rows][1:4] == ["US9000001", "=blank()", "US9000003"]
    assert rows[1][1].text.startswith(MARKUP[:40]) and rows[2][1].text.startswith("not scored: no text")
    assert not page.xpath("//img")


def test_id_picks_rows_in_any_spelling_and_one_row_is_explained(command, portfolio):
    page, start = portfolio.with_name("page.html"), ["score", "--run", trained().folder, portfolio]
    assert command(*start, "--id", "US 9,000,003 B2", "--explain", page).code == 0
    tree = lxml.html.parse(page).getroot()
    assert tree.findtext(".//title") == "US9000003: score" and tree.find_class("passage")
    assert tree.xpath("//a[@href='https://patents.google.com/patent/US9000003']")
    shown = command(*start, "--id", "US9000004", "--id", "US9000000").out
    assert re.findall(r"(?m)^US\d+", shown) == ["US9000000", "US9000004"]
    assert "No document has the id US1." in command(*start, "--id", "US1").err


@pytest.mark.parametrize(
    ("abstract", "foreign"),
    [
        ("静かなやかんの壁は発泡体でできている。", True),
        ("Ein Kessel mit einer Wand aus Schaum, die das Geräusch beim Kochen dämpft. " * 3, True),
        ("A kettle with a wall of α-foam, which muffles the sound of boiling water. " * 3, False),
    ],
)
def test_a_page_carries_every_warning_of_the_terminal(command, draft, abstract, foreign):
    draft.write_text(f"# Abstract\n{abstract}")
    result = command("score", draft, "--run", trained().folder, "--explain", draft.with_suffix(".html"))
    warnings = re.findall(r"(?m)^Warning: (.*)", result.err)
    text = lxml.html.parse(draft.with_suffix(".html")).getroot().text_content()
    assert any("found no claims" in warning for warning in warnings)
    assert all(warning.replace("`", "") in text for warning in warnings)
    assert ("not look like English" in text) == foreign


def test_column_names_a_section_for_scoring(command, tmp_path):
    (table := tmp_path / "a.csv").write_text("id,title,Gist\nA1,A valve,A valve with a wall.\n")
    command(
        "score",
        table,
        "--run",
        trained().folder,
        "--column",
        "abstract=Gist",
        "--out",
        tmp_path / "s.csv",
    )
    assert pd.read_csv(tmp_path / "s.csv")["sections"][0] == "title abstract"


def test_listed_patents_are_fetched_and_scored(command, portal, tmp_path):
    portal.publish(weekly_grants(date(2023, 1, 3), 1, 3))
    (tmp_path / "list.txt").write_text("US 11,000,002 B2\nUS11000009\nEP1234567\n")
    out = tmp_path / "s.csv"
    command("score", "--run", trained().folder, "--patents", tmp_path / "list.txt", "--out", out)
    table = pd.read_csv(out)
    assert table["id"].tolist() == ["US11000002", "US11000009", "EP1234567"]
    assert (
        table["confidence"].notna().tolist() == table["reason"].isna().tolist() == [True, False, False]
    )


def test_an_encoder_that_moved_is_found_and_another_revision_is_refused(command, draft, tmp_path):
    run = trained()
    encoder = shutil.copytree(encoder_folder(run.config.embedding.encoder), tmp_path / "encoder")
    revision = resolve_encoder(str(encoder)).revision
    lost = moved(run, tmp_path / "run", name=str(tmp_path / "gone"), revision=revision)
    assert "--encoder" in command("score", "--run", lost, draft).err
    expected = command("score", "--run", run.folder, draft).out
    assert command("score", "--run", lost, draft, "--encoder", encoder).out == expected != ""
    (encoder / "config.json").write_text((encoder / "config.json").read_text() + "\n")
    refused = command("score", "--run", lost, draft, "--encoder", encoder)
    assert refused.code == 1 and f"not revision {revision[:12]}" in refused.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["letter.txt"], "section"),
        (["letter.txt", "empty.csv", "--out", "old.csv"], "No document could be scored"),
        (["absent.md"], "No file matches"),
        (["draft.md", "--out", "s.ods"], ".csv, .xlsx, .parquet, .jsonl or .dta"),
        (["draft.md", "old.csv", "--out", "old.csv"], "also an input"),
        (["draft.md", "--explain", "draft.md"], ".html"),
        (["draft.md", "--run", "."], "not a finished run"),
        ([], "--patents"),
    ],
)
def test_bad_input_gets_one_line_and_replaces_nothing(command, draft, monkeypatch, arguments, cause):
    monkeypatch.chdir(draft.parent)
    for name, text in {
        "letter.txt": "Dear all,\n\nhello.\n",
        "old.csv": "old",
        "empty.csv": "",
    }.items():
        draft.with_name(name).write_text(text)
    outcome = command("score", "--run", trained().folder, *arguments)
    assert outcome.code == 1 and cause in outcome.err and outcome.err.count("\n") == 1
    assert draft.with_name("old.csv").read_text() == "old" and draft.read_text() == DRAFT


@pytest.mark.slow
def test_scoring_loads_no_orchestrator_and_opens_no_connection(draft):
    script = (
        "import sys; events = set(); sys.addaudithook(lambda event, _: events.add(event));"
        "from msabert.cli.main import run; code = run(sys.argv[1:]);"
        "print(code, {'prefect', 'distributed'} & set(sys.modules),"
        " events & {'socket.connect', 'socket.getaddrinfo'})"
    )
    arguments = ["score", "--run", trained().folder.url, draft, "--explain", draft.with_suffix(".html")]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "0 set() set()", done.stderr


def test_patents_that_the_run_learned_from_are_marked_with_one_warning(command, tmp_path):
    run = trained()
    split = run.table("patents").set_index("id")["split"]
    rows = [{"id": p.id, "title": p.title, "abstract": p.abstract} for p in PATENTS[:70]]
    rows.append(rows[list(split).index("train")] | {"id": "renamed"})
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    result = command("score", tmp_path / "in.csv", "--run", run.folder, "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["seen"].tolist() == [*(split[:70] != "test"), True]
    assert result.err.count("the model learned from this patent") == 1


def test_a_lone_draft_gets_its_cautions_in_the_terminal_and_on_the_page(command, draft):
    page = draft.with_suffix(".html")
    result = command("score", draft, "--run", trained(cpc_input=True).folder, "--explain", page)
    assert "reads the CPC section" in result.err and "reads the CPC section" in page.read_text()


def test_the_inputs_other_columns_are_carried_as_text(command, tmp_path, draft):
    (tmp_path / "in.csv").write_text("id,title,Owner,Prediction\nA1,A valve,=1+1,007\nA2,A wall,,x\n")
    out = tmp_path / "out.xlsx"
    result = command(
        "score", draft, tmp_path / "in.csv", "--run", trained().folder, "--out", out, "--keep-columns"
    )
    assert result.code == 0, result.err
    table = pd.read_excel(out, dtype=str, keep_default_na=False)
    assert table[["Owner", "Prediction"]].to_numpy().tolist() == [
        ["", ""],
        ["=1+1", "007"],
        ["", "x"],
    ]


def test_an_option_that_takes_one_value_warns_when_given_twice(command, draft):
    result = command("score", draft, "--run", ".", "--out", "a.csv", "--out", "b.csv")
    assert "--out takes one value, and was given twice: b.csv counts" in result.err
