"""A stock Firefox, driven through its Marionette port. Playwright drives only its own build."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.folders import wait_for

SELECTORS = "const $ = (s) => document.querySelector(s), $$ = (s) => document.querySelectorAll(s);"


class Browser:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession")

    def send(self, command, **values):
        message = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def go(self, url):
        self.send("Navigate", url=url)

    def run(self, script, *arguments):
        return self.send("ExecuteScript", script=SELECTORS + script, args=arguments)["value"]

    def until(self, condition):
        wait_for(lambda: self.run(f"return !!({condition})"), pause=0.2)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(folder):
    """Its downloads go into `folder`."""
    (profile := folder / "profile").mkdir()
    choices = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in choices.items()
    )
    (profile / "user.js").write_text("".join(lines))
    with subprocess.Popen(
        ["firefox-esr", "--headless", "--marionette", "--profile", profile]
    ) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_for(lambda: port.exists() and port.read_text(), process)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                yield Browser(connection.makefile("rwb"))
        finally:
            process.terminate()
