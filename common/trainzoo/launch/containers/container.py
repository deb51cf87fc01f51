"""Finding docker or podman and the image, and the command that runs one container."""

from __future__ import annotations

import contextlib
import getpass
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from trainzoo import devices, files
from trainzoo.devices.selection import Hardware
from trainzoo.errors import Refusal
from trainzoo.frameworks.profile import Command
from trainzoo.launch import variables
from trainzoo.launch.containers import inside, mounts
from trainzoo.launch.environments import WHEELHOUSE_VARIABLE
from trainzoo.launch.interpreters import ENTRY
from trainzoo.processes import capture, last_line
from trainzoo.training.plan import Plan

ENGINE_VARIABLE = "TRAINZOO_CONTAINER_ENGINE"
ENGINES = ("docker", "podman")
ENGINE_SECONDS = 60
# What `run` exits with when the image lacks the program.
NOT_FOUND = 127
INFINIBAND = Path("/dev/infiniband")


def _ask(*argv: str) -> subprocess.CompletedProcess[str]:
    return capture(list(argv), ENGINE_SECONDS)


def renumbered(hardware: Hardware) -> Hardware:
    """A container that sees only its own accelerators counts them from 0."""
    vendor = devices.vendor(hardware.vendor)
    if vendor.name == "cpu" or vendor.container_sees_all_cards:
        return hardware
    return replace(hardware, environment=vendor.environment(list(range(len(hardware.device_ids)))))


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


@dataclass(frozen=True)
class Container:
    program: str
    engine: str  # docker or podman, whatever the program is called
    image: str
    hardware: Hardware
    image_id: str = "image"
    rootless: bool = False

    @property
    def home(self) -> Path:
        """For what is installed beside the image, and for the frameworks' own caches."""
        return files.home().resolve() / "containers" / self.image_id

    @property
    def host_environments(self) -> Path:
        return (files.home() / "environments").resolve()

    def _user_arguments(self) -> list[str]:
        """Under a rootless engine, the container's root is the user."""
        if self.rootless:
            # A card's nodes belong to a group, such as render, which podman would drop.
            keeps_groups = self.engine == "podman" and self.hardware.vendor != "cpu"
            return ["--user=0:0", *(["--group-add=keep-groups"] if keeps_groups else [])]
        return [f"--user={os.getuid()}:{os.getgid()}", *(f"--group-add={group}" for group in os.getgroups())]

    def command(self, name: str, scratch: Path, read: Sequence[Path], written: Sequence[Path]) -> list[str]:
        vendor, accelerators = devices.vendor(self.hardware.vendor), []
        if vendor.name != "cpu":
            accelerators = vendor.container_arguments(self.hardware.device_ids, self.engine)
            accelerators += [] if self.rootless else ["--ulimit=memlock=-1"]
            accelerators += [f"--device={INFINIBAND}"] if INFINIBAND.exists() else []
        ours = [*mounts.code_paths(), self.host_environments]
        return [
            *(self.program, "run", "--rm", "--pull=never", f"--name={name}"),
            # The host's ports, its shared memory in place of 64 MB, and process ids that the supervisor knows.
            *("--network=host", "--ipc=host", "--pid=host", "--security-opt=label=disable"),
            *self._user_arguments(),
            *accelerators,
            *mounts.volume_arguments([*ours, *read], [self.home, scratch, *written]),
            *(f"--workdir={scratch}", f"--entrypoint={inside.PYTHON}", self.image),
            *(ENTRY, "_container", str(scratch)),
        ]

    @contextlib.contextmanager
    def _prepared(
        self, scratch: Path, read: Sequence[Path], written: Sequence[Path], more: dict[str, str], **job: Any
    ) -> Iterator[list[str]]:
        """Variables go in a file, since a command line is public and a proxy's address may hold a password."""
        with files.cache_entry(self.home, self.image):
            self.home.mkdir(exist_ok=True)
        passed = {**variables.forwarded(), "HOME": str(self.home), "USER": _user_name(), **more}
        files.write_json(scratch / inside.JOB_FILE, {"variables": passed, "supervisor": os.getpid(), **job})
        name = f"trainzoo-{secrets.token_hex(6)}"
        try:
            yield self.command(name, scratch, read, written)
        finally:
            _ask(self.program, "rm", "--force", *(["--time=0"] if self.engine == "podman" else []), name)

    def find_python(self, framework: str, vendor: str, purposes: Sequence[str]) -> inside.ImagePython:
        find = {"framework": framework, "vendor": vendor, "purposes": purposes}
        find.update({"host_folder": str(self.host_environments), "home": str(self.home)})
        for_pip = (WHEELHOUSE_VARIABLE, "PIP_FIND_LINKS", "PIP_CONFIG_FILE", "PIP_CERT")
        read = [Path(path) for name in for_pip if os.path.isabs(path := os.environ.get(name, ""))]
        with files.scratch_folder() as scratch:
            with self._prepared(scratch, read, [], {}, find=find) as argv:
                status = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode
            if status == NOT_FOUND:
                raise Refusal(f"The image {self.image} has no {inside.PYTHON}. It needs Python 3.8 or later.")
            if status:
                raise Refusal(f"Cannot run {framework} in the image {self.image}; the reason is above.")
            return inside.ImagePython(**files.read_json(scratch / inside.FOUND_FILE))

    @contextlib.contextmanager
    def running(
        self, commands: Sequence[Command], found: inside.ImagePython, plan: Plan, scratch: Path
    ) -> Iterator[Command]:
        """One command that runs all of these side by side. The container is gone afterwards."""
        read, written = mounts.data_paths(plan), [Path(plan.job), Path(plan.log_folder)]
        if packages := found.variables.get("PYTHONPATH"):  # of one of the host's environments
            files.hold(Path(packages).parents[2])
        inner = [asdict(command) for command in commands]
        more = found.variables
        if plan.network.ported:
            from trainzoo.frameworks import ports

            read, more = [*read, ports.folder()], {**more, ports.HOST_S_PORTS: str(ports.folder())}
        with self._prepared(scratch, read, written, more, commands=inner) as argv:
            yield Command(argv)


