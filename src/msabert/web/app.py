"""The routes. Each runs on a thread, so that a slow one holds up no other."""

import io
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from msabert.errors import MsabertError
from msabert.notices import collected
from msabert.pipeline.documents.files import file_name
from msabert.pipeline.documents.read import read_open_file
from msabert.pipeline.html.pages import render
from msabert.pipeline.report.build import gather_report
from msabert.storage.patents.patents import SECTIONS, Patent
from msabert.web.guards import capped_body, explained, guard
from msabert.web.jobs import Job, Jobs
from msabert.web.workbench import Form, Workbench

Handler = Callable[[Request, bytes], Response | dict[str, Any] | Iterable[bytes]]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def create_app(bench: Workbench) -> Starlette:
    jobs = Jobs()

    def job(request: Request) -> Job:
        return jobs[request.path_params["job"]]

    def read(request: Request, body: bytes) -> dict[str, Any]:
        """A lone document comes back to be checked and edited. More are a portfolio."""
        name = file_name(unquote(request.headers.get("x-file-name", ""))) or "draft"
        with collected() as cautions:
            documents = read_open_file(io.BytesIO(body), name)
            first = list(islice(documents, 2))
        if not first:
            raise MsabertError(f"There are no documents in {name}.")
        if len(first) == 1 and isinstance(lone := first[0], Patent) and not lone.cells:
            return {"draft": dict(zip(SECTIONS, lone.sections, strict=True)), "warnings": cautions}
        return {"job": jobs.add(Job(bench.scorer, chain(first, documents), cautions)).address}

    def step(request: Request, body: bytes) -> dict[str, Any]:
        if not (make := bench.steps.get(request.path_params["step"])):
            raise MsabertError("This part is not available. Load the page again.")
        return {"html": make(_form(body))}

    def stop(request: Request, _: bytes) -> dict[str, Any]:
        job(request).stop.set()
        return {}

    pages: dict[str, Handler] = {
        "/": lambda *_: render(
            "home.html", True, lacking=bench.lacking("scorer", "searcher"), steps=bench.steps
        ),
        "/search": lambda *_: render("find.html", True, lacking=bench.lacking("searcher")),
        "/report": lambda *_: render(
            "report.html", True, report=gather_report(bench.dataset.require())
        ),
        "/patent": lambda request, _: bench.patent_page(request.query_params.get("id", "")),
        "/portfolios/{job}": lambda request, _: job(request).page(),
        "/portfolios/{job}/scores.xlsx": lambda request, _: Response(
            job(request).workbook(), media_type=XLSX
        ),
        "/portfolios/{job}/{row:int}": lambda request, _: bench.explanation_page(
            job(request).patent(request.path_params["row"])
        ),
    }
    actions: dict[str, Handler] = {
        "/read": read,
        "/draft/{step}": step,
        "/search": lambda _, body: {"html": bench.search(_form(body))},
        "/portfolios/{job}": lambda request, _: job(request).progress(),
        "/portfolios/{job}/stop": stop,
    }
    routes = [_route(path, "GET", handler) for path, handler in pages.items()]
    routes += [_route(path, "POST", handler) for path, handler in actions.items()]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _form(body: bytes) -> Form:
    try:
        return Form.model_validate_json(body)
    except ValidationError as error:
        problem = error.errors()[0]
        raise MsabertError(
            f"{' '.join(map(str, problem['loc'])) or 'The form'}: {problem['msg']}"
        ) from None


def _route(path: str, method: str, handler: Handler) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        with collected(private=True):
            result = handler(request, body)
            if isinstance(result, Response):
                return result
            return JSONResponse(result) if isinstance(result, dict) else HTMLResponse(b"".join(result))

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(respond, request, await capped_body(request))
        except Exception as error:
            text, status = explained(error), 400 if isinstance(error, MsabertError) else 500
        if method == "POST":
            return JSONResponse({"error": text}, status)
        return HTMLResponse(b"".join(render("message.html", True, text=text)), status)

    return Route(path, endpoint, methods=[method])
