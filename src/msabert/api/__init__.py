"""The public Python API. Each name is a thin call of what the command line uses."""

import os

Location = str | os.PathLike[str]


def url_of(location: Location) -> str:
    return os.path.expanduser(location)
