"""What the files that `trainzoo port` writes call. Each framework's file here makes up for the operators that it
lacks, or that it computes otherwise than PyTorch. Public."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal


def load_constants(beside: str, name: str) -> dict[str, np.ndarray]:
    with np.load(Path(beside).with_name(name)) as arrays:
        return dict(arrays)


def filled(shape: tuple[int, ...], start: Any) -> np.ndarray:
    return start if isinstance(start, np.ndarray) else np.full(shape, start, np.float32)


def require(holds: Any) -> None:
    """A size that an export leaves open is a tensor, and passes."""
    if holds is False:
        raise ValueError(
            "This port is for another size of input: the PyTorch form takes another path for this one."
        )


def setting(config: ModelConfig, name: str) -> Any:
    """By a name such as `image_size`, `options.depths` or `options.depths.length`."""
    field, *inside = name.split(".")
    value = getattr(config, field)
    value = value.get(inside[0]) if inside else value
    if inside[1:]:
        return len(value)
    return tuple(value) if isinstance(value, list) else value


def ported_case(config: ModelConfig, *cases: Mapping[str, Any]) -> int:
    """Which of the cases the config is. They name the settings that a port cannot follow."""
    misses = [[name for name in case if setting(config, name) != case[name]] for case in cases]
    if [] in misses:
        return misses.index([])
    name = min(misses, key=len)[0]
    known = " or ".join(dict.fromkeys(str(case[name]) for case in cases if name in case))
    raise Refusal(
        f"This port was made for {name} {known}, and the run has {setting(config, name)}. Put that value in the "
        "card's `recipe`, `options` or `finetune`, and run `trainzoo port` again."
    )
