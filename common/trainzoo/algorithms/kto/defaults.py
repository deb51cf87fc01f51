from trainzoo.algorithms.dpo.defaults import lower_lr
from trainzoo.data.dataset import Dataset
from trainzoo.settings import Settings
from trainzoo.tasks.data_defaults import Default, Defaults

MOST_IMBALANCE = 4 / 3  # the paper has the good answers weigh between 1 and this many times the bad ones


def defaults_from_data(dataset: Dataset, settings: Settings) -> Defaults:
    found = lower_lr(dataset, settings, "the answers are rated, and KTO")
    bad = int(dataset.train.labels.sum()) if dataset.train else 0
    good = len(dataset.train or ()) - bad
    if good and bad and not 1 <= good / bad <= MOST_IMBALANCE:
        name = "kto_desirable_weight" if good < bad else "kto_undesirable_weight"
        weight = round(max(good, bad) / min(good, bad), 2)
        found[name] = Default(weight, f"{good:,} training answers are good and {bad:,} are bad")
    return found
