"""What keeps a draft confidential: who may ask, how much they may send, and what is logged."""

import secrets
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from msabert.notices import MsabertError
from msabert.pipeline.views.html.pages import policy

MOST_UPLOAD_BYTES = 200 * 2**20
HOSTS = ("127.0.0.1", "localhost")
NO_TOKEN = (
    "Open the address that msabert printed when it started, with its token. Each start has a new one."
)


async def guard(
    token: str, request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Other users of this computer lack the token. Another site can make a browser send it as a
    cookie, but cannot forge `Host` or `Origin`.
    """

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name, _, port = host.partition(":")
    cookie = f"msabert-{port if port.isdecimal() else 80}"  # A browser sends it to every port.
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    script, reading = scheme.lower() == "bearer" and is_token(given), request.method in ("GET", "HEAD")
    response: Response
    if name not in HOSTS or not (
        origin == f"http://{host}" or (origin is None and (reading or script))
    ):
        response = PlainTextResponse("msabert answers only its own page, on this computer.", 403)
    elif reading and is_token(request.query_params.get("token", "")):
        response = RedirectResponse(request.url.remove_query_params("token"), 303)
        response.set_cookie(cookie, token, httponly=True, samesite="lax")
    elif script or is_token(request.cookies.get(cookie, "")):
        response = await answer(request)
    else:
        response = (
            PlainTextResponse(NO_TOKEN, 403) if reading else JSONResponse({"error": NO_TOKEN}, 403)
        )
    response.headers.update(
        {
            "Content-Security-Policy": f"{policy(True)}; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response


async def capped_body(request: Request) -> bytes:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= MOST_UPLOAD_BYTES:
        async for piece in request.stream():
            body += piece
            if len(body) > MOST_UPLOAD_BYTES:
                break
        else:
            return bytes(body)
    raise MsabertError(
        f"This page takes files of up to {MOST_UPLOAD_BYTES // 2**20} MB. "
        "Split it, or use `msabert score`."
    )
