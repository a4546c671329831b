"""`msabert serve`."""

import secrets
import socket
from contextlib import suppress

from msabert.notices import MsabertError, say
from msabert.settings.operating import ServeSettings
from msabert.storage.base.dataset import Dataset


def serve(settings: ServeSettings) -> None:
    if not settings.run:
        Dataset.at(settings.data).require()
    try:
        listener = socket.create_server(("127.0.0.1", settings.port))
    except OSError as error:
        raise MsabertError(
            f"Cannot listen on port {settings.port}: {error.strerror}. Try --port."
        ) from None
    with listener, suppress(KeyboardInterrupt):
        say("Loading the models. This takes a few seconds.")
        import uvicorn

        from msabert.web.app import create_app
        from msabert.web.workbench import Workbench

        bench = Workbench(settings)
        bench.warm_up()
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            create_app(bench, token),
            log_level="critical",
            access_log=False,
            timeout_graceful_shutdown=2,
        )
        print(
            f"Open http://127.0.0.1:{port}/?token={token} in your browser. Ctrl-C stops it.",
            flush=True,
        )
        uvicorn.Server(config).run([listener])
    say("Stopped.")
