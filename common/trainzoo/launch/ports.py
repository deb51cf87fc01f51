"""Porting the timm network that `--model` names, the first time that a framework needs it."""

from __future__ import annotations

import shutil
import subprocess
import sys

from trainzoo import files
from trainzoo.errors import Refusal
from trainzoo.frameworks import ports
from trainzoo.launch.interpreters import ENTRY
from trainzoo.processes import die_with_parent
from trainzoo.settings import Settings
from trainzoo.training.plan import Network


def port_on_first_use(network: Network, settings: Settings) -> None:
    framework, size, channels = settings.framework, settings.image_size, settings.channels
    for name in network.ported:
        entry = ports.cached(name, framework, size, channels)
        with files.cache_entry(entry, f"{name} in {framework}"):
            if ports.model_file(entry, framework):
                continue
            print(f"Porting {name} to {framework} and verifying it, once.", file=sys.stderr, flush=True)
            shutil.rmtree(entry, ignore_errors=True)
            flags = {"to": framework, "output-dir": entry, "image-size": size, "channels": channels}
            argv = [
                sys.executable,
                ENTRY,
                "port",
                name,
                *(f"--{flag}={value}" for flag, value in flags.items()),
            ]
            done = subprocess.run(argv, capture_output=True, text=True, preexec_fn=die_with_parent)
            if done.returncode:
                shutil.rmtree(entry, ignore_errors=True)
                raise Refusal(
                    f"--model cannot be used in {framework}.\n{(done.stdout + done.stderr).strip()}"
                )
