"""Writing a number that differs among a class's blocks in terms of the class's arguments.

A column has one value for each block, or None where it does not matter. A formula must give each exactly.
"""

from __future__ import annotations

import difflib
import functools
import itertools
import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable, List, Tuple

from trainzoo.porting.dialects import variable
from trainzoo.porting.expressions import filled, joined, literal, unused

Column = List[Any]
# A form, what it computes, and the names for {0} and {1}.
Formula = Tuple[str, Callable[..., Any], Tuple[str, ...]]

WIDTH = re.compile(
    r"dims?$|^d_|ch(an|annel)?s?$|features$|widths?$|planes$|hidden|^inp$|^oup$|filters$|shape$|^count$"
)
FACTOR = re.compile(r"ratio|heads|expan|mult|factor|reduc|radix")
DEPTH = re.compile(r"depth|blocks|layers|repeats")
LEAST_WIDTH = 8  # a smaller number that never varies is too often equal to another by chance
MOST_ITEMS = 8
MOST_BESIDE_CLASSES = 8
STRIDES = (1, 2, 4, 8, 16, 32, 64)  # any other would too often fit a few sizes by chance


def _same(found: Any, wanted: Any) -> bool:
    if type(wanted) is float and type(found) in (int, float):
        return math.isclose(found, wanted) or (wanted > 1e-4 and round(found, 6) == wanted)
    if type(found) is tuple and type(wanted) is tuple:
        return len(found) == len(wanted) and all(map(_same, found, wanted))
    return type(found) is type(wanted) and found == wanted


def distinct(column: Column) -> list[Any]:
    return list({(type(value), value): value for value in column if value is not None}.values())


def _of_one(name: str, first: int, wanted: Any, kinds: int) -> Iterator[Formula]:
    """Each of a formula's own numbers takes one more of the `kinds` of value, or any column would have one."""
    if isinstance(wanted, float):
        yield "{0} ** -0.5", lambda a: a**-0.5, (name,)
        yield "{0} ** 0.5", lambda a: a**0.5, (name,)
        return
    times, part, more = wanted // first, first // wanted, wanted - first
    if times > 1 and (kinds > 1 or times <= 4):
        yield f"{{0}} * {times}", lambda a: a * times, (name,)
    if part > 1 and kinds > 1:
        yield f"{{0}} // {part}", lambda a: a // part, (name,)
    if kinds > 2 or (kinds > 1 and abs(more) == 1):
        yield f"{{0}} {'-+'[more > 0]} {abs(more)}", lambda a: a + more, (name,)


