"""Render a self-contained HTML page, or a part of one. Every value in a template is escaped."""

import base64
import hashlib
import mimetypes
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from msabert.notices import Notice, worded
from msabert.wording import as_form_fields


def render(template: str, live: bool = False, **values: object) -> Iterator[bytes]:
    """The page in pieces, so that a long table never has to be in memory. `live` is for `serve`."""
    for piece in _environment().get_template(template).generate(live=live, **values):
        yield piece.encode(errors="replace")


def render_part(template: str, macro: str, *values: object) -> str:
    return str(getattr(_environment().get_template(template).module, macro)(*values))


@cache
def policy(live: bool) -> str:
    """The content security policy: our own style and scripts, and no request to anyone else."""

    def allowed(name: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"

    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {allowed('style.css')}; script-src {allowed('page.js')}"
    ) + (f" {allowed('live.js')} {allowed('draft.js')}; connect-src 'self'" if live else "")


@cache
def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")


def _message(notice: Notice | str) -> Markup:
    """What stands between backticks is shown as code."""
    with worded(as_form_fields):
        return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(str(notice)))))


def _data_uri(content: bytes, name: str) -> str:
    kind = mimetypes.guess_type(name)[0] or "text/plain"
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, policy=policy, version=version("msabert"))
    environment.filters.update(data_uri=_data_uri, commas="{:,.0f}".format, message=_message)
    return environment
