"""Everything that was decided before the ranks start. Each rank reads it from a file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from trainzoo import files, frameworks, tasks
from trainzoo.algorithms import SUPERVISED
from trainzoo.settings import COMPILE, CUDA_GRAPH, Settings
from trainzoo.zoo import PORTED

PLAN_FILE = "plan.json"


def head_layers(head: str | None) -> list[str]:
    """A card's `head` may name several."""
    return (head or "").replace(",", " ").split()


@dataclass(frozen=True)
class Network:
    """Which network, and how its weights are first drawn."""

    module: str
    task: str  # as `tasks.task` takes it
    library_name: str | None = None
    init: dict[str, str] = field(default_factory=dict)
    head: str | None = None
    backbone: str | None = None
    renames: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    optional_weights: list[str] = field(default_factory=list)
    frozen: dict[str, Any] = field(default_factory=dict)  # the algorithm's FrozenJobs, as JSON

    @property
    def frozen_jobs(self) -> dict[str, FrozenJob]:
        return {
            name: FrozenJob(**{**job, "network": Network(**job["network"])})
            for name, job in self.frozen.items()
        }

    @property
    def ported(self) -> list[str]:
        """The library's networks, its own and the frozen ones, that must be ported before it can be built."""
        names = [self.library_name, *(job.network.library_name for job in self.frozen_jobs.values())]
        return [name for name in names if name and name.startswith(PORTED)]

    @property
    def purposes(self) -> list[str]:
        """What its environment needs besides the framework."""
        own = ["architecture"] if self.library_name else self.libraries
        of_frozen = [purpose for job in self.frozen_jobs.values() for purpose in job.network.purposes]
        return list(dict.fromkeys([*own, *tasks.task(self.task).libraries, *of_frozen]))


@dataclass(frozen=True)
class FrozenJob:
    """Another job's network, which the algorithm runs and does not train."""

    network: Network
    settings: dict[str, Any]
    classes: list[str]
    file: str | None = None  # None once the run's own checkpoint holds its weights
    base: str | None = None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    network: Network
    classes: list[str]
    vendor: str
    device_ids: list[int]  # of this host's ranks
    threads: int
    job: str
    log_folder: str
    dataset_index: str | None  # None for synthetic data
    pixel_caches: dict[str, str] = field(default_factory=dict)
    relabel: list[int] | None = None  # from the dataset's labels to the weights' own
    weights_file: str | None = None
    checkpoint: str | None = None
    base_file: str | None = None  # the checked base of whichever of those two is used
    notices: list[str] = field(default_factory=list)
    algorithm: str = SUPERVISED  # as `algorithms.algorithm` takes it
    fast_paths: list[str] = field(default_factory=list)  # to be tried
    hardware_tests: dict[str, Any] | None = None  # their options, if they run in place of the network
    main_metric: str = ""  # that picks the checkpoint, where the data makes it another than the task's first

    @property
    def few_shapes(self) -> bool:
        """Whether each new shape of a batch is compiled or captured anew."""
        varies = tasks.task(self.network.task).modality.variable_length
        any_shape = varies and frameworks.profile(self.settings.framework).compiles_any_length
        return CUDA_GRAPH in self.fast_paths or (COMPILE in self.fast_paths and not any_shape)

    def write(self, path: Path) -> None:
        files.write_json(path, asdict(self))

    @classmethod
    def read(cls, path: Path) -> Plan:
        stored: dict[str, Any] = files.read_json(path)
        settings, network = Settings.from_json(stored["settings"]), Network(**stored["network"])
        return cls(**{**stored, "settings": settings, "network": network})
