"""Every setting of a run, once: its type, default, valid values and flag."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from trainzoo import values as v
from trainzoo.errors import Refusal, suggest

FRAMEWORK_TITLES = {
    "pytorch": "PyTorch",
    "paddlepaddle": "PaddlePaddle",
    "tensorflow": "TensorFlow",
    "mindspore": "MindSpore",
}
FRAMEWORKS = tuple(FRAMEWORK_TITLES)
parse_framework = v.choice(*FRAMEWORKS, torch="pytorch", paddle="paddlepaddle", tf="tensorflow")

IMAGE_TASKS = ("classification", "attributes", "detection", "segmentation")
TEXT_TASKS = ("masked_language_model", "language_model", "text_classification", "question_answering")
TASKS = (*IMAGE_TASKS, *TEXT_TASKS)

MODES = ("train_and_evaluate", "train", "evaluate", "test_loading")
SYNTHETIC = "synthetic"
PREPROCESSING = ("image_size", "channels", "crop_fraction", "interpolation", "mean", "std")

COMPILE, CUDA_GRAPH, GPU_DECODE = FAST_PATHS = ("compile", "cuda_graph", "gpu_decode")
AUTO, OFF = "auto", "off"

# A setting's group is its heading in --help. A card's recipe may set those of the first three.
RECIPE, INPUT, AUGMENTATION = "recipe", "input", "augmentation"
RUN, ARITHMETIC, START, PROGRESS, WHERE = "run", "arithmetic", "start", "saving and stopping", "where"
CARD_GROUPS = (RECIPE, INPUT, AUGMENTATION)


def setting(default: Any, parse: v.Parse, group: str, about: str = "", *flags: str, bare: Any = None) -> Any:
    """With `about` it has a flag: its own name, or `flags`. `bare` is what the flag means with no value."""
    metadata = {"parse": parse, "group": group, "about": about, "flags": flags, "bare": bare}
    return field(default=default, metadata=metadata)


_POSITIVE = v.number(0, above=True)
_FRACTION = v.number(0, 1, below=True)
_OPTIMIZER = v.choice("sgd", "rmsprop", "adam", "adamw", fusedsgd="sgd", fusedadam="adam")
_SCHEDULER = v.choice("step", "cosine", "linear", "constant", steplr="step", cosineannealinglr="cosine")
_POLICY = v.choice("randaugment", "trivial", "none", ra="randaugment", ta_wide="trivial")
_PRECISION = v.choice("fp32", "tf32", "bf16", "fp16", "amp")


def _fast_paths(value: Any) -> str:
    words = [word.lower().replace("-", "_") for word in v.listed(str)(value)]
    if words in ([AUTO], [OFF]):
        return words[0]
    if not set(words) <= set(FAST_PATHS):
        raise ValueError(f"{AUTO}, {OFF}, or some of {','.join(FAST_PATHS)}")
    return ",".join(name for name in FAST_PATHS if name in words)


# fmt: off
@dataclass(frozen=True)
class Settings:
    model: str
    framework: str
    options: dict[str, Any] = field(default_factory=dict)

    mode: str = setting(MODES[0], v.choice(*MODES, eval="evaluate", train_and_eval=MODES[0]), RUN)
    data_path: str | None = setting(None, v.data_path, RUN, "a dataset, or `synthetic`; else the built-in sample")
    val_path: str | None = setting(None, v.path, RUN, "validation data that lies apart from the training data")
    output_dir: str | None = setting(None, v.path, RUN, "the job folder; else a new one under ./result")
    log_dir: str | None = setting(None, v.text, RUN)  # for the ranks' logs, inside the job folder
    model_dir: str | None = setting(None, v.text, RUN)  # for the checkpoints, likewise
    seed: int = setting(0, v.whole(0, 2**31 - 1), RUN, "fixes initial weights, order, augmentation and dropout")
    workers: int | None = setting(None, v.whole(0, 256), RUN, "loader processes a card", "-j", "--workers")
    print_freq: int = setting(10, v.whole(1), RUN, "steps between logged steps")
    cache_dataset: bool = setting(False, v.switch, RUN, "keep decoded, downscaled images on disk")
    shuffle_labels: bool = setting(False, v.switch, RUN, "a control: train each input on another sample's labels")
    dali: bool = setting(False, v.switch, RUN, "accepted; the built-in pipeline runs")

    epochs: int | None = setting(None, v.whole(1), RECIPE, "the schedule's length, in epochs")
    total_steps: int | None = setting(None, v.whole(1), RECIPE, "the schedule's length, in steps")
    batch_size: int = setting(32, v.whole(1), RECIPE, "samples a card and step", "-b", "--batch-size")
    eval_batch_size: int | None = setting(None, v.whole(1), RECIPE, "samples a card at a time in evaluation")
    opt: str = setting("sgd", _OPTIMIZER, RECIPE, "sgd, rmsprop, adam or adamw")
    lr: float = setting(0.01, v.number(), RECIPE, "the peak learning rate, used as given")
    # The global batch for which the recipe's rate holds; None leaves the rate alone.
    lr_batch: int | None = setting(None, v.whole(1), RECIPE)
    momentum: float = setting(0.9, _FRACTION, RECIPE, "for sgd and rmsprop")
    weight_decay: float = setting(0.0, v.number(), RECIPE, "weight decay", "--wd", "--weight-decay")
    decay_norm_and_bias: bool = setting(True, v.switch, RECIPE)
    lr_scheduler: str = setting("cosine", _SCHEDULER, RECIPE, "step, cosine, linear or constant")
    lr_step_size: int = setting(30, v.whole(1), RECIPE, "epochs between the step schedule's drops")
    lr_gamma: float = setting(0.1, _POSITIVE, RECIPE, "the factor of each drop")
    warmup_epochs: float | None = setting(None, v.number(), RECIPE, "linear warm-up, in epochs")
    warmup_steps: int | None = setting(None, v.whole(0), RECIPE, "linear warm-up, in steps")
    label_smoothing: float = setting(0.0, _FRACTION, RECIPE, "label smoothing, in training")
    ema: float = setting(0.0, _FRACTION, RECIPE, "evaluate a moving average with this decay", bare=0.9998)
    clip_grad: float = setting(0.0, v.number(), RECIPE, "the largest global gradient norm; 0 is no limit")

    image_size: int = setting(224, v.whole(1, 8192), INPUT, "the side of the network's input, in pixels")
    channels: int = setting(3, lambda value: int(v.choice("1", "3")(value)), INPUT)
    crop_fraction: float = setting(0.875, v.number(0, 1, above=True), INPUT)
    interpolation: str = setting("bilinear", v.choice("bilinear", "bicubic", "lanczos", "nearest"), INPUT)
    mean: tuple[float, ...] = setting((0.485, 0.456, 0.406), v.listed(v.number(0, 1)), INPUT)
    std: tuple[float, ...] = setting((0.229, 0.224, 0.225), v.listed(_POSITIVE), INPUT)
    max_length: int = setting(128, v.whole(8, 65536), INPUT, "the most tokens in a sample")
    tokenizer: str | None = setting(None, v.weights_source, INPUT, "FILE, DIR or hf:REPO; else that of the weights")

    augment: str = setting("crop_flip", v.choice("crop_flip", "flip", "none"), AUGMENTATION, "crop_flip, flip or none")
    auto_augment: str = setting("none", _POLICY, AUGMENTATION, "randaugment, trivial or none", bare="randaugment")
    random_erase: float = setting(0.0, v.number(0, 1), AUGMENTATION, "the chance of erasing a patch", bare=0.25)
    mixup: float = setting(0.0, v.number(), AUGMENTATION, "mixup's alpha", bare=0.2)
    cutmix: float = setting(0.0, v.number(), AUGMENTATION, "cutmix's alpha", bare=1.0)

    precision: str = setting("fp32", _PRECISION, ARITHMETIC, "fp32, tf32, bf16 or fp16")
    loss_scale: float | None = setting(None, _POSITIVE, ARITHMETIC, "a fixed loss scale for fp16; else dynamic")
    accumulate: int | None = setting(None, v.whole(1), ARITHMETIC, "split each card's batch into this many passes")
    channels_last: bool = setting(True, v.switch, ARITHMETIC, "the NHWC memory layout")
    fast_paths: str = setting(AUTO, _fast_paths, ARITHMETIC, f"auto, off, or some of {','.join(FAST_PATHS)}")
    compile: bool = setting(False, v.switch, ARITHMETIC, "name the fast path compile, beside the others")
    auto_compile: bool = setting(True, v.switch, ARITHMETIC)  # off after --no-compile
    sync_bn: bool = setting(False, v.switch, ARITHMETIC, "BatchNorm statistics over all cards")
    use_zero: bool = setting(False, v.switch, ARITHMETIC, "shard the optimizer's state over the cards")

    architecture: str | None = setting(None, v.text, START, "another zoo model's network, or timm's", "--model")
    pretrained: bool = setting(False, v.switch, START, "start from the card's pretrained weights")
    weights: str | None = setting(None, v.weights_source, START, "start from FILE, DIR or hf:REPO")
    finetune: bool = setting(False, v.switch, START, "pretrained weights and a short recipe")
    resume: str | None = setting(None, v.path, START, "go on from a checkpoint or a job folder")
    start_epoch: int | None = setting(None, v.whole(0), START, "begin at this epoch of the schedule, from 0")

    save_every: int | None = setting(None, v.whole(1), PROGRESS, "steps between checkpoints, besides each epoch")
    eval_every: int = setting(1, v.whole(1), PROGRESS, "epochs between evaluations")
    max_steps: int | None = setting(None, v.whole(1), PROGRESS, "stop at this step of the unchanged schedule")
    acc_thresh: float | None = setting(None, v.number(0, 100), PROGRESS, "stop at this accuracy, in percent")
    stall_timeout: float = setting(1800.0, _POSITIVE, PROGRESS, "seconds without progress that count as a hang")

    device: str | None = setting(None, v.text, WHERE, "cpu, cuda, npu or gcu; else what the machine has")
    cards: int = setting(1, v.whole(1, 65536), WHERE, "how many cards, or CPU ranks")
    device_ids: tuple[int, ...] | None = setting(None, v.device_ids, WHERE, "which cards, such as 2,3")
    hosts: str | None = setting(None, v.text, WHERE, "hosts and their cards, such as h1:8,h2:8")
    docker: str | None = setting(None, v.text, WHERE, "run in a container of this image")
    # fmt: on

    @property
    def global_batch(self) -> int:
        return self.batch_size * self.cards

    @property
    def micro_batch(self) -> int:
        return -(-self.batch_size // (self.accumulate or 1))

    @property
    def named_fast_paths(self) -> list[str]:
        """Those that must run."""
        named = {*self.fast_paths.split(","), *([COMPILE] if self.compile else [])}
        return [name for name in FAST_PATHS if name in named and (name != COMPILE or self.auto_compile)]

    @property
    def trains(self) -> bool:
        return self.mode in ("train", "train_and_evaluate")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Settings:
        known = {item.name for item in fields(cls)}
        plain: dict[str, Any] = {k: tuple(x) if isinstance(x, list) else x for k, x in stored.items()}
        return cls(**{key: value for key, value in plain.items() if key in known})


SPECS = {item.name: item for item in fields(Settings) if item.metadata}
CARD_SETTINGS = tuple(name for name, item in SPECS.items() if item.metadata["group"] in CARD_GROUPS)
# Two ways to say one thing: a layer that gives one of a pair unsets the other in the layers below.
ALTERNATIVES = (("epochs", "total_steps"), ("warmup_epochs", "warmup_steps"))


def flags_of(name: str) -> tuple[str, ...]:
    return SPECS[name].metadata["flags"] or ("--" + name.replace("_", "-"),)


def checked(parse: v.Parse, value: Any, label: str) -> Any:
    """A parsed value, or a Refusal that starts with `label`: a flag, or a file, line and key."""
    try:
        return parse(value)
    except ValueError as error:
        raise Refusal(f"{label} must be {error}, not {value!r}.") from None


def parse_setting(name: str, value: Any, label: str) -> Any:
    return checked(SPECS[name].metadata["parse"], value, label)


def parse_options(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    for key in given:
        if key not in defaults:
            known = f"It has: {', '.join(defaults)}." if defaults else "It has none."
            raise Refusal(f"--set {key}: the model has no such option.{suggest(key, defaults)} {known}")
    return {key: checked(v.like(defaults[key]), value, f"--set {key}") for key, value in given.items()}


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge layers of settings, the later winning."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for pair in ALTERNATIVES:
            if any(layer.get(name) is not None for name in pair):
                merged.update(dict.fromkeys(pair))
        merged.update({**layer, "options": {**merged.get("options", {}), **layer.get("options", {})}})
    return merged
