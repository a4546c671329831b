"""How the work talks to its user: notices, errors and progress counts.

Notices go to the `msabert` logger. On a Dask worker they are relayed to the flow that sent the task.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from string import Formatter
from typing import Any, Literal, TypeVar

from msabert.wording import Wording, as_keywords

T = TypeVar("T")
Level = Literal["info", "warning", "error"]
Topic = Literal["general", "claims", "columns", "settings", "success"]
logger = logging.getLogger("msabert")
_listener: ContextVar[Callable[[int], None] | None] = ContextVar("progress", default=None)
_collected: ContextVar["list[Notice] | None"] = ContextVar("notices", default=None)
_private = ContextVar("private", default=False)
_wording: ContextVar[Wording] = ContextVar("wording", default=as_keywords)


@dataclass(init=False)
class Remedy:
    """What to do, as in `Remedy("Name one with {column}.", column="id=NAME")`.

    Each name in braces is a setting, which the front end words as a flag, a keyword or a form's field.
    A value for it is optional. `{command}` takes the settings that the advice does not name, and `{0}`
    is the first of `texts`.
    """

    advice: str
    texts: list[str]
    settings: dict[str, Any]

    def __init__(self, advice: str, *texts: object, **settings: object) -> None:
        self.advice, self.texts = advice, list(map(str, texts))
        self.settings = {k: v if isinstance(v, int | list) else str(v) for k, v in settings.items()}

    def __str__(self) -> str:
        """Empty if the front end lacks one of its settings."""
        names = {
            name for _, name, _, _ in Formatter().parse(self.advice) if name and not name.isdigit()
        }
        options = {name: value for name, value in self.settings.items() if name not in names}
        words = {name: _wording.get()(name, self.settings.get(name), options) for name in names}
        return self.advice.format(*self.texts, **words) if all(words.values()) else ""


@dataclass(frozen=True)
class Notice:
    text: str
    remedy: Remedy | None = None
    topic: Topic = "general"
    level: Level = "warning"

    def __str__(self) -> str:
        return f"{self.text} {self.remedy or ''}".strip()

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Notice":
        """The reverse of `dataclasses.asdict`."""
        remedy = values["remedy"]
        remedy = remedy and Remedy(remedy["advice"], *remedy["texts"], **remedy["settings"])
        return cls(**{**values, "remedy": remedy})


class MsabertError(Exception):
    """Bad input, or another fault that a user can act on. It says what was wrong, and what to do."""

    @property
    def notice(self) -> Notice:
        return Notice(*self.args, level="error")  # type: ignore[misc]

    def __str__(self) -> str:
        return str(self.notice)


class DamagedError(MsabertError):
    """A stored file is missing, cut short or altered."""

    remedy = Remedy(
        "Run {command} on its data folder, then build again.", command="verify", repair=True
    )

    @property
    def path(self) -> str:
        return str(self.args[0])

    @property
    def notice(self) -> Notice:
        return Notice(f"{self.path} is missing or damaged.", self.remedy, level="error")


class NewerFormatError(MsabertError):
    """A later release wrote this file. It is not damaged, and must be left alone."""

    @property
    def notice(self) -> Notice:
        text = "{} comes from a later release ({}). Upgrade msabert to read it."
        return Notice(text.format(*self.args), level="error")


class ForeignFileError(MsabertError):
    """Someone else's file has a name that msabert needs."""

    @property
    def notice(self) -> Notice:
        text = f"{self.args[0]} was not written by msabert, which needs that name."
        return Notice(
            text, Remedy("It is left as it is: move it, or use another folder."), level="error"
        )


def tell(notice: Notice) -> None:
    if (notices := _collected.get()) is not None and notice not in notices:
        notices.append(notice)
    if not _private.get():
        logger.log(logging.INFO if notice.level == "info" else logging.WARNING, notice)


def say(text: str, remedy: Remedy | None = None, topic: Topic = "general") -> None:
    tell(Notice(text, remedy, topic, "info"))


def warn(text: str, remedy: Remedy | None = None, topic: Topic = "general") -> None:
    tell(Notice(text, remedy, topic))


def advance(amount: int = 1) -> None:
    """Move the current progress bar, if there is one."""
    if listener := _listener.get():
        listener(amount)


@contextmanager
def _setting(variable: ContextVar[Any], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


@contextmanager
def collected(private: bool = False) -> Iterator[list[Notice]]:
    """The notices of this block, each once. With `private`, none reaches a log."""
    with _setting(_private, private or _private.get()), _setting(_collected, list[Notice]()) as notices:
        yield notices


def progress_to(listener: Callable[[int], None]) -> AbstractContextManager[Any]:
    return _setting(_listener, listener)


def worded(wording: Wording) -> AbstractContextManager[Any]:
    """In this block, remedies name their settings as this front end does."""
    return _setting(_wording, wording)


@dataclass(unsafe_hash=True)
class _Forward(logging.Handler):
    send: Callable[[Notice], object]

    def __post_init__(self) -> None:
        super().__init__()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.msg if isinstance(record.msg, Notice) else Notice(record.getMessage()))


@contextmanager
def forwarding(send: Callable[[Notice], object]) -> Iterator[None]:
    """Give each notice of this block to `send`, once however it is nested."""
    handler, level = _Forward(send), logger.level
    if handler in logger.handlers:
        yield
        return
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def only_warnings() -> Iterator[None]:
    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_warning)
