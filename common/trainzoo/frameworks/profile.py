"""What is known of a framework without importing it: how to install it and how to start its ranks."""

from __future__ import annotations

import abc
import contextlib
import platform
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trainzoo.devices.base import Gpus
from trainzoo.errors import Refusal

LOOPBACK = "127.0.0.1"
# The --model flag, ONNX export, the text networks, and `predict` on text.
PURPOSES = ("architecture", "onnx", "text", "tokenizer")


@dataclass(frozen=True)
class Host:
    address: str  # by which the other hosts reach it
    device_count: int


@dataclass(frozen=True)
class Topology:
    """One host's view of a job with more than one rank."""

    hosts: Sequence[Host]
    host_index: int
    # Free on the first host. With several hosts, a framework may also use the ports just above it on each.
    port: int
    vendor: str
    scratch: Path  # for the launcher's own logs

    @property
    def here(self) -> Host:
        return self.hosts[self.host_index]

    @property
    def world_size(self) -> int:
        return sum(host.device_count for host in self.hosts)

    @property
    def first_rank(self) -> int:
        return sum(host.device_count for host in self.hosts[: self.host_index])


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RankIdentity:
    rank: int = 0
    world_size: int = 1
    local_rank: int = 0
    local_size: int = 1


@dataclass(frozen=True)
class Target:
    """What an install must fit."""

    vendor: str
    python: tuple[int, int]
    gpus: Gpus = field(default_factory=Gpus)
    processor: str = platform.machine()


@dataclass(frozen=True)
class Pins:
    requirements: tuple[str, ...]  # the framework itself first
    gigabytes: float
    links_cuda: bool = False  # the build looks for CUDA's libraries on the library path, by their bare names


class WrongPython(Refusal):
    """Another Python would do."""


def require_python(target: Target, what: str, oldest: int, newest: int = 13) -> None:
    if not oldest <= target.python[1] <= newest:
        raise WrongPython(
            f"{what} needs Python 3.{oldest} to 3.{newest}, and this is 3.{target.python[1]}. Install one, as with "
            f"`conda create -n trainzoo python=3.{newest}`, and put it on PATH."
        )


class Profile(abc.ABC):
    name: str
    # Any of these installed means that a Python has the framework. The names are normalised.
    distributions: tuple[str, ...]
    oldest: str  # the first release that the engine runs on
    rank_variables: tuple[str, ...]  # in which its launcher gives the fields of RankIdentity
    # Settings that are refused by name when they are switched on.
    lacks: frozenset[str] = frozenset()
    cpu_precisions: frozenset[str] = frozenset({"fp32"})
    fast_paths: tuple[str, ...] = ("compile",)
    compile_pays_from = 2000  # steps, on an accelerator
    compiles_evaluation = False
    compile_keeps_dropout = True  # its masks
    compiles_any_length = False  # or else each length of text is compiled anew

    @abc.abstractmethod
    def pins(self, target: Target) -> Pins:
        """What to install. Refuses if no build on pip's index fits."""

    def build_fault(self, target: Target, python: str, path: Sequence[str]) -> str | None:
        """Why the user's own build, in this Python with this module path, cannot compute here, and the remedy."""
        return None

    def not_on_index(self, reason: str) -> Refusal:
        remedy = "Activate a Python that has it, name that Python in TRAINZOO_PYTHON, or pass --device cpu."
        return Refusal(f"{reason}. {remedy}")

    def precisions_on_cpu(self, installed: Mapping[str, str]) -> frozenset[str]:
        """Given the distributions of the user's Python."""
        return self.cpu_precisions

    def companions(self, installed: Mapping[str, str], purposes: Sequence[str]) -> list[str]:
        """Requirements to put beside a user's own build, given its distributions and their versions."""
        return []

    def library_requirements(self, purpose: str, version: str) -> list[str]:
        """What one of PURPOSES, or a task's requirement, needs beside this framework. It is installed on first use."""
        return {"tokenizer": ["tokenizers>=0.19,<1"]}.get(purpose, [] if purpose in PURPOSES else [purpose])

    def environment(self, vendor: str, threads: int) -> dict[str, str]:
        """Variables that must be set before the framework is imported. The user's own values win."""
        return {}

    @abc.abstractmethod
    def commands(self, topology: Topology, python: str, program: list[str]) -> list[Command]:
        """What starts this host's ranks, each as `python *program`; `program[0]` is trainzoo. The commands run
        side by side, in the foreground, with the folder of `python` first on PATH."""

    def identify(self, environ: Mapping[str, str]) -> RankIdentity | None:
        """Which rank the framework's launcher made this process; None if it did not start it."""
        found = [int(environ[name]) for name in self.rank_variables if name in environ]
        return RankIdentity(*found) if len(found) == len(self.rank_variables) else None

    def serve(self, environ: Mapping[str, str]) -> bool:
        """If the launcher started this process as a service and not a rank, run it and return True."""
        return False


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:  # until all are chosen, so that they differ
        servers = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
