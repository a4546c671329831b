"""Stop work that runs on another thread."""

import ctypes


def interrupt(thread: int, error: type[BaseException]) -> None:
    """Raise `error` in that thread as soon as it next runs Python code, as Ctrl-C would.

    Python offers this through its C API only. Every stored file appears whole or not at all, so
    work may stop anywhere.
    """
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))
