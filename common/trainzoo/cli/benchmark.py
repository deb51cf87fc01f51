"""trainzoo benchmark, which is also tools/benchmark/benchmark.sh"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainzoo import values
from trainzoo.cli.parser import Parser
from trainzoo.cli.training_flags import add_training_flags, given_settings
from trainzoo.errors import Refusal
from trainzoo.launch.environments import enter_core
from trainzoo.settings import FRAMEWORKS, checked, parse_framework
from trainzoo.workflows.benchmark import CARDS, CLUSTER
from trainzoo.zoo import own_command

if TYPE_CHECKING:
    from trainzoo.workflows.benchmark.sweep import Sweep

ALL = "all"


def _several(parse: values.Parse, flag: str) -> Callable[[str], list[str]]:
    def parse_each(text: str) -> list[str]:
        words = text.replace(",", " ").split() or [text]
        return list(dict.fromkeys(checked(parse, word, flag) for word in words))

    return parse_each


def _add_sweep_flags(parser: Parser) -> None:
    parser.add_argument(
        "-f",
        "--framework",
        type=_several(lambda word: ALL if word.lower() == ALL else parse_framework(word), "-f"),
        default="tensorflow",
        help=f"{', '.join(FRAMEWORKS)}; several with commas; or {ALL} (default: %(default)s)",
    )
    parser.add_argument(
        "-hw",
        "--hardware",
        type=_several(values.choice(*CARDS, CLUSTER, ct=CLUSTER), "-hw"),
        default=[None],
        help=f"{', '.join(CARDS)}, {CLUSTER} or ct; several with commas (default: 1p)",
    )
    parser.add_argument("-ct", dest="hardware", action="store_const", const=[CLUSTER], help="-hw cluster")
    parser.add_argument(
        "--repeat",
        type=lambda word: checked(values.whole(1), word, "--repeat"),
        default=1,
        metavar="N",
        help="run each combination N times, for a median and a spread",
    )


def _parser() -> Parser:
    parser = Parser(
        "trainzoo benchmark",
        "Run a model as its YAML file says. The training flags override the file.",
        usage="%(prog)s [-e MODEL] [-hw 1p] [-f FRAMEWORK] [-y FILE] [-docker] [flags]",
    )
    add = parser.add_argument
    add(
        "-e",
        "--execmodel",
        default="ResNet50",
        metavar="MODEL",
        help="in any letter case (default: %(default)s)",
    )
    _add_sweep_flags(parser)
    add(
        "-y",
        "--yamlpath",
        metavar="FILE",
        help="else ./yaml/<model>.yaml, the shipped file, or the model's recipe",
    )
    add("-docker", dest="in_docker", action="store_true", default=None, help="run in the file's docker_image")
    add(
        "-host",
        "--host",
        dest="in_docker",
        action="store_false",
        default=None,
        help="run with no container (default)",
    )
    add("-l", "--list", action="store_true", help="show each framework's models")
    add_training_flags(parser)
    return parser


def _shared_words(argv: Sequence[str]) -> list[str]:
    """The command line less what differs from run to run."""
    parser = Parser("trainzoo benchmark", add_help=False)
    _add_sweep_flags(parser)
    parser.add_argument("--output-dir")
    return parser.parse_leniently(argv)[1]


def _list() -> None:
    from trainzoo import catalog
    from trainzoo.workflows.benchmark.shipped import benchmark_name

    cards = catalog.all_cards()
    for framework in FRAMEWORKS:
        names = [f"    {benchmark_name(card)}" for card in cards if framework in card.frameworks]
        print(f"{framework}:", *names, sep="\n")


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Notice: {warning}", file=sys.stderr)


def _describe_sweep(sweep: Sweep) -> int:
    runs: list[dict[str, Any]] = []
    warnings: list[str] = []
    for combination, row in sweep.rows.items():
        try:
            described, notices = sweep.benchmark.describe(combination, sweep.output(combination, 1))
            warnings += notices
        except Refusal as error:
            print(error, file=sys.stderr)
            described = {"framework": row.framework, "error": str(error)}
        runs.append({"hardware": row.hardware, **described})
    _warn(list(dict.fromkeys(warnings)))
    print(json.dumps({"repeat": sweep.repeat, "runs": runs}, indent=2))
    return Refusal.exit_status if any("error" in run for run in runs) else 0


def _run(arguments: argparse.Namespace, argv: list[str]) -> int:
    from trainzoo import catalog
    from trainzoo.workflows.benchmark.runs import Benchmark
    from trainzoo.workflows.benchmark.sections import BenchmarkFile
    from trainzoo.workflows.benchmark.shipped import find_yaml
    from trainzoo.workflows.benchmark.sweep import Sweep, run_once

    card, flags = catalog.find_card(arguments.execmodel), given_settings(arguments)
    path = find_yaml(card, arguments.execmodel)
    if arguments.yamlpath is not None:
        path = Path(checked(values.path, arguments.yamlpath, "-y"))
    benchmark = Benchmark(
        card=card,
        file=BenchmarkFile(path) if path else None,
        flags=flags,
        in_docker="docker" in flags if arguments.in_docker is None else arguments.in_docker,
        command=[*own_command(), "benchmark", *_shared_words(argv)],
    )
    frameworks, every_framework = arguments.framework, ALL in arguments.framework
    if every_framework:
        frameworks, notices = benchmark.all_frameworks()
        _warn(notices)
    combinations = benchmark.combinations(frameworks, arguments.hardware)
    if every_framework or len(combinations) > 1 or arguments.repeat > 1:
        sweep = Sweep(benchmark, combinations, arguments.repeat)
        return _describe_sweep(sweep) if arguments.dry_run else sweep.run()
    if arguments.dry_run:
        described, warnings = benchmark.describe(combinations[0], flags.get("output_dir"))
        _warn(warnings)
        print(json.dumps(described, indent=2))
        return 0
    print(benchmark.heading(combinations[0]), flush=True)
    return run_once(benchmark, combinations[0], flags.get("output_dir")).outcome.exit_status


def main(argv: list[str]) -> int:
    arguments = _parser().parse(argv)
    enter_core(["benchmark", *argv])
    if arguments.list:
        _list()
        return 0
    return _run(arguments, argv)
