"""Numbers that report what is computed from them, so that a port keeps `length // 2` and not its value."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from trainzoo.porting.graph import Call, Value


class Listener(Protocol):
    def computed(self, form: str, operands: tuple[Any, ...], result: float) -> Any: ...

    def relied_on(self, form: str, operands: tuple[Any, ...]) -> None: ...


class Followed:
    listener: Listener
    call: Call  # where it has a name
    value: Value
    sides: frozenset[
        Any
    ]  # of tensors, from which it follows. A remainder may stay the same while those change


class Size(Followed, int):
    pass


class Ratio(Followed, float):
    pass


class Shape(tuple):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Shape(found) if isinstance(index, slice) else found

    def numel(self) -> Any:
        return math.prod(self[1:], start=self[0]) if self else 1


def followed(number: float, listener: Listener, call: Call, value: Value, *sources: Any) -> Any:
    """Without `sources`, it is a tensor's side."""
    made = Size(number) if isinstance(number, int) else Ratio(number)
    made.listener, made.call, made.value = listener, call, value
    made.sides = sides_behind(sources) if sources else frozenset([number])
    return made


def sides_behind(numbers: Iterable[Any]) -> frozenset[Any]:
    return frozenset().union(*(each.sides for each in numbers if isinstance(each, Followed)))


def plain(number: Any) -> Any:
    """Without saying that anything relies on it."""
    if isinstance(number, Followed):
        return int.__int__(number) if isinstance(number, int) else float.__float__(number)  # type: ignore[arg-type]
    return number


def _arithmetic(function: Callable[..., Any], form: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Followed, *others: Any) -> Any:
        if not all(isinstance(other, (int, float)) for other in others):
            return NotImplemented
        operands = (*others, self) if reflected else (self, *others)
        return self.listener.computed(form, operands, function(*map(plain, operands)))

    return method


def _comparison(function: Callable[..., bool], sign: str, opposite: str) -> Callable[..., Any]:
    def method(self: Followed, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        holds = function(plain(self), plain(other))
        self.listener.relied_on(f"{{a}} {sign if holds else opposite} {{b}}", (self, other))
        return holds

    return method


def _escape(kind: type, form: str) -> Callable[..., Any]:
    def method(self: Followed) -> Any:
        result = kind(plain(self))
        self.listener.relied_on(form, (self, result))
        return result

    return method


def _methods() -> dict[str, Any]:
    methods = {
        "__neg__": _arithmetic(operator.neg, "-{a}"),
        "__abs__": _arithmetic(abs, "abs({a})"),
        "__ceil__": _arithmetic(math.ceil, "int(-(-{a} // 1))"),
        "__floor__": _arithmetic(math.floor, "int({a} // 1)"),
        "__int__": _escape(int, "int({a}) == {b}"),
        "__float__": _escape(float, "{a} == {b}"),
        "__bool__": lambda self: self != 0,
        "__hash__": lambda self: hash(plain(self)),
        "__deepcopy__": lambda self, memo: self,
    }
    signs = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "truediv": "/", "mod": "%", "pow": "**"}
    for name, sign in signs.items():
        methods[f"__{name}__"] = _arithmetic(getattr(operator, name), f"{{a}} {sign} {{b}}")
        methods[f"__r{name}__"] = _arithmetic(getattr(operator, name), f"{{a}} {sign} {{b}}", reflected=True)
    for name, sign, other, opposite in (
        ("eq", "==", "ne", "!="),
        ("lt", "<", "ge", ">="),
        ("gt", ">", "le", "<="),
    ):
        methods[f"__{name}__"] = _comparison(getattr(operator, name), sign, opposite)
        methods[f"__{other}__"] = _comparison(getattr(operator, other), opposite, sign)
    return methods


for _name, _method in _methods().items():
    setattr(Followed, _name, _method)
