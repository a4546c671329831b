"""The routes. Each runs on a thread, so that a slow one holds up no other."""

import asyncio
import io
import threading
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from msabert.notices import MsabertError, collected
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.search.landscape.seeds import name_of, seeds_in
from msabert.pipeline.sources.files import file_name
from msabert.pipeline.sources.read import read_open_file, table_columns
from msabert.pipeline.views.html.pages import render, render_part
from msabert.web.forms import Chosen, Form, Shown
from msabert.web.guards import capped_body, explained, guard, stopping_at
from msabert.web.jobs import Job, Jobs
from msabert.web.workbench import Workbench, explanation_page

Handler = Callable[[Request, bytes], Response | dict[str, Any] | Iterable[bytes]]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def create_app(bench: Workbench, token: str) -> Starlette:
    jobs = Jobs()

    def job(request: Request) -> Job:
        return jobs[request.path_params["job"]]

    def read(request: Request, body: bytes) -> dict[str, Any]:
        """A lone document comes back to be checked and edited. A table or more are a portfolio."""
        name = _file_name(request)
        if not table_columns(io.BytesIO(body), name, None):
            with collected() as cautions:
                first = list(islice(read_open_file(io.BytesIO(body), name), 2))
            if not first:
                raise MsabertError(f"There are no documents in {name}.")
            if len(first) == 1 and isinstance(first[0], Patent):
                return _to_edit(first[0], cautions)
        return {"job": jobs.add(Job(bench.scorer_for, name, body, {})).address}

    def paste(_: Request, body: bytes) -> dict[str, Any]:
        with collected() as cautions:
            return _to_edit(Form.read(body).pasted, cautions)

    def step(request: Request, body: bytes) -> dict[str, Any]:
        if not (make := bench.steps.get(request.path_params["step"])):
            raise MsabertError("This part is not available. Load the page again.")
        return {"html": make(Form.read(body))}

    def read_seeds(request: Request, body: bytes) -> dict[str, Any]:
        """Documents that the folder lacks go back whole, for the tab to keep."""
        with collected() as cautions:
            seeds = seeds_in(bench.searcher, io.BytesIO(body), _file_name(request), {})
        held = bench.searcher.places(list(map(name_of, seeds))) >= 0
        own = [s for s, known in zip(seeds, held, strict=True) if isinstance(s, Patent) and not known]
        absent = {patent.id for patent in own}
        return {
            "ids": [name for name in map(name_of, seeds) if name not in absent],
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
            template, True, lacking=bench.lacking(*parts), steps=bench.steps, jobs=jobs.held[::-1]
        )

    pages: dict[str, Handler] = {
        "/": screen("home.html", "scorer", "searcher"),
        "/search": screen("find.html", "searcher"),
        "/landscape": screen("seeds.html", "searcher"),
        "/report": lambda *_: bench.report_page(),
        "/patent": lambda request, _: bench.patent_page(request.query_params.get("id", "")),
        "/portfolios/{job}": lambda request, _: job(request).page(),
        "/portfolios/{job}/{row:int}": lambda request, _: explanation_page(
            job(request).scorer, job(request).patent(request.path_params["row"])
        ),
        "/{other:path}": lambda *_: _message("There is no page at this address.", 404),
    }
    actions: dict[str, Handler] = {
        "/read": read,
        "/paste": paste,
        "/draft/{step}": step,
        "/search": lambda _, body: bench.search(Form.read(body)),
        "/landscape": lambda _, body: bench.landscape(Form.read(body)),
        "/landscape/read": read_seeds,
        "/portfolios/{job}": lambda request, _: job(request).progress(),
        "/portfolios/{job}/stop": stop,
        "/portfolios/{job}/columns": choose_columns,
        "/portfolios/{job}/scores.xlsx": workbook,
    }
    routes = [_route(path, "GET", handler) for path, handler in pages.items()]
    routes += [_route(path, "POST", handler) for path, handler in actions.items()]
    guarded = Middleware(BaseHTTPMiddleware, dispatch=partial(guard, token))
    return Starlette(routes=routes, middleware=[guarded])


def _file_name(request: Request) -> str:
    return file_name(unquote(request.headers.get("x-file-name", ""))) or "draft"


def _sections(patent: Patent) -> dict[str, str]:
    return dict(zip(SECTIONS, patent.sections, strict=True))


def _to_edit(draft: Patent, cautions: list[str]) -> dict[str, Any]:
    dates = {"before": str(draft.earliest_date or ""), "filed": str(draft.filing_date or "")}
    return {"draft": _sections(draft) | dates, "html": render_part("parts.html", "warnings", cautions)}


def _message(text: str, status: int) -> Response:
    return HTMLResponse(b"".join(render("message.html", True, text=text)), status)


def _route(path: str, method: str, handler: Handler) -> Route:
    def respond(request: Request, body: bytes, gone: threading.Event) -> Response:
        with collected(private=True), stopping_at(gone):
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
            text, status = explained(error), 400 if isinstance(error, MsabertError) else 500
        finally:
            if leaving:
                leaving.cancel()
        return JSONResponse({"error": text}, status) if method == "POST" else _message(text, status)

    return Route(path, endpoint, methods=[method])
