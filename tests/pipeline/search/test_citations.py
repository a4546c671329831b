"""Citations within a folder, from the small synthetic tables of `tests.us_tables`."""

from datetime import date

import lxml.html
import pytest

from msabert.notices import DamagedError
from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.labels.uspto import citations as keeping
from msabert.pipeline.search.citations import Citations
from msabert.pipeline.search.session import open_searcher
from msabert.settings.labels import LabelSettings
from msabert.settings.operating import ServeSettings
from msabert.storage.base.dataset import Dataset
from msabert.web.forms import Form
from msabert.web.workbench import Workbench
from tests.datasets import prose, store_patents
from tests.indexes import indexed
from tests.us_tables import write_tables

GRANTS = ["8000001", "8000002", "8000003", "9000001", "9500001", "9500002", "D650000"]


def patent(number, **facts):
    return Patent(f"US{number}", title=f"Patent {number}", abstract=prose(9, int(number[1:])), **facts)


def label(path, tables):
    build_labels(Dataset.at(path), LabelSettings(data=str(path), outcomes=str(tables)))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("tables"))


def folder(path, tables, patents):
    indexed(path, patents)
    assert Citations.of(open_searcher(Dataset.at(path))) is None
    label(path, tables)
    return Citations.of(open_searcher(Dataset.at(path)))


def ids(hits):
    return sorted(hit.id[2:] for hit in hits)


@pytest.mark.parametrize(
    "held", [["8000001"], ["20100000001"], ["8000001", "20100000001"]], ids=" and ".join
)
def test_an_application_is_cited_once_under_any_of_its_numbers(tmp_path, tables, held):
    patents = [*map(patent, GRANTS[1:]), *(patent(n, application_number="13000000") for n in held)]
    found = folder(tmp_path, tables, patents)
    for number in held:
        assert ids(found.cited_by(f"US{number}")) == ["9000001", "9500001", "9500002"]
        assert found.cites(f"US{number}") == []
    cited = set(ids(found.cites("US9500001")))
    assert len(cited) == 3 and cited - set(held) == {"8000002", "D650000"}


def test_the_pages_show_them_and_say_where_they_end(tmp_path, tables):
    folder(tmp_path, tables, list(map(patent, GRANTS)))
    bench = Workbench(ServeSettings(data=str(tmp_path)))
    page = lxml.html.fromstring(b"".join(bench.patent_page("US9500001")))
    assert page.xpath("//h3/text()") == [
        "It cites 3 of the folder's patents",
        "It is cited by none of the folder's patents",
    ]
    assert "until 2021-01-05" in page.text_content()
    form = Form(seeds="8000001\n8000002\n9500001", exclude="9500002\n9000001\nD650000")
    [table] = lxml.html.fromstring(bench.landscape(form)["html"]).xpath(
        "//*[@aria-label='The most cited patents']//tbody"
    )
    rows = [[cell.text_content() for cell in line] for line in table]
    assert [(line[0], *line[2:4]) for line in rows] == [
        ("US8000001", "3", "1"),
        ("US8000002", "1", "1"),
    ]


def test_the_tables_are_read_again_only_for_patents_that_they_could_name(tmp_path, tables, monkeypatch):
    store_patents(tmp_path, map(patent, GRANTS[:2]))
    label(tmp_path, tables)
    store_patents(tmp_path, [patent("11500000", publication_date=date(2023, 1, 3))])
    with monkeypatch.context() as patch:
        patch.setattr(keeping, "read_table", None)
        label(tmp_path, tables)
    monkeypatch.setattr(keeping, "GROUP_ROWS", 1)
    indexed(tmp_path, [patent("9500001")])
    label(tmp_path, tables)
    searcher = open_searcher(Dataset.at(tmp_path))
    assert ids(Citations.of(searcher).cites("US9500001")) == GRANTS[:2]
    (file := tmp_path / "us-citations.parquet").write_bytes(file.read_bytes()[:-9])
    with pytest.raises(DamagedError):
        Citations.of(searcher)
