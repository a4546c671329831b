"""Real documents of every era, against what patterns find in their raw text."""

import re
from pathlib import Path

import pytest

from msabert.patent.record import Skipped
from msabert.pipeline.sources.read import expand, read_documents
from msabert.pipeline.sources.tables.lists import read_numbers

NUMBER = r"(?:<doc-number>|<B110><DNUM><PDAT>)([A-Z]*)0*(\d+)<|WKU  ([A-Z]*)0*(\d+)[\d&]"
STATED_CLAIMS = r"(?:<number-of-claims>|<B577><PDAT>|\nNCL  )(\d+)"
ABSTRACT = r"<abstract|<SDOAB|<subdoc-abstract|\nABST"
CODES = r"<classification-ipc|<B511><PDAT>[A-H]|\nICL  [A-H]"


@pytest.mark.parametrize("era", ["aps", "st32", "application-1", "application-4", "grant-4"])
def test_every_document_gives_its_id_sections_and_claims(shared, era):
    folder = shared / "uspto/fulltext" / era
    paths = expand([str(folder)])
    assert len(paths) == len(list(folder.iterdir()))
    for path in paths:
        texts = re.split(r"<\?xml |(?m:^PATN)", Path(path).read_text("latin-1"))[1:]
        for text, document in zip(texts, read_documents(path), strict=True):
            identity = "US" + "".join(re.search(NUMBER, text).groups(""))
            if "<sequence-cwu" in text:
                assert (document.document, document.reason) == (identity, "sequence listing")
                continue
            assert document.id == identity
            assert all(
                (document.title, document.description, document.kind, document.application_number)
            )
            assert document.filing_date < document.publication_date
            assert bool(document.abstract) == bool(re.search(ABSTRACT, text)), identity
            assert bool(document.ipc) == bool(re.search(CODES, text)), identity
            assert (document.cpc_source == "document") == ("<main-cpc>" in text), identity
            stated = re.search(STATED_CLAIMS, text)
            claims = int(stated[1]) if stated else text.count("<claim ")
            assert len(document.claims.split("\n")) == claims, identity
            assert not re.search("[\ufffd\ufdd0-\ufdef]", "".join(document.sections)), identity


def test_a_lens_export_gives_documents_with_ids_and_codes(shared):
    path = str(shared / "outcomes/gene_editing.csv")
    patents = list(read_documents(path))
    assert len(patents) == 130
    assert not any(isinstance(patent, Skipped) for patent in patents)
    assert (patents[1].id, patents[1].application_number) == ("US20230067653", "17848330")
    assert patents[1].cpc[:2] == ("C12N9/22", "A61K38/465")


def test_exported_lists_give_us_numbers_and_report_the_others(shared):
    google, lens = (read_numbers(str(shared / f"lists/{n}.csv")) for n in ("google_patents", "lens"))
    assert (len(google.ids), google.ids[0], google.skipped) == (200, "US12219082", [])
    assert (lens.ids, [item.reason for item in lens.skipped]) == ([], ["not a US number"] * 200)


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        ("espacenet_classic.csv", "id", ["US20160000123", "US9500002"]),
        ("patentscope.csv", "id", ["WO2016000001", "BR100000001"]),
        ("orbit.csv", "id", ["US9500001"]),
        ("main_group_codes.csv", "cpc", [("A47J27", "H05B3"), ("E06C",)]),
        ("hupd_14900001.json", "cpc", [("A47J", "H05B")]),
        ("bigquery.jsonl", "cpc", [("A47J27/21",)]),
        ("excel_1252.csv", "id", ["US9500001", "US9500002"]),
    ],
)
def test_the_reference_exports_give_their_stated_values(shared, name, field, values):
    assert [getattr(p, field) for p in read_documents(str(shared / "files" / name))] == values
