"""The errors that a user can act on. The command line shows them as one line, without a traceback."""


class MsabertError(Exception):
    """Says what was wrong, where, and what to do next."""


class DamagedError(MsabertError):
    """A stored file is missing, cut short or altered."""

    remedy = "Run `msabert verify --repair` on its data folder, then build again."

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is missing or damaged. {self.remedy}"


class NewerFormatError(MsabertError):
    """A later release wrote this file. It is not damaged, and must be left alone."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} comes from a later release ({self.args[1]}). Upgrade msabert to read it."
        )


class ForeignFileError(MsabertError):
    """Someone else's file has a name that msabert needs."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} was not written by msabert, which needs that name. It is left as it is: "
            "move it, or use another folder."
        )
