#!/usr/bin/env python3
"""ResNet50 on a quiet machine and beside one busy process, taking turns."""

from __future__ import annotations

import argparse
import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

# The first has the shortest operators, and so the most waits between threads.
SIZES = {
    "demo": ("--max-steps", 15),
    "full": ("--data-path", "synthetic", "-b", 8, "--max-steps", 5),
}


def rate(framework: str, size: str) -> float:
    with tempfile.TemporaryDirectory() as job:
        flags = ("-f", framework, "--device", "cpu", *SIZES[size])
        return harness.train(Path(job), "resnet50", *flags)["samples_per_second"]


def rate_when_busy(framework: str, size: str) -> float:
    from trainzoo.processes import die_with_parent

    with subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=die_with_parent) as busy:
        try:
            return rate(framework, size)
        finally:
            busy.kill()


def main() -> None:
    from trainzoo.settings import FRAMEWORKS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frameworks", nargs="+", choices=FRAMEWORKS, default=FRAMEWORKS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    harness.enter_core()
    print(harness.machine())
    for framework in options.frameworks:
        for size in options.sizes:
            ways = {"beside one busy process": rate_when_busy, "quiet": rate}
            contestants = {name: functools.partial(way, framework, size) for name, way in ways.items()}
            harness.show(f"{framework}, {size}", harness.take_turns(contestants, options.rounds), "img/s")


if __name__ == "__main__":
    main()
