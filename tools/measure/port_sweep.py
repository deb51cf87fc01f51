#!/usr/bin/env python3
"""Ports the smallest network of each of timm's families, and writes the outcomes into the docs.

Families that already have an outcome in the folder are skipped, so a stopped sweep goes on where it was.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import harness

PAGE = harness.ROOT / "docs/measurements/porting.md"
TABLE = re.compile(r"(?<=<!-- sweep -->\n).*(?=<!-- /sweep -->)", re.DOTALL)
FAILURE = re.compile(r" in (\w+) against PyTorch(?:(?!against PyTorch).)*?FAILED\. ([^\n]*)", re.DOTALL)


def smallest_here() -> dict[str, str]:
    """In PyTorch's environment: by parameters, for each of timm's files. Its `test_` toys do not count."""
    import timm
    import torch

    def parameters(name: str) -> int:
        try:
            with torch.device("meta"):
                return sum(each.numel() for each in timm.create_model(name).parameters())
        except (RuntimeError, NotImplementedError):  # its constructor reads a tensor
            return sum(each.numel() for each in timm.create_model(name).parameters())

    return {
        family: min(timm.list_models(module=family, exclude_filters="test_*"), key=parameters)
        for family in sorted(timm.list_modules())
    }


def smallest(folder: Path) -> dict[str, str]:
    from trainzoo import files
    from trainzoo.launch.calls import call

    if not (path := folder / "families.json").exists():
        with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).resolve().parent)):
            files.write_json(path, call("pytorch", "port_sweep:smallest_here", {}, purposes=["architecture"]))
    return files.read_json(path)


def _causes(done: subprocess.CompletedProcess, failed: list[str]) -> dict[str, str]:
    """By framework. A refusal is the cause in all of them."""
    from trainzoo.settings import parse_framework

    refusal = (done.stderr.strip() or "It stopped.").splitlines()[-1 if "Traceback" in done.stderr else 0]
    found = {parse_framework(title): cause for title, cause in FAILURE.findall(done.stdout)}
    return {name: re.sub(r"\S*/site-packages/|:$", "", found.get(name, refusal)) for name in failed}


def port(name: str, folder: Path, threads: int) -> None:
    from trainzoo import files
    from trainzoo.workflows.port.porting import TARGETS

    model, start = folder / "cv/classification" / name, time.monotonic()
    shutil.rmtree(model, ignore_errors=True)
    argv = [*harness.TRAINZOO, "port", f"timm:{name}", "--to", "all", "--output-dir", str(folder)]
    env = {"OMP_NUM_THREADS": str(threads), **os.environ}
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    causes = _causes(done, [each for each in TARGETS if not (model / each / "model.py").exists()])
    files.write_text(folder / f"{name}.log", done.stdout + done.stderr)
    files.write_json(folder / f"{name}.json", {"seconds": round(time.monotonic() - start), "causes": causes})
    print(f"{name}: {causes or 'passed'} in {time.monotonic() - start:.0f} s", flush=True)


def table(names: list[str], outcomes: dict[str, Any]) -> str:
    from trainzoo.settings import FRAMEWORK_TITLES

    passed = [name for name in outcomes if not outcomes[name]["causes"]]
    seconds = sorted(outcomes[name]["seconds"] for name in passed)
    lines = [f"{len(passed)} of {len(names)} families port and pass `verify` in all three frameworks."]
    if passed:
        lines[0] += f" The median one takes {seconds[len(seconds) // 2]} s, and the slowest {seconds[-1]} s."
    lines += ["", "| Network | Fails in | Cause |", "|---|---|---|"]
    for name in names:
        causes = outcomes[name]["causes"] if name in outcomes else {"": "It has not been tried."}
        for cause in dict.fromkeys(causes.values()):
            where = ", ".join(FRAMEWORK_TITLES.get(key, "") for key in causes if causes[key] == cause)
            lines.append(f"| `{name}` | {where} | {cause.replace('|', '&#124;')} |")
    return "\n".join([*lines, "", f"These pass: {', '.join(f'`{name}`' for name in passed)}.", ""])


def main() -> None:
    from trainzoo import files
    from trainzoo.devices.cpu import usable_cores

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NETWORK", nargs="*", help="only these, whatever outcome they have")
    parser.add_argument("--output-dir", type=Path, default=harness.ROOT / "build/port-sweep")
    parser.add_argument("--jobs", type=int, default=min(usable_cores(), 4), help="networks at a time")
    options = parser.parse_args()
    folder, threads = options.output_dir.resolve(), max(usable_cores() // options.jobs, 1)
    folder.mkdir(parents=True, exist_ok=True)
    names = sorted(smallest(folder).values())
    due = options.names or [name for name in names if not (folder / f"{name}.json").exists()]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda name: port(name, folder, threads), due))
    outcomes = {name: files.read_json(path) for name in names if (path := folder / f"{name}.json").exists()}
    files.write_text(PAGE, TABLE.sub(lambda _: table(names, outcomes), PAGE.read_text(encoding="utf-8")))


if __name__ == "__main__":
    harness.enter_core()
    main()
