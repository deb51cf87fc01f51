"""The module whose `build` makes a spec's network."""

from __future__ import annotations

import importlib
from types import ModuleType

from trainzoo.engine import EngineSpec


def network_module(spec: EngineSpec, framework: str) -> ModuleType:
    if not spec.is_ported:
        return importlib.import_module(spec.module)
    from trainzoo.frameworks import ports

    return ports.load(str(spec.architecture), framework, spec.config)