def _of_a_side(name: str, first: int, wanted: int, strides: Sequence[int]) -> Iterator[Formula]:
    """The cells of a map or the patches of an image, times a width or beside a few tokens."""
    for stride, is_rounded_up, power in itertools.product(strides, (False, True), (2, 1)):
        up = (stride - 1) * is_rounded_up
        times, more = divmod(wanted, ((first + up) // stride) ** power or wanted + 1)
        if times and not (more and times > 1):
            form = "{0}" if stride == 1 else f"({{0}} + {up}) // {stride}" if up else f"{{0}} // {stride}"
            form = filled("{side} ** 2", side=form.format("_")).replace("_", "{0}") if power == 2 else form
            form += (f" * {times}" if times > 1 else "") + (f" + {more}" if more else "")
            yield form, functools.partial(_cells, up, stride, power, times, more), (name,)


def _cells(up: int, stride: int, power: int, times: int, more: int, side: int) -> int:
    return ((side + up) // stride) ** power * times + more


def _of_classes(first: int, wanted: int) -> Iterator[Formula]:
    """A detector's outputs: for each anchor, the classes and a few numbers more."""
    for more in (more for more in range(1, MOST_BESIDE_CLASSES) if wanted % (first + more) == 0):
        times = wanted // (first + more)
        yield f"({{0}} + {more}) * {times}", functools.partial(_cells, more, 1, 1, times, 0), ("num_classes",)


def _conditions(firsts: Mapping[str, Any], numbers: Sequence[str]) -> Iterator[Formula]:
    widths = list(filter(WIDTH.search, numbers))
    yield from (("not {0}", lambda a: not a, (name,)) for name in firsts if type(firsts[name]) is bool)
    yield from (("{0} > 0", lambda a: a > 0, (name,)) for name in numbers)
    yield from (("{0} > 1", lambda a: a > 1, (name,)) for name in numbers if "stride" in name)
    yield from (("{0} != {1}", lambda a, b: a != b, (a, b)) for a in widths for b in widths)


def _arithmetic(
    firsts: Mapping[str, Any], numbers: Sequence[str], wanted: Any, kinds: int
) -> Iterator[Formula]:
    widths = list(filter(WIDTH.search, numbers))
    for names in itertools.product(
        widths, (name for name in numbers if FACTOR.search(name) and firsts[name] != 1)
    ):
        if "heads" not in names[1] or kinds > 1:
            yield "{0} * {1}", operator.mul, names
            yield "int({0} * {1})", lambda a, b: int(a * b), names
        yield "{0} // {1}", operator.floordiv, names
        yield "({0} // {1}) ** -0.5", lambda a, b: (a // b) ** -0.5, names
    wholes = [
        name for name in (numbers if kinds > 1 else widths) if type(firsts[name]) is int and firsts[name] > 0
    ]
    for name in wholes:
        yield from _of_one(name, firsts[name], wanted, kinds)
    if kinds > 2 and type(wanted) is int:
        for names in itertools.product(wholes, (name for name in wholes if firsts[name] > 1)):
            yield from (("{0} + {1}", operator.add, names), ("{0} * {1}", operator.mul, names))
            yield "{0} - {1}", operator.sub, names
        strides = [*(firsts[name] for name in wholes if "patch" in name), *STRIDES]
        for name in (name for name in wholes if re.search("size|length|width", name)):
            yield from _of_a_side(name, firsts[name], wanted, strides)
        yield from _of_classes(firsts["num_classes"], wanted) if "num_classes" in wholes else ()


def _candidates(terms: Mapping[str, Column], column: Column, hint: str, is_named: bool) -> Iterator[Formula]:
    """The simplest first. What never varies stays a literal, unless it is a size."""
    place, wanted = next((place, value) for place, value in enumerate(column) if value is not None)
    kinds, firsts = len(distinct(column)), {name: values[place] for name, values in terms.items()}
    if kinds == 1:
        is_width = WIDTH.search(hint) and (
            type(wanted) is tuple or (type(wanted) is int and wanted >= LEAST_WIDTH)
        )
        kin = next(
            (each for each in (DEPTH, FACTOR) if each.search(hint)), WIDTH if is_width or is_named else None
        )
        yield from (
            ("{0}", lambda a: a, (name,))
            for name in firsts
            if kin and kin.search(name.partition("[")[0]) and (kin is not FACTOR or name == hint)
        )
        if not (is_width or is_named):
            return
    else:
        yield from (("{0}", lambda a: a, (name,)) for name in firsts)
    numbers = [name for name, value in firsts.items() if type(value) in (int, float)]
    if type(wanted) is bool:
        yield from _conditions(firsts, numbers)
    elif hint in ("padding", "margin"):
        yield from (("{0} // 2", lambda a: a // 2, (name,)) for name in numbers if "kernel" in name)
    elif type(wanted) in (int, float) and wanted > 0:
        yield from _arithmetic(firsts, numbers, wanted, kinds)


def _choice(condition: str, opposite: str, first: str, second: str) -> str:
    flags = {("True", "False"): condition, ("False", "True"): opposite}
    return flags.get((first, second)) or filled(f"{{a}} if {condition} else {{b}}", a=first, b=second)


class Scope:
    """A class's constructor. `features` are what each of its blocks could be given, by name."""

    def __init__(self, features: Sequence[Mapping[str, Any]]) -> None:
        shared = [name for name in features[0] if all(name in each for each in features)]
        self.features = {variable(name): [each[name] for each in features] for name in shared}
        self.used: set[str] = set()
        self.locals: dict[str, str] = {}  # by their text
        self.member = ""  # that is being written
        self.place = 0  # of the item that is being written, in its list
        self.depth = 0

    @property
    def parameters(self) -> dict[str, Column]:
        return {name: column for name, column in self.features.items() if name in self.used}

    def _terms(self, hint: str) -> dict[str, Column]:
        """Features and their items, the likeliest first."""

        def likelihood(name: str) -> float:
            return difflib.SequenceMatcher(None, name, hint).ratio() + (name in self.used) / 4

        terms = {name: self.features[name] for name in sorted(self.features, key=likelihood, reverse=True)}
        for name, column in list(terms.items()):
            length = min(MOST_ITEMS, *(len(each) if isinstance(each, tuple) else 0 for each in column))
            for place in sorted(range(length), key=lambda place: abs(place - self.place + 0.1)):
                terms[f"{name}[{place}]"] = [each[place] for each in column]
        return terms

    def formula(self, column: Column, hint: str, is_named: bool = False) -> tuple[str, set[str]] | None:
        """Its text, and the features in it."""
        terms = self._terms(hint)
        for form, function, names in _candidates(terms, column, hint, is_named):
            try:
                found = map(function, *(terms[name] for name in names))
                if all(wanted is None or _same(each, wanted) for each, wanted in zip(found, column)):
                    return form.format(*names), {name.partition("[")[0] for name in names}
            except (TypeError, ArithmeticError):
                continue
        values = distinct(column)
        return (
            (literal(values[0]), set()) if len(values) == 1 and not (hint == "shape" and values[0]) else None
        )

    def explain(self, column: Column, hint: str, is_named: bool = False) -> str:
        """With a new argument if nothing else gives it. `is_named` says that the source has a name for it."""
        if found := self.formula(column, hint, is_named):
            self.used.update(found[1])
            return found[0]
        values = distinct(column)
        if all(isinstance(each, tuple) for each in values) and len(set(map(len, values))) == 1:
            items = [[each and each[place] for each in column] for place in range(len(values[0]))]
            name = "width" if hint == "shape" else hint
            if hint == "shape" or all(self.formula(each, name) for each in items):
                return joined(self.explain(each, name) for each in items)
        name = variable(hint)
        name = variable(f"{self.member}_{hint}") if name in self.features and self.member else name
        name = unused(name, {*self.features, *self.locals.values()})
        self.features[name] = [type(values[0])() if value is None else value for value in column]
        self.used.add(name)
        return name

    def table(self, column: Column, hint: str) -> str:
        """A name for tuples that a loop looks things up in."""
        text = self.explain(column, hint)
        if re.fullmatch(r"[\w\[\]]+", text):
            return text
        return self.locals.setdefault(text, unused(variable(hint), {*self.features, *self.locals.values()}))


class Loop:
    """A comprehension within a scope. Its columns have a value for each turn of each of the scope's."""

    def __init__(self, outer: Scope | Loop, counts: Column) -> None:
        self.outer, self.counts, self.is_indexed = outer, counts, False
        self.depth: int = outer.depth + 1
        self.place = 0
        self.index = "index" if self.depth == 1 else f"index{self.depth}"

    def explain(self, column: Column, hint: str) -> str:
        remaining = iter(column)
        rows = [tuple(next(remaining) for _ in range(count or 0)) for count in self.counts]

        def is_even(part: slice) -> bool:
            return all(len(distinct(list(row[part]))) <= 1 for row in rows)

        def at(part: slice) -> str:
            return self.outer.explain([next(iter(distinct(list(row[part]))), None) for row in rows], hint)

        if is_even(slice(None)):
            return at(slice(None))
        self.is_indexed = True
        if is_even(slice(1, None)) and any(row and row[0] is not None for row in rows):
            return _choice(f"{self.index} == 0", f"{self.index} > 0", at(slice(1)), at(slice(1, None)))
        if is_even(slice(0, None, 2)) and is_even(slice(1, None, 2)):
            odd, even = f"{self.index} % 2 == 1", f"{self.index} % 2 == 0"
            return _choice(even, odd, at(slice(0, None, 2)), at(slice(1, None, 2)))
        if all(type(value) is int for value in column):
            steps = [{after - before for before, after in zip(row, row[1:])} for row in rows]
            if all(len(each) <= 1 for each in steps):
                step = self.outer.explain([next(iter(each), None) for each in steps], f"{hint}_step")
                return filled(f"{{a}} + {self.index} * {{b}}", a=at(slice(1)), b=step)
        blank = type(distinct(column)[0])()
        whole = [tuple(blank if value is None else value for value in row) or None for row in rows]
        return f"{self.outer.table(whole, hint if hint.endswith('s') else f'{hint}s')}[{self.index}]"

    table = explain
