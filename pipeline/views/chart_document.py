"""Claim charts as a Word file, in plain tables that can be edited."""

import io
from collections.abc import Sequence
from typing import Any

from msabert.notices import Notice
from msabert.pipeline.search.charts import ClaimChart, Match
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.search.session import CAVEAT, Result
from msabert.pipeline.views.hits import dated, hit_table, judgement
from msabert.storage.base.scores import NOT_XML

_LEGEND = (
    "A good match (✓) has a close passage, and a counterpart somewhere in the patent for each telling "
    "word of the element. Read the passage before you rely on it."
)


def chart_document(results: Sequence[Result], notices: Sequence[Notice], synthetic: bool) -> bytes:
    import docx
    from docx.enum.section import WD_ORIENT
    from docx.shared import Cm, Pt

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.styles["Normal"].font.size = Pt(10)
    page = document.sections[0]
    page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, Cm(27.9), Cm(21.6)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    document.add_heading("Claim chart", 0)
    warnings = [notice.text for notice in notices if notice.level != "info"]
    for text in (f"{CAVEAT} They are synthetic." if synthetic else CAVEAT, _LEGEND, *warnings):
        document.add_paragraph(_clean(text))
    for result in results:
        document.add_heading(_clean(result.query.title or result.query.id), 1)
        document.add_paragraph(f"Searched {result.searched:,} patents{result.limits}.")
        for chart in result.charts:
            _add_chart(document, chart, result.limits)
        if not result.charts:
            document.add_paragraph("There is no independent claim. These are the closest patents.")
            found = hit_table(result.hits, result.limits, lambda hit: (hit.id, hit.title))
            columns = [1, 2, 3]
            table = _add_table(document, [found.headings[n] for n in columns], [5, 14, 4.9])
            for row in found.rows:
                _add_row(table, [row.cells[n].text for n in columns])
    document.save(file := io.BytesIO())
    return file.getvalue()


def _add_chart(document: Any, chart: ClaimChart, limits: Limits) -> None:
    document.add_heading(f"Claim {chart.claim.number}", 2)
    document.add_paragraph(_clean(chart.claim.text), "Quote")
    document.add_paragraph(_clean(chart.verdict))
    if not chart.root:
        table = _add_table(document, ["Patent", "Title", "Published", "Matched"], [4, 12, 5.4, 2.5])
        for hit, count in zip(chart.hits, chart.covered, strict=True):
            _add_row(
                table, [hit.id, hit.title, dated(hit, limits), f"{count} of {len(chart.elements)}"]
            )
        document.add_paragraph()
    table = _add_table(document, ["Element", "Patent", "Passage", "Match"], [5.5, 4, 10.9, 3.5])
    for number, element in enumerate(chart.elements, 1):
        shown = [match for match in element.ranked if match.good] or element.ranked[:1]
        for place, match in enumerate([*shown, *element.leads]):
            name = f"[{number}]" + (f" {element.text}" if not place else "")
            _add_row(table, [name, *_cells(match, limits, place >= len(shown))])


def _cells(match: Match, limits: Limits, lead: bool) -> list[str]:
    patent = [match.hit.id, dated(match.hit, limits), "A lead outside the chart" if lead else ""]
    passage = f"{match.passage.place.capitalize()}: {match.passage.text}"
    verdict = "✓ Good" if match.good else "No good match"
    return ["\n".join(filter(None, patent)), passage, f"{verdict} ({judgement(match)})"]


def _add_table(document: Any, headings: Sequence[str], centimetres: Sequence[float]) -> Any:
    from docx.oxml import OxmlElement
    from docx.shared import Cm

    table = document.add_table(0, len(headings), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, centimetres, strict=True):
        column.width = Cm(width)
    row = table.add_row()
    row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # Repeats on each page.
    for cell, text in zip(row.cells, headings, strict=True):
        cell.paragraphs[0].add_run(text.capitalize()).bold = True
    return table


def _add_row(table: Any, texts: Sequence[str]) -> None:
    for cell, text in zip(table.add_row().cells, texts, strict=True):
        cell.text = _clean(text)


def _clean(text: str) -> str:
    return NOT_XML.sub(" ", text)
