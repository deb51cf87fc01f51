"""The keys of a benchmark YAML section."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase

# Keys that are one setting under several names. Of a LIMITS setting's keys, the smallest value counts.
SETTINGS = {
    "data_path": ("data_url",),
    "epochs": ("epoches", "epochs", "max_epoches", "total_epoches", "num_epochs"),
    "max_steps": ("max_train_steps", "max_steps"),
    "total_steps": ("num_train_steps",),
    "eval_batch_size": ("eval_batch_size",),
    "lr": ("lr", "learning_rate"),
    "warmup_epochs": ("warm_up_epochs",),
    "warmup_steps": ("num_warmup_steps",),
    "opt": ("optimizer_type",),
    "loss_scale": ("loss_scale",),
    "seed": ("seed",),
    "eval_every": ("epochs_between_evals",),
    "save_every": ("save_checkpoints_steps",),
}
LIMITS = ("epochs", "max_steps")
# Atlas's words for our values.
SPELLINGS: dict[str, dict[str, str | None]] = {
    "opt": {"momentum": "sgd"},
    "loss_scale": {"dynamic": None, "0": None, "-1": None},
    "save_every": {"0": None},
}

BATCH = ("batch_size", "train_batch_size")
ACCUMULATION = "num_accumulation_steps"
MODE = ("mode", "runmode")
DO_TRAIN, DO_EVAL = "do_train", "do_eval"
SCALE_MODES = ("single", "multi")  # yolov3's values for `mode`
CHECKPOINT = ("ckpt_path", "checkpoint_path")
PRETRAINED = "pre_trained"
FOLDERS = ("log_dir", "model_dir")
HOSTS, IMAGE = "mpirun_ip", "docker_image"

# In each of these, the first key that is set counts.
PRINT_FREQUENCY = ("display_every", "iterations_per_loop")
ONE_DEVICE = ("device_single", "device")
DEVICE_LISTS = ("device_group", "device_group_multi", "device_group_mutli")
EVAL_DEVICE = "eval_device_id"
DEVICE_GROUPS = {cards: f"device_group_{cards}p" for cards in (1, 2, 4, 8)}

# Settings that some tasks have keys for. The first key that is set counts.
_OF_BERT = {
    "data_path": ("input_files_dir",),
    "val_path": ("eval_files_dir",),
    "max_length": ("max_seq_length",),
}
BERT_TASKS = ("masked_language_model", "text_classification", "question_answering")
OF_TASKS: dict[str, Mapping[str, tuple[str, ...]]] = {
    **dict.fromkeys((*BERT_TASKS, "language_model"), _OF_BERT),
    "detection": {
        "data_path": ("training_file_pattern",),
        "val_path": ("validation_file_pattern", "val_json_file"),
        "weights": ("resnet_checkpoint",),
    },
}
BERT_CONFIG, BERT_PREDICTIONS = "bert_config_file", "max_predictions_per_seq"
SCALE = "<scale>"  # where a section keeps a `mode` that is one of SCALE_MODES

FOR_DETECTION = "for detection"
# Known keys that change nothing, unless they are for the model's task, by the reason that the user is given.
INERT = {
    "for another runtime": (
        *("profiling_*", "fp_point", "bp_point", "aicpu_*", "npu_bert_*", "*_memory_max_size"),
        *("log_name", "log_name_*", "manual_fp16", "use_fp16_cls", "distributed"),
    ),
    "for BERT": (*(key for names in _OF_BERT.values() for key in names), BERT_CONFIG, BERT_PREDICTIONS),
    FOR_DETECTION: tuple(key for names in OF_TASKS["detection"].values() for key in names),
    "every epoch is saved": ("save_checkpoint_epochs", "save_epoch"),
}

ACTIVE = (
    *(key for names in SETTINGS.values() for key in names),
    *(*BATCH, ACCUMULATION, *MODE, DO_TRAIN, DO_EVAL, *CHECKPOINT, PRETRAINED, *FOLDERS, HOSTS, IMAGE),
    *(*PRINT_FREQUENCY, *ONE_DEVICE, *DEVICE_LISTS, EVAL_DEVICE, *DEVICE_GROUPS.values()),
)
KNOWN = (*ACTIVE, *(key for names in INERT.values() for key in names if "*" not in key))

FEW_CARDS, MANY_CARDS = "_1p", "_8p"
MOST_FEW_CARDS = 4


def split_suffix(key: str) -> tuple[str, str]:
    if key not in ACTIVE and key.endswith((FEW_CARDS, MANY_CARDS)):
        return key[: -len(FEW_CARDS)], key[-len(FEW_CARDS) :]
    return key, ""


def suffix_for(cards: int) -> str:
    return FEW_CARDS if cards <= MOST_FEW_CARDS else MANY_CARDS


def is_for(task: str, key: str) -> bool:
    if task in BERT_TASKS and key in (BERT_CONFIG, BERT_PREDICTIONS):
        return True
    return any(key in names for names in OF_TASKS.get(task, {}).values())


def why_inert(key: str) -> str | None:
    return next((why for why, names in INERT.items() if any(fnmatchcase(key, name) for name in names)), None)
