"""Which of a model's settings a port follows. A trace sees one value of each, so the network is traced with others
too. A setting is followed if one source gives every trace; otherwise the port refuses values that it has not seen."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import setting
from trainzoo.porting.blocks import Block, Constants, inner_blocks, whole_key
from trainzoo.porting.dialects import Dialect
from trainzoo.porting.graph import NotPortable, Trace
from trainzoo.porting.lowering import Inputs, lowered
from trainzoo.porting.source import Case, classes_text

SIDES = ("image_size", "max_length", "settings.image_width")  # settings that also size the input
OF_THE_DATA = ("num_classes", "channels")  # a port that did not follow these would train on one dataset
ROWS, OTHER_ROWS = 2, 3
MORE_PIXELS = 64  # a multiple of most networks' strides
ODD_PIXELS = (33, 63)  # each stride rounds one of them its own way, up or down


class Network(Protocol):
    settings: list[str]  # those that its `build` reads
    sides: list[str]  # those that size its input

    def trace(self, config: ModelConfig, rows: int, input_config: ModelConfig) -> Trace: ...

    def trace_if_it_runs(self, config: ModelConfig, rows: int, input_config: ModelConfig) -> Trace | None: ...


def changed(config: ModelConfig, values: Mapping[str, Any]) -> ModelConfig:
    for name, value in values.items():
        owner, _, key = name.partition(".")
        whole: Any = {**getattr(config, owner), key: value} if key else value
        config = replace(config, **{owner: whole})
    return config


def _others(name: str, value: Any) -> list[Any]:
    """Values to try. An odd one shows rounding."""
    if name in OF_THE_DATA:
        return [each for each in ((7, 13, 30) if name == "num_classes" else (1, 4, 3)) if each != value][:2]
    if name in SIDES:
        return [value + more for more in (32, MORE_PIXELS, *ODD_PIXELS)] if value else []
    if isinstance(value, tuple) and value and all(type(each) is int for each in value):
        grown = [
            [
                each * (2 + (place + turn) % 3) if each >= 8 else each + 1 + (place + turn) % 3
                for place, each in enumerate(value)
            ]
            for turn in (0, 1)
        ]
        return [*grown, [each + 1 + place // 3 for place, each in enumerate(value)]]
    if type(value) is int:
        return [value * 2, value * 3, value + 1] if value > 1 else [value + 1, value + 2]
    return (
        [not value]
        if type(value) is bool
        else [value / 2 + 0.05, value / 4 + 0.11]
        if type(value) is float
        else []
    )


def _innermost_difference(first: Block, second: Block) -> Block:
    pairs = zip(inner_blocks(first), inner_blocks(second))
    return next(
        (_innermost_difference(*pair) for pair in pairs if whole_key(pair[0]) != whole_key(pair[1])), first
    )


def _branching(first: Trace, second: Trace) -> set[str]:
    ours, theirs = first.conditions(), second.conditions()
    return {place for place in {*ours, *theirs} if ours.get(place) != theirs.get(place)}


@dataclass
class Study:
    network: Network
    dialect: Dialect
    hand_kinds: Collection[str]
    constants: Constants = field(default_factory=Constants)
    only: Collection[str] | None = None  # the settings that it tries to follow, if not all

    def _lowered(self, trace: Trace, inputs: Inputs) -> Block:
        return lowered(trace, self.dialect, inputs, self.hand_kinds, self.constants)

    def _inputs(self, config: ModelConfig) -> tuple[Inputs, Block]:
        """Any size of input if a second one gives the same source, and else any batch."""
        trace = self.network.trace(config, ROWS, config)
        sides = {name: setting(config, name) for name in self.network.sides}
        resized = changed(
            config,
            {name: side - 1 if name == "max_length" else side + MORE_PIXELS for name, side in sides.items()},
        )
        if other := self.network.trace_if_it_runs(config, OTHER_ROWS, resized):
            inputs = Inputs(_branching(trace, other))
            block = self._lowered(trace, inputs)
            if (twin := self._lowered_if_it_ports(other, inputs)) and whole_key(block) == whole_key(twin):
                return inputs, block
        other = self.network.trace(config, OTHER_ROWS, config)
        inputs = Inputs(_branching(trace, other), is_fixed=True)
        block, twin = self._lowered(trace, inputs), self._lowered(other, inputs)
        if whole_key(block) != whole_key(twin):
            what = "takes other steps for another size of batch, as a loop over its rows does"
            raise NotPortable(_innermost_difference(block, twin).module, what, "")
        return inputs, block

    def _lowered_if_it_ports(self, trace: Trace, inputs: Inputs) -> Block | None:
        try:
            return self._lowered(trace, inputs)
        except NotPortable:
            return None

    def _with(
        self, case: Case, inputs: Inputs, configs: Sequence[ModelConfig], names: Sequence[str]
    ) -> Case | None:
        """The case with these samples too, and these settings followed. None if no one source gives them all."""
        traces = [(config, self.network.trace_if_it_runs(config, ROWS, config)) for config in configs]
        samples = [(config, self._lowered_if_it_ports(trace, inputs)) for config, trace in traces if trace]
        if not samples or not all(block for _, block in samples):
            return None
        fixed = {name: value for name, value in case.fixed.items() if name not in names}
        fixed.update(
            {f"{name}.length": len(case.fixed[name]) for name in names if isinstance(case.fixed[name], tuple)}
        )
        wider = Case(case.settings, fixed, [*case.samples, *samples])  # type: ignore[list-item]
        return wider if classes_text([wider], self.dialect) else None

    def _case(self, config: ModelConfig, anchors: Sequence[ModelConfig]) -> Case:
        inputs, block = self._inputs(config)
        names = list(
            dict.fromkeys([*self.network.settings, *(self.network.sides if inputs.is_fixed else ())])
        )
        case = Case(names, {name: setting(config, name) for name in names}, [(config, block)])
        together: dict[str, Any] = {}  # the followed settings, all changed at once
        for name in (name for name in names if self.only is None or name in self.only):
            first, *others = _others(name, setting(config, name)) or [None]
            configs = [
                changed(config, {**together, name: first}),
                *(changed(config, {name: value}) for value in others),
            ]
            if first is not None and (wider := self._with(case, inputs, configs, [name])):
                case, together[name] = wider, first
        for anchor in (anchor for anchor in anchors if case.takes(anchor) and not case.has_seen(anchor)):
            if wider := self._with(case, inputs, [anchor], []):
                case = wider
            else:  # the settings bear on each other
                differing = [name for name in names if setting(anchor, name) != setting(config, name)]
                case = case.narrowed({name: setting(config, name) for name in differing})
        return case

    def cases(self, anchors: Sequence[ModelConfig]) -> Iterator[Case]:
        """Together they take each of the configs."""
        waiting = list(anchors)
        while waiting:
            yield (case := self._case(waiting[0], waiting[1:]))
            waiting = [anchor for anchor in waiting[1:] if not case.takes(anchor)]
