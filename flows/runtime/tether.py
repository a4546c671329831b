"""Run a module, and end its whole process group when the parent goes, even by SIGKILL.

Usage: `python -m msabert.flows.runtime.tether MODULE ARGS...`, as a session leader that reads a pipe.
"""

import os
import runpy
import signal
import sys
import threading


def _follow_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
