"""A loopback stand-in for the USPTO's Open Data Portal, with synthetic patents and injected faults.

`python -m tests.portal` serves four weeks of January 2023 until interrupted.
"""

import json
import threading
import time
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.portal_catalogue import NO_MATCH, Catalogue
from tests.portal_documents import weekly_grants

KEY = "synthetic-key-5f2c"
YEARLY_CAP = 20
SIGNED_FAULTS = ("expired", "cut", "html", "short", "hang")


@dataclass(frozen=True)
class Request:
    time: float
    host: str
    """`api`, or `files` for the second origin, to which downloads are redirected."""
    target: str
    """`search`, a product, or a file's name."""
    key: str | None


class Clock:
    """Time that passes only when slept through."""

    def __init__(self):
        self.now = time.time() // 1

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class StandIn:
    def __init__(self, now=time.time):
        self.now = now
        self.requests = []
        self.faults = defaultdict(list)
        """By target, what its next requests get: a status, (status, headers), or a signed fault."""
        self.granted = Counter()
        """Redirects given per file, which is what the yearly cap counts."""
        self.delivered = Counter()
        self.overlaps = 0
        self.latency = 0.0
        self.hanging, self.released = threading.Event(), threading.Event()
        self.signatures, self.busy = set(), threading.Lock()
        self.servers = {host: self._serve(host) for host in ("api", "files")}
        self.url = f"{self.origin('api')}/api/v1"
        self.catalogue = Catalogue(self.url)
        self.publish = self.catalogue.publish

    def origin(self, host):
        return f"http://127.0.0.1:{self.servers[host].server_port}"

    @property
    def environment(self):
        return {"USPTO_API_URL": self.url, "USPTO_API_KEY": KEY}

    def times(self, target=""):
        """When the API was asked for targets with this ending."""
        return [r.time for r in self.requests if r.host == "api" and r.target.endswith(target)]

    def close(self):
        self.released.set()
        for server in self.servers.values():
            server.shutdown()
            server.server_close()

    def _serve(self, host):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.portal, server.host = self, host
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        portal, url = self.server.portal, urlsplit(self.path)
        target, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        portal.requests.append(
            Request(portal.now(), self.server.host, target, self.headers["X-API-KEY"])
        )
        with suppress(ConnectionError):
            if self.server.host == "files":
                return self._signed(portal, target, query)
            portal.overlaps += portal.busy.locked()
            with portal.busy:
                time.sleep(portal.latency)
                answer = self._api(portal, url.path, target, query, body)
            return self._send(*answer)

    do_POST = do_GET

    def _api(self, portal, path, target, query, body):
        if not self.headers["X-API-KEY"]:
            return 401, {"message": "Unauthorized"}
        if self.headers["X-API-KEY"] != KEY:
            return 403, {"message": "Forbidden"}
        if (faults := portal.faults[target]) and faults[0] not in SIGNED_FAULTS:
            fault = faults.pop(0)
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            return status, {"code": status}, headers
        if path == "/api/v1/patent/applications/search":
            paging = {name: int(query[name]) for name in ("offset", "limit") if name in query}
            return portal.catalogue.search(body or {"q": query.get("q"), "pagination": paging})
        if path == f"/api/v1/datasets/products/{target}":
            return portal.catalogue.product(target, query)
        if not path.startswith("/api/v1/datasets/products/files/"):
            return 403, {"message": "Forbidden"}
        if target not in portal.catalogue.files:
            return 404, NO_MATCH
        if portal.granted[target] >= YEARLY_CAP:
            return 429, {"code": 429}
        portal.granted[target] += 1
        portal.signatures.add(signature := uuid.uuid4().hex)
        link = f"{portal.origin('files')}/files/{target}?Expires=1&Signature={signature}&Key-Pair-Id=K"
        return 302, f"Use redirect URL to download: {link}".encode(), {"Location": link}

    def _signed(self, portal, target, query):
        """A link works once, so a client that retries it, and not the API, fails."""
        fault = portal.faults[target].pop(0) if portal.faults[target] else None
        valid = query.get("Signature") in portal.signatures
        portal.signatures.discard(query.get("Signature"))
        if fault == "expired" or not valid:
            return self._send(403, b"<Error><Code>AccessDenied</Code></Error>")
        content = portal.catalogue.files[target]
        half = content[: len(content) // 2]
        if fault == "html":
            return self._send(200, b"<!doctype html><html><body>Open Data Portal</body></html>")
        if fault == "short":
            return self._send(200, half)
        if fault is None:
            portal.delivered[target] += 1
            return self._send(200, content)
        self._send(200, half, {"Content-Length": len(content)})
        if fault == "hang":
            portal.hanging.set()
            portal.released.wait()
        return None

    def _send(self, status, content, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    stand_in = StandIn()
    stand_in.publish(weekly_grants(date(2023, 1, 3), 4, 40, published=date(2021, 7, 8)))
    print("Serving synthetic patents US11000000 to US11000159, granted 2023-01-03..2023-01-24.")
    print("export", *(f"{name}={value}" for name, value in stand_in.environment.items()), flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
