from __future__ import annotations

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.language.targets import Seq2SeqSplit
from trainzoo.data.loader import Fields, SkippedSample
from trainzoo.data.order import Request
from trainzoo.engine import Arrays, EngineSpec
from trainzoo.settings import Settings
from trainzoo.tasks.base import Setup
from trainzoo.tasks.teacher_forcing import Seq2SeqBatches, noise_split, random_targets
from trainzoo.tasks.texts import batch_length, noise_text, random_text
from trainzoo.tasks.translation import TranslationSettings


def source_arrays(tokens: object) -> Arrays:
    ids = np.asarray(tokens, np.int64)
    return {"tokens": ids, "attention": np.ones_like(ids)}


class Batches(Seq2SeqBatches):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.settings.of(TranslationSettings).max_target_length)
        self.all_lengths = {name: split.lengths() for name, split in self.pairs.items()}

    def input_fields(self, request: Request) -> Fields:
        lengths = self.all_lengths.get(request.split)
        length = batch_length(self.setup, request, lengths, self.settings.max_length)
        return dict.fromkeys(("tokens", "attention"), ((length,), np.int64))

    def inputs(self, split: Seq2SeqSplit, index: int) -> Arrays:
        return source_arrays(split.read(index))

    def fill(self, request: Request, batch: Arrays) -> list[SkippedSample]:
        damage = super().fill(request, batch)
        batch["attention"][:, 0] = 1  # a row of padding must attend to something
        return damage


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    sources = noise_text(np.zeros(count, np.uint8), settings, settings.max_length).store
    most = settings.of(TranslationSettings).max_target_length
    return noise_split(sources, count, most, settings.options["vocab_size"])


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    config = spec.config
    targets = random_targets(rows, config.settings["max_target_length"], config.options["vocab_size"], rng)
    return {**random_text(config, rows, rng, pairs=False), **targets}
