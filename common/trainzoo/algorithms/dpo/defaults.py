import functools

from trainzoo.data.dataset import Dataset
from trainzoo.networks.lora import LoraSettings
from trainzoo.settings import Settings
from trainzoo.tasks.data_defaults import Default, Defaults

LR, LORA_LR = 1e-6, 1e-5  # TRL's default; adapters take about ten times as much


def lower_lr(
    dataset: Dataset, settings: Settings, reason: str, whole: float = LR, lora: float = LORA_LR
) -> Defaults:
    lr = lora if settings.of(LoraSettings).lora_rank else whole
    reason += " takes a lower learning rate than supervised tuning"
    return {"lr": Default(lr, reason)} if settings.weights and settings.trains else {}


defaults_from_data = functools.partial(lower_lr, reason="the data is pairs, and DPO")
