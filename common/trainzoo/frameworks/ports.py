"""Where the cache keeps the ports that `--model` makes of timm's networks, and loading one."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from trainzoo import files
from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal

PACKAGE = Path(__file__).resolve().parents[1]
HOST_S_PORTS = "TRAINZOO_HOST_PORTS"  # set in a container, whose cache is another


@functools.lru_cache(maxsize=None)
def _porter() -> str:
    """A port calls the layers of the trainzoo that wrote it, so another one ports again."""
    paths = sorted([*PACKAGE.glob("porting/**/*.py"), *PACKAGE.glob("networks/ported/*.py")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def folder() -> Path:
    return Path(os.environ.get(HOST_S_PORTS) or files.home() / "ports")


def cached(name: str, framework: str, image_size: int, channels: int) -> Path:
    """The --output-dir of one port."""
    key = repr((name, framework, image_size, channels, _porter()))
    return folder() / hashlib.sha256(key.encode()).hexdigest()[:16]


def model_file(entry: Path, framework: str) -> Path | None:
    return next(entry.glob(f"*/*/*/{framework}/model.py"), None)


@functools.lru_cache(maxsize=None)
def _imported(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"trainzoo_port_{path.parents[4].name}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)  # a compiler looks it up there
    spec.loader.exec_module(module)
    return module


def load(name: str, framework: str, config: ModelConfig) -> ModuleType:
    entry = cached(name, framework, config.image_size, config.channels)
    if (path := model_file(entry, framework)) is None:
        raise Refusal(f"{entry} lacks the port of {name} to {framework}. Start the run again.")
    return _imported(path)
