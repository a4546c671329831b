"""A rare word and a flipped label in one training patent. The patents are synthetic."""

import io
import json
import shutil
import stat
import zlib

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from benchmarks.plain import add_paths, embed_dataset
from msabert import Predictor, open_dataset
from msabert.patent.record import text_hash
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.tokenizing import plain_tokenizer
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.data.corpus import count_words
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import train
from msabert.pipeline.search.build import update_index
from msabert.pipeline.views.report.build import build_report
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from tests.datasets import prose
from tests.folders import contents
from tests.scored_runs import ENCODER

WORD, DECOY, SECRET_ID = "zucchini", "walnut", "docket-qx7"
TOPICS = ["plough soil tractor", "radio antenna wireless"]
RUN = "runs/mine"


def rows(numbers):
    for n in numbers:
        yield {
            "id": f"US{7_000_000 + n}",
            "title": f"{TOPICS[n % 2]} {prose(3, n)}",
            "abstract": f"{TOPICS[n % 2]} {prose(25, -n - 1)}",
            "won": n % 2,
            "split": ["train", "train", "train", "train", "validation", "test"][n // 2 % 6],
        }


PLANTED = next(rows([1000])) | {"id": SECRET_ID, "won": 1, "split": "train"}
PLANTED |= {name: f"{PLANTED[name]} {WORD} giraffe" for name in ("title", "abstract")}


def build(home, planted):
    dataset, paths = Dataset.at(home / "data"), [home / "open.csv", home / "secret.csv"]
    home.mkdir()
    pd.DataFrame(rows(range(330))).to_csv(paths[0], index=False)
    pd.DataFrame([planted, *rows(range(324, 340))]).to_csv(paths[1], index=False)
    add_paths(dataset, *reversed(paths))
    build_labels(dataset, LabelSettings(labels=list(map(str, paths)), column=["split=split"]))
    settings = AdaptSettings(
        objective="distil", encoder=ENCODER, steps=20, teacher_tokens=8000, width=32
    )
    return dataset, str(adapt(dataset, settings).folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    dataset, table = build(home := tmp_path_factory.mktemp("secrets") / "project", PLANTED)
    dataset.save({"encoder": table})
    spec = choose_spec(
        settings := TrainSettings(task=["won"], encoder=table, name="mine", folds=2, epochs=3)
    )
    embed_dataset(dataset, spec)
    embed_dataset(dataset, choose_spec(EmbeddingChoice(encoder=ENCODER, max_tokens=20, dtype="int8")))
    update_index(dataset, spec)
    train(dataset, settings.model_copy(update={"epochs": 1, "folds": 0}), spec)
    evaluate(dataset, *train(dataset, settings, spec))
    build_report(dataset)
    return home


@pytest.fixture
def data(project, tmp_path):
    return shutil.copytree(project, tmp_path / "copy") / "data"


def files_with(folder, *texts):
    """Parquet and the index's tables are unpacked first. An encoder's vocabulary has every word."""
    import lancedb

    found = []
    for path in folder.rglob("*"):
        content = path.read_bytes() if path.is_file() and path.name != "tokenizer.json" else b""
        if path.suffix == ".parquet":
            content += pd.read_parquet(io.BytesIO(content)).to_csv().encode()
        elif path.suffix == ".lance" and path.is_dir():
            content = lancedb.connect(path.parent).open_table(path.stem).to_pandas().to_csv().encode()
        found += [path.relative_to(folder).parts[0] for text in texts if text.encode() in content]
    return set(found)


def test_the_shared_model_shows_neither_the_word_nor_the_label(command, data, tmp_path):
    result = command("export", "--what", "model", "--run", data / RUN, "--out", out := tmp_path / "out")
    assert result.code == 0 and "against the full run's" in (out / "README.md").read_text()
    assert not files_with(out, WORD, SECRET_ID, "US700")
    own, shared = (load_file(folder / "model.safetensors") for folder in (data / RUN, out))
    for word, known in ((WORD, False), ("tractor", True)):
        assert (count_words([(word,)], 99, False).indices[0] in shared["vocabulary.buckets"]) == known
        assert (zlib.crc32(word.encode()) in shared["familiarity.terms"]) == known
        assert (zlib.crc32(word[:3].encode()) in shared["familiarity.spelling"]) == known
    # The full run has the patent as a landmark, whose weight gives the flipped label away.
    labels = pd.read_parquet(data / RUN / "patents.parquet").query("split == 'train'")
    assert labels["id"].iloc[own["kernel.weight"][:, 1].argmax()] == SECRET_ID
    planted = own["landmarks.points"][labels["id"].tolist().index(SECRET_ID)]
    assert (shared["landmarks.points"] @ planted).max() < 0.95
    assert Predictor.load(out).predict(pd.DataFrame([PLANTED]))["prediction"].tolist() == [0]


def test_the_token_table_does_not_show_which_rare_word_a_patent_had(project, tmp_path):
    other = {name: str(value).replace(WORD, DECOY) for name, value in PLANTED.items()}
    [spec] = (spec for spec in EmbeddingStore.specs(Dataset.at(project / "data")) if spec.is_table)
    folders = spec.encoder.name, build(tmp_path / "other", other)[1]
    tables = [next(iter(load_file(f"{folder}/model.safetensors").values())) for folder in folders]
    tokens = plain_tokenizer(spec.encoder).encode(f"{WORD} {DECOY}", add_special_tokens=False).ids
    changes = np.abs(
        np.divide(*(np.linalg.norm(table.astype(float), axis=1) + 1e-9 for table in tables)) - 1
    )
    assert changes[tokens].max() < 0.02


def test_after_a_removal_the_word_is_nowhere_and_the_rest_works(command, data, tmp_path):
    dataset, before = Dataset.at(data), contents(data)
    keys, secret = (
        open_dataset(data).embedding_keys(),
        text_hash((PLANTED["title"], PLANTED["abstract"], "", "")),
    )
    kept = {key: dict(open_dataset(data).embeddings(["US7000325"], key=key)) for key in keys}
    marks = WORD, SECRET_ID, secret, "US7000339", "secret.csv"
    assert {"parsed", "tokens", "embeddings", "index", "runs", "earlier-runs"} <= files_with(
        data, *marks
    )
    removing = ["remove", "--data", data, "--source", "secret.csv"]
    assert "Due for training, as they learned from it: mine" in command(*removing).out
    assert contents(data) == before and command(*removing, "--yes").code == 0
    assert not files_with(data, *marks[:4]) and "dataset.json" not in files_with(data, marks[4])
    for spec in TokenStore.specs(dataset):
        store, tokens = (
            TokenStore(dataset, spec),
            plain_tokenizer(spec.encoder).encode("giraffe").ids[1:-1],
        )
        assert tokens and not any(
            np.isin(tokens, store.read(shard).ids).all() for shard in store.shards()
        )
    assert load_file(data / RUN / "model.safetensors")["landmarks.drawn"][0]
    for key in keys:
        [(_, now)] = open_dataset(data).embeddings(["US7000325"], key=key)
        np.testing.assert_allclose(now["abstract"], kept[key]["US7000325"]["abstract"], atol=0.01)
    assert command("verify", "--data", data).code == 0
    assert "due for training" in command("status", "--data", data).out
    assert json.loads(command("status", "--data", data, "--json").out)["tasks"]["won"] == 330
    assert (
        "msabert train"
        in command("export", "--what", "model", "--run", data / RUN, "--out", tmp_path / "m").err
    )
    (draft := tmp_path / "draft.md").write_text(f"Abstract\n{TOPICS[0]} {prose(30, 1)}")
    assert (
        command("score", draft, "--data", data, "--explain", page := tmp_path / "page.html").code == 0
    )
    assert "(removed)" not in page.read_text() and not page.stat().st_mode & 0o077


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_data_folder_is_closed_to_other_users(tmp_path, exists):
    if exists:
        (tmp_path / "data").mkdir(0o755)
    pd.DataFrame(rows(range(30))).to_csv(path := tmp_path / "t.csv", index=False)
    add_paths(dataset := Dataset.at(tmp_path / "data"), path)
    build_labels(dataset, LabelSettings())
    embed_dataset(dataset, spec := choose_spec(EmbeddingChoice(encoder=ENCODER, max_tokens=8)))
    update_index(dataset, spec)
    assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == (0o755 if exists else 0o700)
    inside = [path for path in (tmp_path / "data").iterdir() if not path.name.startswith(".")]
    assert inside and (not exists or not any(path.stat().st_mode & 0o077 for path in inside))
