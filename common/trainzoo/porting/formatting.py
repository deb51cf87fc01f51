"""Laying written source out with ruff, as this project's own is."""

from __future__ import annotations

import subprocess
import sys

from trainzoo.errors import TrainzooError

OPTIONS = (
    "--isolated",
    "--line-length=110",
    "--target-version=py38",
    "--stdin-filename=model.py",
    "--no-cache",
)
FIXES = (
    "--fix-only",
    "--select=F401,I,RET504,SIM,C4,PIE",
    "--config=lint.isort.known-first-party=['trainzoo']",
)


def formatted(text: str) -> str:
    """Without unused imports."""
    for command in (("check", *FIXES), ("format",)):
        argv = [sys.executable, "-m", "ruff", *command, *OPTIONS]
        done = subprocess.run(argv, input=text, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise TrainzooError(f"The port is not valid Python, which is a fault in trainzoo:\n{done.stderr}")
        text = done.stdout
    return text
