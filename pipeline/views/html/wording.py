"""Messages for a page, whose reader has boxes where the command line has flags."""

import re

from markupsafe import Markup, escape

_FOR_A_PAGE = {
    r", and repeat --cpc for a second|, or widen --cpc": "",
    r", priority, filing, publication or none|; give --before none": "",
    r"(?<!\S)--(?:cpc|before|after) (?=.* is no )": "",
    r"--text needs": "A search needs",
    r"(?:Name one|Choose one|Name it) with --column.*": "Choose its columns below.",
}
_FLAG = re.compile(r"(?<!\S)--[a-z]{3,}")
_CODE = re.compile(r"`([^`]+)`")


def for_a_page(text: str) -> str:
    """Advice about a flag is left out, unless it is a whole command."""
    for pattern, words in _FOR_A_PAGE.items():
        text = re.sub(pattern, words, text)
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", text)
    return " ".join([first, *(part for part in rest if not _FLAG.search(_CODE.sub("", part)))])


def message(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(for_a_page(text)))))
