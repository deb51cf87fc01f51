"""The weights that a run starts from: drawn in NumPy, so the same in every framework, or taken from a file."""

from __future__ import annotations

import collections
import fnmatch
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, List, Mapping, Tuple

import numpy as np

from trainzoo.checkpoints.imported import ImportedWeights
from trainzoo.checkpoints.renaming import can_give, renamed
from trainzoo.checkpoints.tensors import Tensors
from trainzoo.data.order import derive_seed
from trainzoo.engine import Arrays, TensorInfo, Value
from trainzoo.errors import Refusal
from trainzoo.training.plan import Network, head_layers

Infos = Mapping[str, TensorInfo]
# The weights that have a place, the network's tensors that may start anew, and theirs that go unused.
Placed = Tuple[ImportedWeights, List[str], List[str]]

MISMATCHES_LISTED = 12
# In BERT's first files.
OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
# The last is the bias under which a sigmoid starts at 0.01.
CONSTANTS = {"zeros": 0.0, "ones": 1.0, "prior_0.01": -math.log(99)}

# As peft starts them, so that a new adapter changes nothing.
ADAPTER_RULES = {"*.lora_A.*": "fan_in_uniform", "*.lora_B.*": "zeros"}


def is_adapter(name: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in ADAPTER_RULES)


def _default_distribution(name: str, tensors: Infos) -> str:
    """What PyTorch's own layers start from. A bare parameter keeps what `build` gave it."""
    layer, _, role = name.rpartition(".")
    weight = tensors.get(f"{layer}.weight")
    is_parameter = tensors[name].trainable or tensors[name].frozen
    is_of_matrix = role in ("weight", "bias") and weight is not None and len(weight.shape) > 1
    return "fan_in_uniform" if is_parameter and is_of_matrix else "native"


def draw_weights(tensors: Infos, rules: Mapping[str, str], seed: int) -> Arrays:
    return dict(draw_each(tensors, rules, seed))


def first_match(rules: Mapping[str, Value], name: str) -> Value | None:
    return next((rule for pattern, rule in rules.items() if fnmatch.fnmatchcase(name, pattern)), None)


def distributions(tensors: Infos, rules: Mapping[str, str]) -> dict[str, str]:
    rules = {**ADAPTER_RULES, **rules}
    return {name: first_match(rules, name) or _default_distribution(name, tensors) for name in tensors}


def fans(tensors: Infos, name: str) -> tuple[int, int]:
    """Its fan-in and fan-out. A bias has its weight's."""
    shape = tensors.get(re.sub("bias$", "", name) + "weight", tensors[name]).shape or (1,)
    return math.prod(shape[1:]), shape[0] * math.prod(shape[2:])


def draw_each(
    tensors: Infos,
    rules: Mapping[str, str],
    seed: int,
    native: Mapping[str, Callable[..., Any]] | None = None,
) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor by the first of the card's `init` patterns that fits its name. A port's `native` patterns
    stand for what PyTorch's `build` would have drawn."""
    kinds = distributions(tensors, rules)
    residual = 0.02 / math.sqrt(list(kinds.values()).count("residual_normal_0.02") or 1)
    for name, info in tensors.items():
        kind, ported = kinds[name], first_match(native or {}, name)
        if kind == "native" and not ported:
            continue
        fan_in, fan_out = fans(tensors, name)
        rng = np.random.RandomState(derive_seed("init", seed, name))
        spreads = {"he_normal": math.sqrt(2 / fan_out), "normal_0.02": 0.02, "residual_normal_0.02": residual}
        if kind == "native" and ported:
            values = ported(rng, info.shape, fan_in, fan_out)
        elif kind in CONSTANTS:
            values = np.full(info.shape, CONSTANTS[kind])
        elif kind in spreads:
            values = rng.normal(0, spreads[kind], info.shape)
        else:
            bound = math.sqrt(1 / fan_in if kind == "fan_in_uniform" else 6 / (fan_in + fan_out))
            values = rng.uniform(-bound, bound, info.shape)
        yield name, values.astype(np.float32)


def mismatches(tensors: Infos, arrays: Tensors) -> list[str]:
    found = [f"{name} is missing" for name in tensors if name not in arrays]
    found += [f"{name} is not in the network" for name in arrays if name not in tensors]
    return found + [
        f"{name} is {tuple(arrays[name].shape)}, and the network's is {info.shape}"
        for name, info in tensors.items()
        if name in arrays and tuple(arrays[name].shape) != info.shape
    ]


def require_fit(tensors: Infos, arrays: Tensors, source: str) -> None:
    if found := mismatches(tensors, arrays):
        listed = found[:MISMATCHES_LISTED]
        if len(found) > len(listed):
            listed.append(f"and {len(found) - len(listed)} more, all in the rank's log")
            print("\n".join(found))
        raise Refusal("\n  ".join([f"{source} does not fit this network:", *listed]))


def brief_list(names: list[str]) -> str:
    more = len(names) - MISMATCHES_LISTED
    return ", ".join(names[:MISMATCHES_LISTED]) + (f" and {more} more" if more > 0 else "")


