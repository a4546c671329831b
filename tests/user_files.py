"""Synthetic tables and drafts, in each format that users bring."""

import csv
import gzip
import io
import zipfile
import zlib

import docx
import openpyxl
import pandas as pd
import xlwt
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

ENDINGS = ("csv", "csv.gz", "csv.zip", "xlsx", "xls", "jsonl", "jsonl.gz", "parquet", "dta", "dta.zip")


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def table(rows, ending, separator=",", encoding="utf-8"):
    """`rows` begin with the header."""
    inner, _, packing = ending.partition(".")
    if packing:
        content = table(rows, inner, separator, encoding)
        return gzip.compress(content) if packing == "gz" else zipped({f"table.{inner}": content})
    if ending == "csv":
        csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
        return text.getvalue().encode(encoding)
    sink, frame = io.BytesIO(), pd.DataFrame(rows[1:], columns=rows[0])
    if ending == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(sink)
    elif ending == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("Results")
        for down, row in enumerate(rows):
            for across, value in enumerate(row):
                dated = hasattr(value, "year")
                sheet.write(down, across, value, *[xlwt.easyxf(num_format_str="D-MMM-YY")] * dated)
        book.save(sink)
    elif ending == "jsonl":
        frame.to_json(sink, orient="records", lines=True)
    elif ending == "parquet":
        frame.to_parquet(sink)
    else:
        frame.rename(columns=lambda name: name.replace(" ", "_")).to_stata(
            sink, write_index=False, version=118
        )
    return sink.getvalue()


def word_draft(depth=0, by_style=False, start=1):
    """Two claims that Word numbers at `depth`; the first has two lettered parts a level below."""
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{depth + below}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="%{depth + below + 1}."/></w:lvl>'
        for below, form in enumerate(("decimal", "lowerLetter"))
    )
    numbering = document.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="70">{levels}</w:abstractNum>')
    )
    key = numbering.add_num(70).numId

    def number(element, level):
        mark = element.get_or_add_pPr().get_or_add_numPr()
        mark.get_or_add_ilvl().val, mark.get_or_add_numId().val = level, key

    number((base := document.styles.add_style("Numbered", WD_STYLE_TYPE.PARAGRAPH)).element, depth)
    document.styles.add_style("Claim", WD_STYLE_TYPE.PARAGRAPH).base_style = base
    for text in ("LOOM", "ABSTRACT", "A loom weaves.", "CLAIMS", "We claim:"):
        document.add_paragraph(text)
    for text, below in (
        ("A loom with:", 0),
        ("a frame; and", 1),
        ("a reed.", 1),
        ("The loom of claim 1.", 0),
    ):
        if by_style and not below:
            document.add_paragraph(text, "Claim")
        else:
            number(document.add_paragraph(text)._p, depth + below)
    document.save(sink := io.BytesIO())
    return sink.getvalue()


def pdf(pages, header="", numbered=False):
    """Pages of lines. `numbered` adds page numbers, and a number beside every second line."""

    def show(text, x, y):
        escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
        return f"BT /F 11 Tf {x} {y} Td ({escaped}) Tj ET\n"

    streams = []
    for page, lines in enumerate(pages, 1):
        content = show(header, 300, 755) if header else ""
        for count, line in enumerate(lines, 1):
            content += show(str(count), 50, 700 - 16 * count) * (numbered and count % 2 == 0)
            content += show(line, 90, 700 - 16 * count)
        streams.append(
            zlib.compress((content + show(f"- {page} -", 300, 36) * numbered).encode("cp1252"))
        )
    return pdf_of_streams(streams)


def pdf_of_streams(streams):
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(len(streams)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(streams)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for stream in streams:
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents %d 0 R "
            b"/Resources << /Font << /F 3 0 R >> >> >>" % (len(objects) + 2)
        )
        objects.append(
            b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(stream), stream)
        )
    content, index = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (
        len(objects) + 1,
        len(content),
    )
    return content + index + trailer
