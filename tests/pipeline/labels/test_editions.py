import zipfile
from pathlib import Path

import py7zr
import pytest

from msabert.notices import MsabertError
from msabert.pipeline.labels.oecd.reader import find_tables
from tests.oecd import column, family, held, labelled, member, us, write_oecd

TABLES = {"core": [family(1)], "members": [member(1, us(0))], "quality": [f"1|{us(0)}|2010|3|0.5|"]}


def pack(paths, target, **options):
    kind = py7zr.SevenZipFile if target.suffix.lower() == ".7z" else zipfile.ZipFile
    with kind(target, "w", **options) as archive:
        for path in paths:
            archive.write(path, f"inside/{path.name}")
            path.unlink()
    return target


@pytest.mark.parametrize("packing", ["upper case", "one zip", "one 7z", "zip of 7z"])
def test_tables_are_found_however_they_are_packed(tmp_path, packing):
    folder = Path(write_oecd(tmp_path / "oecd", **TABLES))
    paths = list(folder.iterdir())
    for other in (
        "202208_OECD_PATENT_QUALITY_EPO_INDIC.txt",
        "202208_OECD_PATENT_QUALITY_USPTO_COHORT.txt",
    ):
        (folder / other).write_text("something|else")
    if packing == "upper case":
        for path in paths:
            path.rename(path.with_name(path.name.upper()))
    elif packing == "zip of 7z":
        inner = [pack([path], path.with_suffix(".7z")) for path in paths]
        pack(inner, folder / "TPF.zip", compression=zipfile.ZIP_DEFLATED)
    else:
        pack(paths, folder / f"download.{packing[4:].upper()}")
    labels = labelled(held(tmp_path, 1), oecd=str(folder))
    assert column(labels, "acceptance") == {us(0): 1} and column(labels, "quality_index_4") == {
        us(0): 0.5
    }


def test_two_editions_are_an_error_that_names_both(tmp_path):
    write_oecd(tmp_path, "202208", **TABLES)
    with pytest.raises(MsabertError, match=r"202208.*202501"):
        find_tables(write_oecd(tmp_path, **TABLES))


def test_one_release_may_carry_two_months_and_a_packed_copy(tmp_path):
    write_oecd(tmp_path, "202502", quality=[])
    pack(list(tmp_path.iterdir()), tmp_path / "quality.zip")
    write_oecd(tmp_path, "202502", quality=[])
    tables = find_tables(write_oecd(tmp_path, core=[], members=[]))
    assert (tables["core"].edition, tables["quality"].edition) == ("202501", "202502")
    assert len(tables["quality"].route) == 1


def test_a_missing_folder_table_or_edition_is_named(tmp_path):
    with pytest.raises(MsabertError, match="does not exist"):
        find_tables(str(tmp_path / "absent"))
    with pytest.raises(MsabertError, match="found: nothing"):
        find_tables(str(tmp_path))
    with pytest.raises(MsabertError, match=r"no YYYYMM_TPF_USPTO\.txt.*202501_TPF_Core"):
        find_tables(write_oecd(tmp_path, core=[], quality=[]))
    (tmp_path / "TPF_USPTO.txt").touch()
    with pytest.raises(MsabertError, match="does not name its edition"):
        find_tables(str(tmp_path))


@pytest.mark.parametrize("name", ["tables.zip", "tables.7z"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "not an archive"])
def test_a_damaged_archive_is_named(tmp_path, name, damage):
    folder = Path(write_oecd(tmp_path / "oecd", **TABLES))
    content = pack(list(folder.iterdir()), folder / name).read_bytes()
    flipped = content[:100] + bytes(byte ^ 1 for byte in content[100:110]) + content[110:]
    (folder / name).write_bytes({"cut": content[:-40], "flipped": flipped}.get(damage, b"<html>"))
    with pytest.raises(MsabertError, match=f"{name} is a truncated or damaged"):
        labelled(held(tmp_path, 1), oecd=str(folder))


def test_a_locked_archive_is_named(tmp_path):
    folder = Path(write_oecd(tmp_path / "oecd", **TABLES))
    pack(list(folder.iterdir()), folder / "tables.7z", password="secret")
    with pytest.raises(MsabertError, match="password"):
        labelled(held(tmp_path, 1), oecd=str(folder))
