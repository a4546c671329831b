"""The publications of one application are one invention, at any office."""

import pandas as pd
import pytest

from benchmarks.plain import add_paths, embed_dataset
from msabert import open_dataset
from msabert.patent.numbers import is_own_id, spelling_key
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.search.build import update_index
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from tests.datasets import prose
from tests.token_tables import small_table

PAIRS = {
    "EP": ("EP 36701{:02} A2", "EP36701{:02}B1", ""),
    "WO": ("WO 2019/0526{:02} A2", "WO20190526{:02}A3", ""),
    "CN": ("CN-1023456{:02}-A", "CN1023456{:02}B", ""),
    "old CN": ("CN 12345{:02} A", "CN 1004567{:02} C", "CN 2005100123{:02} A"),
    "JP": ("JP 2019-1234{:02} A", "JP 67890{:02} B2", "JP 20180123{:02} A"),
}


def indexed(tmp_path, path):
    add_paths(dataset := Dataset.at(tmp_path / "data"), path)
    labels = build_labels(dataset, LabelSettings(split="random")).frame.set_index("id")
    embed_dataset(dataset, spec := choose_spec(EmbeddingChoice(encoder=small_table())))
    update_index(dataset, spec)
    return open_dataset(tmp_path / "data"), labels


@pytest.mark.parametrize(
    "spellings",
    [
        ("EP 3 670 109 B1", "ep3670109b1", "EP-3670109-B1", "EP3670109 (B1)"),
        ("WO 2019/052648 A1", "WO2019052648A1", "WO/2019/052648 A1"),
        ("JP H05-123456 A", "JPH05123456A"),
        ("KR 10-2019-0012345 A", "KR1020190012345A"),
        ("EP 0123456", "EP0123456"),
    ],
)
def test_a_number_is_the_same_in_every_spelling(spellings):
    assert len(set(map(spelling_key, spellings))) == 1 and not any(map(is_own_id, spellings))


@pytest.mark.parametrize(
    "id", ["17", "draft", "export-3", "EP-2021-017", "ID1234567", "CN-001", "b/17"]
)
def test_a_docket_or_row_number_is_an_own_id(id):
    assert is_own_id(id)


def test_both_publications_share_a_split_and_count_once_in_searches_and_landscapes(tmp_path):
    pairs = [[form.format(n) for form in forms] for forms in PAIRS.values() for n in range(8)]
    rows = [
        {
            "id": id,
            "application number": pair[2],
            "title": prose(5, n),
            "abstract": prose(20, n) + " the" * side,
        }
        for n, pair in enumerate(pairs)
        for side, id in enumerate(pair[:2])
    ]
    pd.DataFrame(rows).to_csv(path := tmp_path / "synthetic-list.csv", index=False)
    folder, labels = indexed(tmp_path, path)
    assert labels["group"].nunique() == len(pairs) and labels["split"].nunique() == 3
    for first, second, _ in pairs[::8]:
        assert labels["split"][first] == labels["split"][second]
        hits = folder.search(patent=first.replace(" ", "").lower(), top=100)["id"]
        assert len(hits) == len(pairs) - 1 and second not in set(hits)
    field = folder.landscape([pair[0] for pair in pairs[:3]], top=100)
    assert len(field) == labels["group"][field["id"]].nunique() == len(pairs)


def test_a_real_export_of_lens(shared, tmp_path):
    folder, labels = indexed(tmp_path, shared / "lists/lens.csv")
    stems = labels.index.str.rpartition(" ").get_level_values(0)
    assert stems.duplicated().sum() >= 16 and labels.groupby(stems)["split"].nunique().max() == 1
    assert folder.patents()["application_number"].notna().all()
    assert not folder.search(patent="EP3670109B1", before="none")["id"].str.contains("3670109").any()
