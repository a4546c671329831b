"""The errors that a user can act on. The command line shows them as one line, without a traceback."""


class MsabertError(Exception):
    """Says what was wrong, where, and what to do next."""


class DamagedError(MsabertError):
    """A stored file is missing, cut short or altered."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"{self.path} is missing or damaged. "
            "Run `msabert verify --repair` on its data folder, then build again."
        )
