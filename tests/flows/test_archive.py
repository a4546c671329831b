"""From nothing to a scored run and a search, with no key, on synthetic tables."""

import pandas as pd

import msabert as package
from msabert.storage.runs.runs import open_run
from tests.archive import serving_archive, write_archive
from tests.oecd import family, member, write_oecd
from tests.token_tables import small_table

pytest_plugins = ["tests.portal_fixtures"]


def test_a_cohort_is_drawn_read_trained_on_and_searched(msabert, tmp_path, monkeypatch):
    folder, made = write_archive(tmp_path / "served")
    monkeypatch.chdir(tmp_path)
    with serving_archive(folder, monkeypatch) as server:
        for line in (
            "build-dataset --outcomes uspto --fetch-outcomes --cpc G --cpc H --sample 60 "
            f"--with-text claims --preset fast --encoder {small_table()}",
            "train --task us-citation-percentile --control year --preset best --epochs 1 --name run",
            "build-index",
            "export --what labels --out labels.csv",
        ):
            result = msabert(*line.split(), "--data", "data")
            assert result.code == 0, result.err
    data = package.open_dataset("data")
    patents, asked = data.patents(), {path.split("/")[5] for path, _ in server.asked if "files" in path}
    years = {f"g_claims_{day.year}.tsv.zip" for day in patents["publication_date"]}
    assert {name for name in asked if name[-12:-8].isdigit()} == years
    assert len(patents) == 60 and patents["claims"].str.startswith("1. ").all()
    assert open_run("data/runs/run").metrics.test["patents"] == 9
    for table in (data.search(text=made[0].title), pd.read_csv("labels.csv")):
        assert table["owners"].str.startswith("Synthetic firm").all()


def test_an_oecd_cohort_needs_no_key_and_own_files_need_no_tables_of_text(
    msabert, tmp_path, monkeypatch
):
    folder, made = write_archive(tmp_path / "served", 5)
    members = [
        member(n, f"US{number}") for n, number in enumerate([*(p.number for p in made), 9999999])
    ]
    write_oecd(tmp_path / "oecd", core=[family(n) for n in range(len(members))], members=members)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": [made[0].number], "title": ["A pot"]}).to_csv("own.csv", index=False)
    build = ["build-dataset", "--outcomes", "uspto", "--fetch-outcomes", "--encoder", small_table()]
    with serving_archive(folder, monkeypatch) as server:
        assert msabert(*build, "--data", "own", "--files", "own.csv").code == 0
        assert "abstract" not in str(server.asked)
        result = msabert(*build, "--data", "data", "--oecd", "oecd", "--sample", 31)
    assert result.code == 0 and "US9999999" in result.err, result.err
    assert package.open_dataset("data").labels()["acceptance"].count() == 30


def test_a_dry_run_of_all_grants_names_the_disk_and_time_and_writes_nothing(
    msabert, tmp_path, monkeypatch
):
    folder, _ = write_archive(tmp_path / "served", 1)
    line = f"--data {tmp_path}/d --outcomes {tmp_path}/u --granted 1976-01-01..2024-12-31 --dry-run"
    with serving_archive(folder, monkeypatch):
        said = msabert("build-dataset", "--fetch-outcomes", *line.split()).err
    assert "10 tables to download from the archive" in said
    assert "9,28" in said and "GB of disk" in said and "hours" in said
    assert [path.name for path in tmp_path.iterdir()] == ["served"]


def test_force_reads_the_tables_again(msabert, tmp_path):
    tables = write_archive(tmp_path)[0]
    fetching = ["fetch-patents", "--data", tmp_path / "data", "--outcomes", tables, "--route", "tables"]
    first, again, forced = (
        msabert(*fetching, "--granted", "1976..", *f).err for f in ([], [], ["--force"])
    )
    assert "Read 0 patents" in again and "; 0 were held" in forced and "Stored part 1" in forced
    assert forced.splitlines()[-1] == first.splitlines()[-1]


def test_with_a_key_the_whole_text_comes_from_the_portal(msabert, portal, tmp_path):
    portal.catalogue.publish_tables(write_archive(tmp_path / "served", 1)[0])
    line = f"--data {tmp_path}/d --outcomes {tmp_path}/u --route tables"
    assert msabert("fetch-outcomes", *line.split()).code == 0
    texts = "--granted 1976.. --with-text claims --with-text description"
    assert (result := msabert("fetch-patents", *line.split(), *texts.split())).code == 0, result.err
    patents = package.open_dataset(tmp_path / "d").patents()
    assert patents["claims"].str.startswith("1. ").all()
    assert patents["description"].str.fullmatch("(?s)BACKGROUND.*pipe.*").all()


def test_text_that_a_chosen_record_lacks_stops_a_build_before_any_download(
    msabert, tmp_path, monkeypatch
):
    line = f"--data {tmp_path}/d --outcomes {tmp_path}/u --granted 1976.. --with-text description"
    build = ["build-dataset", "--fetch-outcomes", *line.split(), "--encoder", small_table()]
    with serving_archive(write_archive(tmp_path / "served", 1)[0], monkeypatch) as server:
        result = msabert(*build, "--record", "summary=15062183")
    assert result.code and "g_brf_sum_text_1976.tsv.zip at" in result.err and "--record" in result.err
    assert "/files/" not in str(server.asked)
    assert "tables=15783125" in msabert(*build, "--record", "latest").err
