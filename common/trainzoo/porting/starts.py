"""NATIVE_INIT: the distributions that PyTorch's `build` drew from, as told by what it drew."""

from __future__ import annotations

import collections
import fnmatch
import glob
import math
import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from trainzoo.engine import Arrays, TensorInfo
from trainzoo.networks.ported.init import spread
from trainzoo.porting.blocks import Constants
from trainzoo.training.initial_weights import fans

STANDARD_ERRORS = 4
TRUNCATION = 0.02  # of the spread, which a normal distribution that is cut off may lose
SURELY_UNIFORM = 100  # so many normal draws would not all lie within a uniform distribution's bounds
SCALED = {"1 / 3": 1 / 3, "2": 2.0, "1": 1.0}
FIXED_SPREADS = (0.02, 0.01, 0.001, 1.0)
NORM_STARTS = {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}


def _fits(values: np.ndarray, std: float, is_uniform: bool, mean: float = 0.0) -> bool:
    centred, error = values - mean, STANDARD_ERRORS / math.sqrt(2 * values.size)
    is_bounded = np.abs(centred).max() <= std * math.sqrt(3) * (1 + 1e-3)
    if abs(np.sqrt(np.mean(np.square(centred))) / std - 1) > error + TRUNCATION:
        return False
    return bool(is_bounded if is_uniform else not (is_bounded and values.size >= SURELY_UNIFORM))


def _drawn_by(values: np.ndarray, fan_in: int, fan_out: int) -> Iterator[str]:
    """Each rule that could have drawn these."""
    for kind in ("uniform", "normal"):
        for text, variance in SCALED.items():
            for over in ("fan_in", "fan_out", "fan_avg"):
                if fan_in and _fits(values, spread(variance, over, fan_in, fan_out), kind == "uniform"):
                    yield f"init.scaled_{kind}({text}, {over!r})"
    yield from (f"init.normal({std})" for std in FIXED_SPREADS if _fits(values, std, False))


def _measured(values: np.ndarray) -> str:
    std, mean = float(values.std()), float(values.mean())
    mean = float(f"{mean:.2g}") if abs(mean) > STANDARD_ERRORS * std / math.sqrt(values.size) else 0.0
    bound = float(np.abs(values - mean).max())
    is_uniform = values.size >= SURELY_UNIFORM and bound < 2 * std
    kind, width = ("uniform", bound) if is_uniform else ("normal", std)
    return f"init.{kind}({width:.2g}{f', {mean}' if mean else ''})"


def _patterns(name: str) -> Iterator[str]:
    """From the widest to the name itself."""
    parts = re.sub(r"\d+", "*", glob.escape(name)).split(".")
    yield from (
        ".".join(["*", *parts[start:]]) for start in range(len(parts) - 1, 0, -1) if parts[start] != "*"
    )
    yield ".".join(parts)
    parts = [re.sub(r"^\d+$", "*", part) for part in glob.escape(name).split(".")]
    yield from (".".join(["*", *parts[start:]]) for start in range(len(parts) - 2, 0, -1))
    yield from (
        ".".join(["*", *glob.escape(name).split(".")[start:]]) for start in range(len(parts) - 2, 0, -1)
    )
    yield glob.escape(name)


def native_rules(
    drawn: Arrays, fixed: Mapping[str, float | np.ndarray], in_layers: Collection[str], constants: Constants
) -> dict[str, str]:
    """By pattern, for the tensors in `fixed`: what each is with zeros for random numbers. One that is nothing but
    that needs a rule only if it is `in_layers`, since a native layer has its own way to start."""
    infos = {name: TensorInfo(array.shape, True) for name, array in drawn.items()}
    rules: dict[str, list[str]] = {}
    needing = []
    for name, start in fixed.items():
        values, layer = drawn[name], name.rpartition(".")[0]
        if not np.allclose(values, start, rtol=1e-6, atol=0) and values.dtype == np.float32:
            rules[name] = list(_drawn_by(values.ravel(), *fans(infos, name))) or [_measured(values.ravel())]
        elif isinstance(start, np.ndarray):
            rules[name] = (
                [f"init.given(CONSTANTS[{constants.named('start', start)!r}])"] if name in in_layers else []
            )
        else:
            rules[name] = [f"init.constant({start})"]
        is_norm = drawn.get(f"{layer}.weight", drawn.get(f"{layer}.running_var", values)).ndim == 1
        is_usual = is_norm and rules[name] == [
            f"init.constant({float(NORM_STARTS.get(name.rpartition('.')[2], -1))})"
        ]
        if rules[name] and not is_usual and (name in in_layers or "constant" not in rules[name][0]):
            needing.append(name)
    popularity = collections.Counter(rule for name in needing for rule in rules[name])
    found: dict[str, str] = {}
    for name in needing:
        for pattern in _patterns(name) if name in rules else ():
            matched = fnmatch.filter(rules, pattern)
            if shared := [rule for rule in rules[name] if all(rule in rules[other] for other in matched)]:
                found[pattern] = max(shared, key=popularity.__getitem__)
                rules = {other: own for other, own in rules.items() if other not in matched}
                break
    return found
