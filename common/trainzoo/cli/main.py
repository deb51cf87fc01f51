"""The `trainzoo` command: finds the subcommand, and turns errors into messages and exit statuses."""

from __future__ import annotations

import errno
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import Any, Callable

from trainzoo import __version__
from trainzoo.errors import Refusal, TrainzooError, suggest

# Each is a module of this package with `main(argv) -> int`.
COMMANDS = {
    "train": "train or evaluate a model",
    "benchmark": "run a model as its benchmark YAML file says, alone or in a sweep",
    "openi": "train as a job on OpenI; the c2net start files call this",
    "list": "show the models",
    "new": "add a model from a template",
    "port": "write a PyTorch model in the other frameworks, and verify it",
    "verify": "check that a model is the same in another framework or on another device",
    "predict": "run a trained job on images, texts or audio",
    "chat": "talk to a tuned language model",
    "export": "write a job's network for use without trainzoo",
    "report": "compare jobs on one page, and check them against a baseline",
    "hardware": "measure the cards, their links and the disk, and name what is slow or wrong",
    "data": "check a dataset",
    "doctor": "show frameworks, devices and drivers, and what to do about problems",
    "cache": "list and prune dataset indexes, caches and environments",
    "setup": "install frameworks ahead of time, or for an offline machine",
}
# The processes that we start ourselves.
_INTERNAL: dict[str, tuple[str, Callable[[Any, list[str]], int]]] = {
    "_rank": ("launch.rank_process", lambda module, words: module.main(Path(words[0]), int(words[1]))),
    "_call": ("launch.calls", lambda module, words: module.serve(Path(words[0]))),
    "_torchrun": ("frameworks.pytorch.torchrun", lambda module, words: module.main(words)),
    "_host": ("launch.hosts.agent", lambda module, words: module.main(words)),
    "_container": ("launch.containers.inside", lambda module, words: module.main(Path(words[0]))),
}
# These enter the core environment themselves, later or never.
_NEED_NO_CORE = ("train", "benchmark", "openi", "setup", "doctor", "cache")


def _usage() -> str:
    lines = [f"  {name:<10} {about}" for name, about in COMMANDS.items()]
    return "\n".join(["usage: trainzoo COMMAND [--help]", "", *lines])


def _dispatch(argv: list[str]) -> int:
    name, rest = (argv[0], argv[1:]) if argv else ("--help", [])
    if name in ("-h", "--help", "help", "--version"):
        print(f"trainzoo {__version__}" if name == "--version" else _usage())
        return 0
    if name in _INTERNAL:
        module, start = _INTERNAL[name]
        return start(importlib.import_module(f"trainzoo.{module}"), rest)
    if name not in COMMANDS:
        raise Refusal(
            f"Unknown command `{name}`.{suggest(name, COMMANDS)} The commands are: {', '.join(COMMANDS)}."
        )
    if name not in _NEED_NO_CORE:
        from trainzoo.launch.environments import enter_core

        enter_core(argv)
    return importlib.import_module(f"trainzoo.cli.{name}").main(rest)


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except TrainzooError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 128 + signal.SIGPIPE
    except OSError as error:
        if not error.strerror:
            raise
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
        remedy = " Write to another disk, or make room on this one." if full else ""
        print(f"{error.filename or 'Error'}: {error.strerror}.{remedy}", file=sys.stderr)
        return 1
