"""One request gives the same rows and notices on the command line, in Python and over HTTP."""

import ast
import json
import re
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
import requests
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from msabert import Encoder, MsabertError, Predictor, open_dataset
from msabert.notices import Notice, Remedy, collected, worded
from msabert.wording import as_flags, as_form_fields, as_keywords
from tests.scored_runs import ENCODER, PATENTS, SIGNAL, trained
from tests.serving import TOKEN, data_folder, serving

ROOT = Path(__file__).parents[1]
RECORDS = [
    {"id": "a", "title": "A valve", "abstract": SIGNAL},
    {"id": "b", "title": None, "abstract": None},
    {"id": PATENTS[0].id, "title": PATENTS[0].title, "abstract": PATENTS[0].abstract},
]
SEEDS = [*(patent.id for patent in PATENTS[1:12:2]), "US1234567"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_folder(tmp_path_factory.mktemp("front-ends") / "data", [trained(folds=2)])


@pytest.fixture(scope="module")
def ask(data):
    with serving(data) as site:

        def post(name, token=TOKEN, **body):
            return requests.post(
                f"{site}/api/{name}", headers={"Authorization": f"Bearer {token}"}, **body
            )

        yield post


def lines(text):
    return pd.DataFrame(map(json.loads, text.splitlines()))


@pytest.mark.parametrize("name", ["search", "score", "landscape"])
def test_all_three_give_the_same_rows_and_notices(command, data, ask, tmp_path, name):
    pd.DataFrame(RECORDS).to_json(table := tmp_path / "frame.jsonl", orient="records", lines=True)
    (listed := tmp_path / "seeds.txt").write_text("\n".join(SEEDS))
    folder, run = open_dataset(data), data / "runs" / trained(folds=2).name
    arguments, keywords, call = {
        "search": (
            ["--patent", SEEDS[0], "--by-claim", "--top", 3],
            {"patent": SEEDS[0], "by_claim": True, "top": 3},
            folder.search,
        ),
        "score": (
            [table],
            {"frame": RECORDS},
            lambda frame: Predictor.load(run).predict(pd.DataFrame(frame)),
        ),
        "landscape": (["--seeds", listed, "--top", 9], {"seeds": SEEDS, "top": 9}, folder.landscape),
    }[name]
    printed, answer = (
        command(name, *arguments, "--data", data, "--out", "-"),
        ask(name, json=keywords).json(),
    )
    with collected() as said:
        returned = call(**keywords)
    rows = pd.DataFrame(answer["rows"])
    assert len(rows) >= 3
    pd.testing.assert_frame_equal(lines(printed.out).drop(columns="source", errors="ignore"), rows)
    pd.testing.assert_frame_equal(
        lines(returned.to_json(orient="records", lines=True)), rows, atol=1e-8
    )
    warnings = [notice["text"] for notice in answer["notices"] if notice["level"] == "warning"]
    assert warnings and warnings == [str(notice) for notice in said if notice.level == "warning"]
    assert warnings == re.findall("(?m)^Warning: (.*)", printed.err)
    if name != "score":  # There the file's columns are named, and the run that was chosen.
        assert [notice["text"] for notice in answer["notices"]] == list(map(str, said))
        assert printed.err.replace("Warning: ", "").splitlines() == list(map(str, said))


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("search", {"text": "wall", "before": "soon"}, "`before=` takes a day"),
        ("search", {"text": "wall", "top": 0}, "Correct `top=`"),
        ("search", {"text": "wall", "colour": "red"}, "colour"),
        ("search", {}, "one kind of query"),
        ("search", {"queries": "/etc/hostname"}, "queries"),
        ("search", {"text": "kettle", "before": "soon"}, "`before=` takes a day"),
        ("search", {"queries": []}, "no documents"),
        ("score", {"frame": [{"name": "x"}]}, "no title"),
        ("score", {"frame": RECORDS, "min_confidence": 7}, "probability"),
        ("score", [], "cannot be read"),
        ("landscape", {"seeds": [str(ROOT / "README.md"), SEEDS[0]]}, "two seeds"),
    ],
)
def test_bad_input_gets_a_400_with_its_notice(ask, name, body, cause):
    answer = ask(name, json=body)
    [notice] = answer.json()["notices"]
    assert (answer.status_code, notice["level"]) == (400, "error") and cause in notice["text"]
    assert "--" not in notice["text"] and "_position" not in notice["text"]
    assert ask(name, token="wrong", json=body).status_code == 403


def test_each_front_end_words_a_remedy_in_its_own_way():
    notice = Notice(
        "It is {odd}.",
        Remedy("Give {max_tokens}, or run {command}.", command="embed", max_tokens=9, data="a b"),
    )
    relayed = Notice.from_dict(json.loads(json.dumps(asdict(notice))))
    for wording, remedy in (
        (as_flags, " Give `--max-tokens 9`, or run `msabert embed --data 'a b'`."),
        (as_keywords, " Give `max_tokens=9`, or run `msabert embed --data 'a b'`."),
        (as_form_fields, ""),
    ):
        with worded(wording):
            assert str(relayed) == "It is {odd}." + remedy


def test_nothing_below_the_front_ends_spells_a_flag():
    found = []
    for top in ("pipeline", "storage", "tasks", "src/msabert/patent"):
        for path in (ROOT / top).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            comments = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
            texts = (n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in comments)
            found += [text for text in texts if re.search(r"(?<![\w-])--[a-z]", str(text))]
    assert found == []


@pytest.mark.parametrize("what", ["labels", "folds", "vectors", "all", "novelty"])
def test_python_gives_the_tables_of_the_commands(command, data, what):
    folder = open_dataset(data)
    arguments, frame = (
        (["novelty"], folder.novelty())
        if what == "novelty"
        else (["export", "--what", what], folder.export(what))
    )
    printed = lines(command(*arguments, "--data", data, "--out", "-").out)
    assert list(printed) == list(frame) and printed["id"].tolist() == frame["id"].tolist()
    with pytest.raises(MsabertError, match="no table model"):
        folder.export("model")


def test_a_runs_figures_stand_beside_its_baselines(data):
    run = trained(folds=2)
    frame = open_dataset(data).metrics(run.name).set_index(["model", "split"])
    assert frame["auc"][run.name, "pooled"] == run.metrics.pooled.test["auc"]
    assert frame["lead"]["majority", "test"] == run.metrics.leads["majority"].lead
    assert frame["auc"][run.name, "validation"] == run.metrics.validation["auc"]


def test_scikit_learn_takes_the_encoder_and_the_predictors():
    frame, won = (
        pd.DataFrame(patent.row() for patent in PATENTS[:40])[["title", "abstract"]],
        [0, 1] * 20,
    )
    model = clone(make_pipeline(Encoder.load(ENCODER), LogisticRegression(C=100)))
    assert cross_val_score(model, frame, won, cv=2, scoring="roc_auc").mean() > 0.9
    predictor = Predictor.load(trained().folder.url)
    assert get_scorer("roc_auc")(predictor, frame, won) > 0.9
    assert get_scorer("accuracy")(clone(predictor.estimator()), frame, won) > 0.8
    values = Predictor.load(trained("value").folder.url).estimator()
    assert get_scorer("r2")(values, frame, [10, 40] * 20) > 0