def _with_image(program: str, image: str, hardware: Hardware) -> Container | str:
    """The container, or why this engine cannot give it."""
    engine = "podman" if "podman" in _ask(program, "--version").stdout.lower() else "docker"
    found = _ask(program, "image", "inspect", "--format={{.Id}}", image)
    if found.returncode:
        reason = last_line(found)
        if any(sign in reason.lower() for sign in ("no such image", "not known", "no such object")):
            return f"{program} has no image {image}: pull, load or build it first."
        return f"{program} cannot look for the image {image}: {reason}."
    if engine == "podman":
        rootless = os.geteuid() != 0
    else:
        rootless = "rootless" in _ask(program, "info", "--format={{.SecurityOptions}}").stdout
    return Container(program, engine, image, hardware, found.stdout.strip().rpartition(":")[2][:12], rootless)


def find_container(image: str, hardware: Hardware, dry: bool) -> Container:
    """With the first engine that has the image. A dry run asks none."""
    if image.startswith("-") or len(image.split()) != 1:
        raise Refusal(f"--docker takes the name of an image, not {image!r}.")
    wanted = [os.environ[ENGINE_VARIABLE]] if os.environ.get(ENGINE_VARIABLE) else list(ENGINES)
    programs = [program for program in wanted if shutil.which(program)]
    if dry:
        program = (programs or wanted)[0]
        engine = "podman" if "podman" in os.path.basename(program) else "docker"
        return Container(program, engine, image, hardware, rootless=engine == "podman" and os.geteuid() != 0)
    if not programs:
        raise Refusal(
            f"A container needs {' or '.join(wanted)}, which is not on PATH. Install it, or run without --docker."
        )
    reasons = []
    for program in programs:
        if isinstance(found := _with_image(program, image, hardware), Container):
            return found
        reasons.append(found)
    raise Refusal("\n".join(reasons))
