"""What a Python has installed, read from its distribution metadata. Standard library only."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from trainzoo.errors import Refusal

ACTIVE_VARIABLE = "TRAINZOO_ACTIVE_PYTHON"
SUPPORTED = ((3, 12), (3, 11), (3, 10))
ENTRY = str(Path(__file__).resolve().parents[1] / "__main__.py")

_PROBE = "import json, sys; print(json.dumps([sys.version_info[:2], sys.path[1:]]))"
_METADATA_FOLDER = re.compile(r"([^-]+)-([^-]+?)(-py.*)?\.(dist|egg)-info")


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version.partition("+")[0])]


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: tuple[int, int]
    path: list[str]
    installed: dict[str, str]  # distribution to version

    def missing(self, requirements: Iterable[str], check_versions: bool = True) -> list[str]:
        """The requirements that are absent, or outside their `>=` and `<` bounds."""
        found = []
        for requirement in requirements:
            version = self.installed.get(normalize(re.split(r"[<>=!~\[]", requirement)[0]))
            bounds = re.findall(r"(>=|<)([\d.]+)", requirement) if check_versions else []
            if version is None or any(
                (_numbers(version) < _numbers(bound)) != (sign == "<") for sign, bound in bounds
            ):
                found.append(requirement)
        return found


def _installed(path: list[str]) -> dict[str, str]:
    """From folder names, which is many times quicker than parsing each distribution's metadata."""
    installed: dict[str, str] = {}
    for folder in filter(os.path.isdir, path):
        for name in os.listdir(folder):
            if match := _METADATA_FOLDER.fullmatch(name):
                installed.setdefault(normalize(match[1]), match[2])
            elif name.endswith(".egg-info"):  # a source checkout: the name holds no version
                from importlib.metadata import Distribution

                version = Distribution.at(os.path.join(folder, name)).version
                installed.setdefault(normalize(Path(name).stem), version or "0")
    return installed


@functools.lru_cache(maxsize=None)
def probe(executable: str) -> Interpreter:
    if executable == sys.executable:
        return Interpreter(executable, sys.version_info[:2], sys.path[1:], _installed(sys.path[1:]))
    found = shutil.which(os.path.expanduser(executable))
    try:
        output = subprocess.run([found or executable, "-c", _PROBE], capture_output=True, check=True).stdout
        version, path = json.loads(output.splitlines()[-1])
    except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it does not behave as a Python"
        raise Refusal(f"Cannot run the Python at {executable}: {reason}.") from None
    return Interpreter(os.path.abspath(found or executable), (version[0], version[1]), path, _installed(path))


def active() -> Interpreter:
    """The Python that the user started, even after the move into the core environment."""
    return probe(os.environ.get(ACTIVE_VARIABLE, sys.executable))


def named_or_active() -> Interpreter:
    named = os.environ.get("TRAINZOO_PYTHON")
    return probe(named) if named else active()


def base_for_environments() -> Interpreter:
    """A Python that the pins have wheels for."""
    if active().version in SUPPORTED:
        return active()
    for major, minor in SUPPORTED:
        try:
            return probe(f"python{major}.{minor}")
        except Refusal:
            continue
    major, minor = active().version
    raise Refusal(
        f"The pinned frameworks need Python 3.10 to 3.12. This is {major}.{minor}, and PATH has no other."
    )
