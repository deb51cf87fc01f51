"""What depends on the kind of a task's input. Standard library only, as the tasks' `__init__.py` files are.

A task names one of these, or its own subclass. What needs more than the standard library is in the module that
`parts` names, and a task's own `inputs.py` may replace any of that:

- `InputFinder`, which turns the user's words and Python values into inputs for `predict`;
- `Inspector`, for `data check` and a run's first lines;
- `write_script(task, setup, folder)`, for what goes with an exported network.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from trainzoo.errors import Refusal
from trainzoo.settings import Settings

if TYPE_CHECKING:
    from trainzoo.data.dataset import Dataset

CACHED_PIXELS = 4 * 224 * 224  # for each thread


class Modality:
    """Arrays of a fixed shape, one input a file."""

    parts = "trainzoo.tasks.inputs.plain"
    required_options: tuple[str, ...] = ()  # in a card
    predict_libraries: tuple[str, ...] = ()
    variable_length = False  # a batch is padded to its longest sample
    free_axes: Mapping[int, str] = {}  # of an export's input, besides the batch
    throughput = "samples_per_second"  # the result's field for what `count` counts
    certain_share = 0.5  # of the estimated activations, which a run takes whatever its data
    smallest_micro_batch = 2  # on an accelerator; BatchNorm needs two
    cores_per_cpu_worker = 8.0  # for the loader, where the CPU trains too

    def input_shape(self, settings: Any) -> list[int] | None:
        """For the result."""
        return None

    def relative_size(self, settings: Any, recipe: Mapping[str, Any]) -> float:
        """A sample's activations, as a multiple of those under the card's recipe."""
        return 1.0

    def cached_rows(self, settings: Settings, threads: int) -> int:
        """The most that a CPU should infer at a time. More would take memory, and push activations out of its cache."""
        return sys.maxsize

    def memory_savings(self, settings: Settings) -> dict[str, dict[str, Any]]:
        """Flags that make a sample smaller, and what each sets."""
        return {}

    def count(self, batch: Mapping[str, Any]) -> int:
        """What throughput counts in a batch, beside its samples."""
        return 0

    def padded_count(self, batch: Mapping[str, Any]) -> int:
        return 0

    def speed(self, count: int, seconds: float) -> dict[str, float]:
        return {self.throughput: count / seconds} if count else {}

    def find_tokenizer(self, source: str, required: bool = True) -> str | None:
        """As JSON, from a file, a folder or hf:REPO."""
        return None

    def token_limits(self, settings: Settings) -> tuple[int, int]:
        """For the readers: the most tokens in a sample, and those that two windows share."""
        return 0, 0

    def check_data(self, dataset: Dataset, settings: Settings) -> None:
        """Refuses data that the network cannot take."""

    def cached_side(self, settings: Settings) -> int | None:
        """The shorter side to which --cache-dataset scales images. None keeps them whole."""
        return None

    def decoding_obstacle(self, settings: Settings) -> str | None:
        """Why the fast path gpu_decode cannot run."""
        return "it cuts the crops of image classification with --augment crop_flip"

    def export_target(self, target: str) -> str:
        """The format that is written when this one is asked for."""
        return target

    def export_usage(self, inputs: str, outputs: str) -> str:
        return f"`run({inputs})` gives {outputs}."


class Images(Modality):
    parts = "trainzoo.tasks.inputs.image"

    def __init__(self, resizing: str = "scale both sides to image_size, antialiased") -> None:
        self.resizing = resizing  # in words, for an export

    def input_shape(self, settings: Any) -> list[int]:
        width = getattr(settings, "image_width", None) or settings.image_size
        return [settings.channels, settings.image_size, width]

    def relative_size(self, settings: Any, recipe: Mapping[str, Any]) -> float:
        height = recipe.get("image_size", Settings.image_size)
        if width := recipe.get("image_width"):
            return settings.image_size / height * settings.image_width / width
        return (settings.image_size / height) ** 2

    def cached_rows(self, settings: Settings, threads: int) -> int:
        _, height, width = self.input_shape(settings)
        return max(threads * CACHED_PIXELS // (height * width), 1)

    def cached_side(self, settings: Settings) -> int | None:
        from trainzoo.data.transforms import short_side

        return short_side(settings)

    def export_usage(self, inputs: str, outputs: str) -> str:
        return (
            f"`run(images)` takes float32 (rows, channels, height, width) and gives {outputs}.\n"
            f"To make the images, with the values in preprocessing.json:\n{self.resizing};\n"
            "divide by 255; subtract mean; divide by std."
        )


class Tokenized(Modality):
    """Any input whose samples or targets hold tokens. `counted` is the array that is not zero for each real token."""

    required_options = ("vocab_size",)
    throughput = "tokens_per_second"

    def __init__(self, counted: str = "attention") -> None:
        self.counted = counted

    def count(self, batch: Mapping[str, Any]) -> int:
        return int((batch[self.counted] != 0).sum())

    def padded_count(self, batch: Mapping[str, Any]) -> int:
        return batch[self.counted].size

    def find_tokenizer(self, source: str, required: bool = True) -> str | None:
        from trainzoo.checkpoints.tokenizers import find_tokenizer, require_tokenizer

        return require_tokenizer(source) if required else find_tokenizer(source)

    def token_limits(self, settings: Settings) -> tuple[int, int]:
        return settings.max_length, settings.options.get("overlap", 0)

    def check_data(self, dataset: Dataset, settings: Settings) -> None:
        split: Any = dataset.train or dataset.val
        if (needed := split.special_tokens.vocabulary) > (size := settings.options["vocab_size"]):
            raise Refusal(
                f"The tokenizer has {needed:,} tokens, and the network has room for {size:,}. "
                f"Name its own with --tokenizer, or train from scratch with --set vocab_size={needed}."
            )


class Text(Tokenized):
    parts = "trainzoo.tasks.inputs.text"
    predict_libraries = ("tokenizer",)
    variable_length = True
    free_axes: Mapping[int, str] = {1: "length"}
    certain_share = 0.0  # texts may be short
    smallest_micro_batch = 1
    cores_per_cpu_worker = math.inf  # there is nothing to decode

    def input_shape(self, settings: Any) -> list[int]:
        return [settings.max_length]

    def relative_size(self, settings: Any, recipe: Mapping[str, Any]) -> float:
        return settings.max_length / recipe.get("max_length", Settings.max_length)

    def memory_savings(self, settings: Settings) -> dict[str, dict[str, Any]]:
        return {f"--max-length {settings.max_length // 2}": {"max_length": settings.max_length // 2}}

    def export_target(self, target: str) -> str:
        return "transformers" if target == "pytorch" else target

    def export_usage(self, inputs: str, outputs: str) -> str:
        return f"`run({inputs})` takes int64 arrays of (rows, length) and gives {outputs}."


class Chats(Text):
    def find_tokenizer(self, source: str, required: bool = True) -> str | None:
        """With its chat template."""
        from trainzoo.checkpoints.chat import with_chat

        found = super().find_tokenizer(source, required)
        return found and with_chat(found, source)
