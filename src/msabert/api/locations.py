"""Paths as a program gives them."""

import os

Location = str | os.PathLike[str]


def url_of(location: Location) -> str:
    return os.path.expanduser(location)
