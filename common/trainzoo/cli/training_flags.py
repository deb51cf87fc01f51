"""The training flags, made from the settings. Every command that trains takes them."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, Dict

from trainzoo import values
from trainzoo.errors import Refusal
from trainzoo.settings import ARITHMETIC, RECIPE, RUN, SPECS, flags_of, parse_setting

Given = Dict[str, Any]


def _action(apply: Callable[[Given, Any, str], None]) -> type[argparse.Action]:
    """Flags write into one dict, in their order, so a later flag wins and an absent one leaves no trace."""

    class Action(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, value: Any, option_string: Any = None) -> None:
            apply(vars(namespace).setdefault("given", {}), value, option_string)

    return Action


def _stores(name: str) -> type[argparse.Action]:
    def apply(given: Given, value: Any, flag: str) -> None:
        given[name] = parse_setting(name, value, flag)
        if name == "device_ids":
            given["cards"] = len(given[name])

    return _action(apply)


def _sets(name: str, value: Any) -> dict[str, Any]:
    return {"action": _action(lambda given, *_: given.update({name: value})), "nargs": 0}


def _set_option(given: Given, pair: str, flag: str) -> None:
    key, equals, value = pair.partition("=")
    if not equals:
        raise Refusal(f"{flag} takes KEY=VALUE, not {pair!r}.")
    given.setdefault("options", {})[key] = value


def add_training_flags(parser: argparse.ArgumentParser) -> None:
    titles = dict.fromkeys(spec.metadata["group"] for spec in SPECS.values())
    groups = {title: parser.add_argument_group(title) for title in titles}

    def add(group: str, *flags: str, **options: Any) -> None:
        groups[group].add_argument(*flags, **{"default": argparse.SUPPRESS, "dest": "given", **options})

    for name, spec in SPECS.items():
        group, about, bare = (spec.metadata[key] for key in ("group", "about", "bare"))
        flags = flags_of(name)
        if about and spec.metadata["parse"] is values.switch:
            add(
                group,
                *flags,
                help=f"{about}; --no-{flags[0][2:]} is off" if spec.default else about,
                **_sets(name, True),
            )
            add(group, f"--no-{flags[0][2:]}", help=argparse.SUPPRESS, **_sets(name, False))
        elif about:
            optional = {} if bare is None else {"nargs": "?", "const": str(bare)}
            about += "" if bare is None else f" (alone: {bare})"
            add(
                group,
                *flags,
                action=_stores(name),
                metavar=name.rpartition("_")[2].upper(),
                help=about,
                **optional,
            )
    add(RECIPE, "--set", action=_action(_set_option), metavar="KEY=VALUE", help="one of the card's options")
    add(ARITHMETIC, "--amp", help="the fastest safe mixed precision", **_sets("precision", "amp"))
    add(RUN, "--test-only", help="only evaluate", **_sets("mode", "evaluate"))
    add(RUN, "--test-loading", help="only time the loader", **_sets("mode", "test_loading"))
    groups[RUN].add_argument("--dry-run", action="store_true", help="print what would run, as JSON")


def given_settings(arguments: argparse.Namespace) -> Given:
    return getattr(arguments, "given", {})
