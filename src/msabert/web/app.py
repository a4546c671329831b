"""The routes. Each runs on a thread, so that a slow one holds up no other."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from msabert.notices import MsabertError, Notice, collected, worded
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.actions import uploads
from msabert.pipeline.actions.portfolio import Job, columns_of, explained, stopping_at
from msabert.pipeline.views.html.pages import render, render_part
from msabert.web import api
from msabert.web.forms import Chosen, Form, Shown
from msabert.web.guards import capped_body, guard
from msabert.web.workbench import Workbench
from msabert.wording import as_form_fields, as_keywords

KEPT_JOBS = 5

Handler = Callable[[Request, bytes], Response | dict[str, Any] | Iterable[bytes]]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


class Jobs:
    """The latest few. An older one is stopped and forgotten."""

    def __init__(self) -> None:
        self.portfolios: list[Job] = []

    def add(self, job: Job) -> Job:
        self.portfolios.append(job)
        while len(self.portfolios) > KEPT_JOBS:
            self.portfolios.pop(0).stop.set()
        return job

    def replace(self, old: Job, new: Job) -> Job:
        """The new one takes the address and the place of the old one, so that no other has to go."""
        old.stop.set()
        new.address = old.address
        self.portfolios = [new if job.address == old.address else job for job in self.portfolios]
        return new

    def __getitem__(self, token: str) -> Job:
        for job in list(self.portfolios):
            if job.address == f"/portfolios/{token}":
                return job
        raise MsabertError(
            f"This portfolio is no longer held: only the latest {KEPT_JOBS} are. Drop its file again."
        )


def create_app(bench: Workbench, token: str) -> Starlette:
    jobs = Jobs()

    def job(request: Request) -> Job:
        return jobs[request.path_params["job"]]

    def read(request: Request, body: bytes) -> dict[str, Any]:
        """A lone document comes back to be checked and edited. A table or more are a portfolio."""
        name = _file_name(request)
        with collected() as cautions:
            if not columns_of(name, body, {}) and (draft := uploads.lone_document(name, body)):
                return _to_edit(draft, cautions)
        return {"job": jobs.add(Job(bench.loaded, name, body, {})).address}

    def paste(_: Request, body: bytes) -> dict[str, Any]:
        with collected() as cautions:
            return _to_edit(uploads.pasted_draft(Form.read(body).text), cautions)

    def step(request: Request, body: bytes) -> dict[str, Any]:
        if not (make := bench.steps.get(request.path_params["step"])):
            raise MsabertError("This part is not available. Load the page again.")
        return {"html": make(Form.read(body))}

    def read_seeds(request: Request, body: bytes) -> dict[str, Any]:
        """Documents that the folder lacks go back whole, for the tab to keep."""
        with collected() as cautions:
            ids, own = uploads.dropped_seeds(bench.loaded, _file_name(request), body)
        return {
            "ids": ids,
            "documents": [{"id": patent.id, **_sections(patent)} for patent in own],
            "html": render_part("parts.html", "warnings", cautions),
        }

    def stop(request: Request, _: bytes) -> dict[str, Any]:
        job(request).stop.set()
        return {}

    def choose_columns(request: Request, body: bytes) -> dict[str, Any]:
        old = job(request)
        return {"job": jobs.replace(old, old.with_columns(Chosen.read(body).model_dump())).address}

    def workbook(request: Request, body: bytes) -> Response:
        shown = Shown.read(body)
        return Response(job(request).workbook(shown.rows, shown.note), media_type=XLSX)

    def screen(template: str, *parts: str) -> Handler:
        return lambda *_: render(
            template, True, lacking=bench.lacking(*parts), steps=bench.steps, jobs=jobs.portfolios[::-1]
        )

    pages: dict[str, Handler] = {
        "/": screen("home.html", "runs", "index"),
        "/search": screen("find.html", "index"),
        "/landscape": screen("seeds.html", "index"),
        "/owners": screen("rivals.html", "index"),
        "/report": lambda *_: bench.report_page(),
        "/patent": lambda request, _: bench.patent_page(request.query_params.get("id", "")),
        "/portfolios/{job}": lambda request, _: job(request).page(),
        "/portfolios/{job}/{row:int}": lambda request, _: job(request).explanation(
            request.path_params["row"]
        ),
        "/{other:path}": lambda *_: _message("There is no page at this address.", 404),
    }
    actions: dict[str, Handler] = {
        "/read": read,
        "/paste": paste,
        "/draft/{step}": step,
        "/chart.docx": lambda _, body: Response(bench.chart_document(Form.read(body)), media_type=DOCX),
        "/search": lambda _, body: bench.search(Form.read(body)),
        "/landscape": lambda _, body: bench.landscape(Form.read(body)),
        "/owners": lambda _, body: bench.owners(Form.read(body)),
        "/landscape/read": read_seeds,
        "/portfolios/{job}": lambda request, _: job(request).progress(),
        "/portfolios/{job}/stop": stop,
        "/portfolios/{job}/columns": choose_columns,
        "/portfolios/{job}/scores.xlsx": workbook,
    }
    for name, kind in api.REQUESTS.items():
        actions[f"/api/{name}"] = partial(api.answer, kind, bench.loaded)
    routes = [_route(path, "GET", handler) for path, handler in pages.items()]
    routes += [_route(path, "POST", handler) for path, handler in actions.items()]
    guarded = Middleware(BaseHTTPMiddleware, dispatch=partial(guard, token))
    return Starlette(routes=routes, middleware=[guarded])


def _file_name(request: Request) -> str:
    return unquote(request.headers.get("x-file-name", "")).rpartition("/")[2] or "draft"


def _sections(patent: Patent) -> dict[str, str]:
    return dict(zip(SECTIONS, patent.sections, strict=True))


def _to_edit(draft: Patent, cautions: list[Notice]) -> dict[str, Any]:
    dates = {"before": str(draft.earliest_date or ""), "filed": str(draft.filing_date or "")}
    return {"draft": _sections(draft) | dates, "html": render_part("parts.html", "warnings", cautions)}


def _message(text: Notice | str, status: int) -> Response:
    return HTMLResponse(b"".join(render("message.html", True, text=text)), status)


def _route(path: str, method: str, handler: Handler) -> Route:
    for_scripts = path.startswith("/api/")
    wording = as_keywords if for_scripts else as_form_fields

    def respond(request: Request, body: bytes, gone: threading.Event) -> Response:
        with collected(private=True), stopping_at(gone), worded(wording):
            result = handler(request, body)
            if isinstance(result, Response):
                return result
            return JSONResponse(result) if isinstance(result, dict) else HTMLResponse(b"".join(result))

    async def endpoint(request: Request) -> Response:
        gone, leaving = threading.Event(), None
        try:
            body = await capped_body(request)
            leaving = asyncio.ensure_future(request.receive())  # After the body comes only the end.
            leaving.add_done_callback(lambda _: gone.set())
            return await run_in_threadpool(respond, request, body, gone)
        except Exception as error:
            notice, status = explained(error), 400 if isinstance(error, MsabertError) else 500
        finally:
            if leaving:
                leaving.cancel()
        with worded(wording):
            if for_scripts:
                return JSONResponse({"rows": [], "notices": [api.described(notice)]}, status)
            return (
                JSONResponse({"error": str(notice)}, status)
                if method == "POST"
                else _message(notice, status)
            )

    return Route(path, endpoint, methods=[method])
