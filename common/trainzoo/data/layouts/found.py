"""What a layout's reader hands back, and the rules that all readers share."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from trainzoo.data import limits
from trainzoo.data.layouts.tree import TRAIN_NAMES, VAL_NAMES, Tree, split_of
from trainzoo.data.stores import PixelStore, Store
from trainzoo.errors import Refusal

T = TypeVar("T")


@dataclass
class Samples:
    store: Store
    labels: np.ndarray
    # Of the samples' names and sizes, or of their pixels; the same in a copy elsewhere.
    digest: str


@dataclass
class Contents:
    layout: str
    train: Samples | None
    val: Samples | None
    # None where the data has only label numbers.
    classes: list[str] | None = None
    # Whether `val`, when it is all there is, may be divided to train on.
    val_may_train: bool = False
    # What the files call the label 0.
    first_label: int = 0


@dataclass
class Search:
    """One look for a dataset at or below `top`."""

    top: Path
    need_train: bool
    tree: Tree
    # The validation split that the data path named, if it named one.
    named_val: str | None = None
    notices: list[str] = field(default_factory=list)

    def choose(self, by_split: dict[str, T]) -> tuple[T | None, T | None]:
        """The training and the validation entry."""
        train = next((by_split[name] for name in TRAIN_NAMES if name in by_split), None)
        val = next((by_split[name] for name in (self.named_val, *VAL_NAMES) if name in by_split), None)
        return train, val

    def watch(self, paths: Iterable[Path | str]) -> None:
        self.tree.watched.update(map(str, paths))

    def tolerate(self, damaged: int, total: int, first: str, remedy: str) -> None:
        """Note a few missing or damaged samples, and refuse many."""
        if damaged > total * limits.DAMAGED_FRACTION:
            raise Refusal(
                f"{first}. {damaged:,} of {total:,} samples are missing or damaged, "
                f"which is more than {limits.DAMAGED_FRACTION:.0%}. {remedy}"
            )
        if damaged:
            self.notices.append(f"{first}. {damaged:,} of {total:,} samples will be skipped.")


@dataclass
class Candidate:
    """A dataset that has been recognised but not yet read."""

    root: Path
    read: Callable[[], Contents]


def split_folder(path: Path, top: Path) -> Path | None:
    return next((above for above in path.parents if top in above.parents and split_of(above)), None)


def pixel_samples(parts: list[tuple[Path | str, np.ndarray, np.ndarray]]) -> Samples:
    """Join (source, pixels, labels) parts into one split."""
    sources, pixel_parts, label_parts = zip(*parts)
    pixels = np.ascontiguousarray(pixel_parts[0] if len(parts) == 1 else np.concatenate(pixel_parts))
    first_rows = np.cumsum([0, *map(len, label_parts[:-1])]).tolist()
    store = PixelStore(list(map(os.fspath, sources)), first_rows, pixels)
    labels = np.concatenate(label_parts).astype(np.int64)
    return Samples(store, labels, hashlib.sha256(pixels.data).hexdigest())
