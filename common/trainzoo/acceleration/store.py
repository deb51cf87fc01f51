"""Keeping a proved graph, or the reason why there is none, for the next process that loads the same network."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
import platform
import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo import files
from trainzoo.acceleration import Unfit
from trainzoo.acceleration.graph import Traced
from trainzoo.devices.cpu import processor_name
from trainzoo.engine import EngineSpec, Placement

_STARTED = time.time_ns()
_GENERATED = "_remote_module_non_scriptable"  # some releases of PyTorch write it anew in each process


def weights_digest(weights: Mapping[str, Any], threads: int) -> str:
    def of_one(name: str) -> str:
        array = np.asarray(weights[name], order="C")
        return f"{name} {array.dtype} {array.shape} {hashlib.sha256(array.reshape(-1).data).hexdigest()}"

    with ThreadPoolExecutor(threads) as pool:
        return hashlib.sha256("\n".join(pool.map(of_one, sorted(weights))).encode()).hexdigest()


def _stamps(paths: Iterable[str]) -> dict[str, list[int]]:
    """The size and the time of the last change, of those that exist."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found[path] = [status.st_size, status.st_ctime_ns]
    return found


def _model_files(module: str) -> list[str]:
    """Beside the card and beside model.py: a new one may be a hook, and any may be read by `build`."""
    found = importlib.util.find_spec(module)
    folders = list(Path(found.origin).parents)[:2] if found and found.origin else []
    return sorted(str(path) for folder in folders for path in folder.iterdir() if path.is_file())


class Store:
    """A verdict holds for one spec, one content of the weights, one processor and one state of all imported code."""

    def __init__(self, spec: EngineSpec) -> None:
        machine = (sys.executable, os.getenv("PYTHONPATH"), __file__, platform.machine(), processor_name())
        key = repr((replace(spec, placement=Placement()), machine, _stamps(_model_files(spec.module))))
        self.folder = files.home() / "graphs" / hashlib.sha256(key.encode()).hexdigest()[:16]
        self._about = spec.architecture or spec.module.split(".")[-3]

    @property
    def has_verdicts(self) -> bool:
        return any(self.folder.glob("[!.]*"))

    def note_use(self) -> bool:
        """Whether it had been noted before. The folder is the note."""
        files.hold(self.folder, self._about)
        was_noted = os.path.isdir(self.folder)
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
        return was_noted

    def read(self, digest: str) -> Traced | None:
        """Raises Unfit if that was the verdict."""
        files.hold(self.folder, self._about)
        try:
            heading, _, model = (self.folder / digest).read_bytes().partition(b"\n")
            record = json.loads(heading)
            if _stamps(record["code"]) != record["code"] or len(model) != record["size"]:
                return None
            if record["unfit"]:
                raise Unfit(record["unfit"])
            return Traced(**{**record["traced"], "model": model})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def remove(self, digest: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / digest).unlink()

    def write(self, digest: str, verdict: Traced | Unfit) -> None:
        modules = [module for name, module in list(sys.modules.items()) if name != _GENERATED]
        imported = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
        code = _stamps(path for path in imported if isinstance(path, str))
        if any(changed > _STARTED for _, changed in code.values()):  # what ran may not be what is there
            return
        traced = asdict(verdict) if isinstance(verdict, Traced) else {}
        model, unfit = traced.pop("model", b""), "" if traced else str(verdict)
        heading = json.dumps({"code": code, "size": len(model), "unfit": unfit, "traced": traced})
        files.hold(self.folder, self._about)
        with contextlib.suppress(OSError):  # without a cache, the next process makes its own
            self.folder.mkdir(parents=True, exist_ok=True)
            with files.replacing(self.folder / digest) as partial:
                partial.write_bytes(heading.encode() + b"\n" + model)