def onto_backbone(tensors: Infos, imported: ImportedWeights, backbone: str | None, trains: bool) -> Placed:
    """Weights that may be the backbone's alone, or have another head."""
    if backbone is None:
        return imported, [], []
    if not any(name.startswith(f"{backbone}.") for name in tensors):  # transformers has several names for it
        backbone = collections.Counter(name.partition(".")[0] for name in tensors).most_common(1)[0][0]
    prefix = "" if any(name.startswith(f"{backbone}.") for name in imported.tensors) else f"{backbone}."
    given = {}
    for name, array in imported.tensors.items():
        for old, new in OLD_NAMES.items():
            name = name.replace(old, new)
        given[prefix + name] = array
    unused = [name for name in given if name not in tensors]
    spare = [name for name in tensors if not name.startswith(f"{backbone}.") or ".pooler." in name]
    kept = {name: array for name, array in given.items() if name in tensors}
    return replace(imported, tensors=kept), [name for name in spare if name not in given and trains], unused


def _is_in(head: str | None, name: str) -> bool:
    return any(name.startswith(f"{layer}.") for layer in head_layers(head))


def _placed(tensors: Infos, imported: ImportedWeights, network: Network, trains: bool) -> Placed:
    """As `onto_backbone`, unless the weights are another library's, for which the card has `renames`."""
    own = {name: tensor for name, tensor in imported.tensors.items() if name in tensors}
    foreign = {name: tensor for name, tensor in imported.tensors.items() if name not in own}
    given, unused = renamed(foreign, network.renames)
    if not given:
        return onto_backbone(tensors, imported, network.backbone, trains)
    if own:  # the same network, in a release of its library that had some other names
        return replace(imported, tensors={**given, **own}), [], unused
    imported = replace(imported, tensors=given)
    if network.backbone and all(name.startswith(f"{network.backbone}.") for name in given):
        placed, absent, unplaced = onto_backbone(tensors, imported, network.backbone, trains)
        return placed, absent, unused + unplaced
    spare = [name for name in tensors if not can_give(network.renames, name) or _is_in(network.head, name)]
    return imported, [name for name in spare if name not in given and trains], unused


def _unwrapped(tensors: Infos, imported: ImportedWeights, network: Network, trains: bool) -> Placed:
    """As `_placed`, also where the network was an attribute of the saved module, as Lightning's `self.model` is."""
    as_named = _placed(tensors, imported, network, trains)
    if as_named[0].tensors.keys() & tensors.keys():
        return as_named
    fitting = {}
    for prefix in sorted({name.partition(".")[0] + "." for name in imported.tensors}):
        inner = {
            name[len(prefix) :]: own for name, own in imported.tensors.items() if name.startswith(prefix)
        }
        placed, absent, unused = _placed(tensors, replace(imported, tensors=inner), network, trains)
        if placed.tensors.keys() & tensors.keys():
            outer = [name for name in imported.tensors if not name.startswith(prefix)]
            fitting[prefix] = placed, absent, unused + outer
    if len(fitting) > 1:
        listed = " and ".join(f"`{prefix}`" for prefix in fitting)
        raise Refusal(f"The weights hold several networks, under {listed}. Save the one that you mean.")
    return next(iter(fitting.values()), as_named)


def under_our_names(tensors: Infos, imported: ImportedWeights, network: Network, trains: bool) -> Placed:
    def is_optional(name: str) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in network.optional_weights)

    imported, absent, unused = _unwrapped(tensors, imported, network, trains)
    misfits = [
        name
        for name in filter(is_optional, imported.tensors)
        if name not in tensors or tuple(imported.tensors[name].shape) != tensors[name].shape
    ]
    kept = {name: tensor for name, tensor in imported.tensors.items() if name not in misfits}
    lacking = [name for name in filter(is_optional, tensors) if name not in kept and name not in absent]
    return replace(imported, tensors=kept), absent + lacking, unused + misfits


def _head_names(tensors: Infos, given: Tensors, head: str | None, num_classes: int) -> list[str]:
    if head:
        return [name for name in tensors if _is_in(head, name)]
    return [
        name
        for name, info in tensors.items()
        if name in given
        and info.shape[:1] == (num_classes,)
        and info.shape != given[name].shape
        and info.shape[1:] == given[name].shape[1:]
    ]


def fit_weights(
    tensors: Infos, imported: ImportedWeights, head: str | None, classes: list[str] | None, source: str
) -> tuple[Tensors, list[str]]:
    """The arrays to load, and the names of a head that is left new. With no `classes`, all must fit."""
    given, replaced = imported.tensors, []
    if classes is not None:
        names = _head_names(tensors, given, head, len(classes))
        other_size = any(name in given and given[name].shape != tensors[name].shape for name in names)
        if other_size or imported.classes not in (None, classes):
            replaced = names
    kept = {name: array for name, array in given.items() if name not in replaced}
    require_fit({name: info for name, info in tensors.items() if name not in replaced}, kept, source)
    return kept, replaced
