"""Using a trained job: opening it, `chat` and `export`."""

from __future__ import annotations

import os
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from trainzoo import catalog, files
from trainzoo.card import ModelCard
from trainzoo.checkpoints import encoders
from trainzoo.checkpoints import format as checkpoints
from trainzoo.checkpoints.sources import find_base
from trainzoo.devices.cpu import HUGE_PAGES
from trainzoo.devices.selection import Hardware, select_hardware
from trainzoo.errors import Refusal
from trainzoo.launch import interpreters
from trainzoo.launch.calls import call
from trainzoo.launch.environments import add_library
from trainzoo.launch.ports import port_on_first_use
from trainzoo.launch.resolving import network_of
from trainzoo.launch.stored_jobs import stored_settings
from trainzoo.settings import FRAMEWORKS, Settings
from trainzoo.tasks.base import Setup
from trainzoo.workflows.transformers_export import export_transformers

INFERENCE = "trainzoo.workflows.inference"
ONNX, TRANSFORMERS, PEFT, GGUF = "onnx", "transformers", "peft", "gguf"
TARGETS = (*FRAMEWORKS, ONNX, TRANSFORMERS, PEFT, GGUF)
GGUF_LIBRARY = "gguf>=0.16"


@dataclass(frozen=True)
class Trained:
    checkpoint: Path
    folder: Path  # the job's, or the one that holds a checkpoint named alone
    info: checkpoints.CheckpointInfo
    card: ModelCard
    settings: Settings

    def loading(self, framework: str, tokenizer: str | None = None) -> tuple[dict[str, Any], list[str]]:
        """The arguments with which inference.py loads it, and what that needs besides the framework."""
        self.card.require_framework(framework)
        encoders.require_framework(self.settings.options, framework)
        from_library = self.settings.from_library and framework == self.settings.framework
        network = network_of(self.card, framework, self.settings.architecture, from_library)[1]
        port_on_first_use(network, replace(self.settings, framework=framework))
        job = {
            "checkpoint": str(self.checkpoint),
            "base": find_base(self.checkpoint),
            "settings": {**asdict(self.settings), "framework": framework},
            "classes": self.info.classes,
            "network": asdict(network),
            "tokenizer": tokenizer,
        }
        return {"job": job}, network.purposes


def open_trained(job: str) -> Trained:
    """A checkpoint, or a job folder's best."""
    path = Path(job).absolute()
    checkpoint = checkpoints.find_checkpoint(path, checkpoints.BEST) if path.is_dir() else path
    if checkpoint is None or not checkpoint.exists():
        raise Refusal(f"{path} is not a job folder with a checkpoint, nor a checkpoint.")
    info = checkpoints.read_info(checkpoint)
    card = catalog.find_card(info.model)
    settings = stored_settings(card.task_spec, info.settings)
    info = replace(info, settings=asdict(settings))
    return Trained(checkpoint, path if path.is_dir() else path.parent, info, card, settings)


def one_device(device: str | None) -> Hardware:
    return select_hardware(device, 1, None, interpreters.named_or_active().installed)


def chat(trained: Trained, options: dict[str, Any], framework: str | None, device: str | None) -> None:
    if not trained.card.task_spec.find("chat", "chat", required=False):
        raise Refusal(f"{trained.card.name} is no chat model. Use `trainzoo predict`.")
    hardware, framework = one_device(device), framework or trained.settings.framework
    arguments, purposes = trained.loading(framework)
    if hardware.vendor == "cpu":
        # A token takes thousands of small blocks, so glibc keeps its caches of those.
        tunables = {"GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", HUGE_PAGES)}
        hardware = replace(hardware, environment={**hardware.environment, **tunables})
    # A descriptor of its own, since what the framework prints goes to a log.
    with open(os.dup(sys.stdout.fileno()), "wb") as output:
        arguments.update(vendor=hardware.vendor, output=output.fileno(), options=options)
        call(framework, f"{INFERENCE}:chat", arguments, hardware, purposes, [output.fileno()])


def _export_network(trained: Trained, target: str, folder: Path) -> str | None:
    framework = "pytorch" if target == ONNX else target
    arguments, purposes = trained.loading(framework)
    task, module = trained.card.task_spec, arguments["job"]["network"]["module"]
    tokenizer = checkpoints.read_tokenizer(trained.checkpoint)
    setup = Setup(trained.settings, module, trained.info.classes, tokenizer=tokenizer)
    task.for_inputs("write_script")(task, setup, folder)
    arguments.update(target=target, folder=str(folder))
    purposes += [ONNX] if target == ONNX else []
    return call(framework, f"{INFERENCE}:export", arguments, None, purposes)


def export(trained: Trained, target: str, folder: Path) -> str | None:
    """Returns how it was checked, if it was."""
    own_export = trained.card.task_spec.find("export", "export", required=False)
    if not own_export:
        if target in (PEFT, GGUF):
            raise Refusal(f"--to {target} is for a chat model, such as llama or qwen.")
        target = trained.card.task_spec.modality.export_target(target)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder. Remove it, or choose another --output-dir.")
    if target == GGUF and interpreters.probe(sys.executable).missing([GGUF_LIBRARY]):
        add_library(GGUF_LIBRARY)
    with files.writing_to(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with files.writing_to(folder.parent), files.scratch_folder(folder.parent, files.OTHER_OUTPUT) as scratch:
        partial = scratch / folder.name
        partial.mkdir()
        checked = None
        if own_export:
            checked = own_export(trained.checkpoint, trained.info, target, partial)
        elif target == TRANSFORMERS:
            export_transformers(trained.card, trained.checkpoint, trained.info, partial)
        else:
            checked = _export_network(trained, target, partial)
        partial.replace(folder)
    return checked
