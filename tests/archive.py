"""A stand-in for Zenodo on loopback, with synthetic tables, and the faults that its users report."""

import hashlib
import json
import random
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from msabert.pipeline.sources.patentsview.table_files import kind_of
from msabert.pipeline.synthetic.sample import inventions
from msabert.pipeline.synthetic.us_tables import OTHERS, write_table, write_us_tables
from msabert.settings.fetch import RECORDS

ASSIGNEE = (
    "patent_id assignee_sequence disambig_assignee_individual_name_first "
    "disambig_assignee_individual_name_last disambig_assignee_organization"
)


def write_archive(parent, patents=60):
    """Returns the folder and its patents. Every table of text is shuffled."""
    folder, made = write_us_tables(parent, patents), list(inventions(patents * (1 + OTHERS), 0))
    next(folder.glob("Maint*")).unlink()

    def write(table, header, rows):
        random.Random(0).shuffle(rows)
        write_table(folder, table, [dict(zip(header.split(), r, strict=True)) for r in rows], header)

    write("g_patent_abstract", "patent_id patent_abstract", [(str(p.number), p.abstract) for p in made])
    owners = [
        (str(p.number), n, "", "", f"Synthetic firm {p.number % 5 + n}") for p in made for n in (0, 1)
    ]
    write("g_assignee_disambiguated", ASSIGNEE, owners)
    for year in {p.granted.year for p in made}:
        some = [p for p in made if p.granted.year == year]
        claims = [
            (str(p.number), n, f'{n + 1}. A "lid"\nof kind {n}.') for p in some for n in range(11)
        ]
        write(f"g_claims_{year}", "patent_id claim_sequence claim_text", claims)
        texts = [(str(p.number), f'A 5" pipe.\n\nIt is {p.number}.', 9) for p in some]
        write(f"g_detail_desc_text_{year}", "patent_id description_text description_length", texts)
        summaries = [(str(p.number), f"BACKGROUND\nPipes of {p.number} leak.") for p in some]
        write(f"g_brf_sum_text_{year}", "patent_id summary_text", summaries)
    return folder, made


class Handler(BaseHTTPRequestHandler):
    """A fault is a status, a name, or a pair: another fault, and the seconds for which it lasts."""

    def do_GET(self):
        server = self.server
        server.asked.append((self.path, dict(self.headers)))
        record, name = re.match(r"(?:/api)?/records/(\d+)(?:/files/([^/?]+))?", self.path).groups()
        files = {n: c for n, c in server.files.items() if server.records[kind_of(n)] == int(record)}
        if server.refusal or int(record) not in server.records.values():
            return self.answer(server.refusal or 404, b"<html>No</html>")
        if not name:
            listed = [
                {"key": n, "size": len(c), "checksum": f"md5:{hashlib.md5(c).hexdigest()}"}
                for n, c in files.items()
            ]
            return self.answer(200, json.dumps({"id": int(record), "files": listed}).encode())
        fault, content = self.fault(), files[name]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if fault == "hang up":
            return None
        if isinstance(fault, int):
            return self.answer(fault, b"<html>Try later</html>", {"Content-Type": "text/html"})
        start = {"earlier range": start // 2, "later range": start + 9}.get(fault, start)
        start *= "ignore range" not in fault
        body = content[start:][:: -1 if fault == "garble" else 1]
        span = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        server.sent.append((fault, start, start + len(body) // (2 if "cut" in fault else 1)))
        return self.answer(206 if start else 200, body, span if start else {}, "cut" in fault)

    def fault(self):
        server = self.server
        if server.now() >= server.outage[1]:
            fault = server.faults.pop(0) if server.faults else ""
            if not isinstance(fault, tuple):
                return fault
            server.outage = fault[0], server.now() + fault[1]
        return server.outage[0]

    def answer(self, status, body, headers=(), cut=False):
        self.send_response(status)
        for header in {"Retry-After": 17, "Content-Length": len(body), **dict(headers)}.items():
            self.send_header(*header)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def serving_archive(folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        server.asked, server.faults, server.sent = [], [], []
        server.records, server.refusal, server.outage, server.now = dict(RECORDS), 0, ("", 0), time.time
        monkeypatch.setenv("MSABERT_ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
