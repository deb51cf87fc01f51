"""Tying a process's life to its parent's, and telling how one ended."""

from __future__ import annotations

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent dies, even while it is stuck. Linux only."""
    parent = os.getppid()
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)


def describe_exit(status: int | None) -> str:
    if status is None or status == -signal.SIGKILL:
        return "was killed or crashed"
    return f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
