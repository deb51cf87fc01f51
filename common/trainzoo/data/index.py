"""A dataset's saved index: a folder of arrays and one JSON file, named by its content and never changed."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo import files
from trainzoo.data.annotations import BoxSplit, MaskSplit, Objects
from trainzoo.data.dataset import Dataset
from trainzoo.data.language.splits import Marks, TextSplit, TokenStore, WindowSplit
from trainzoo.data.stores import BlobStore, FileStore, PixelStore, RangeStore, StoredSplit, TFRecordStore
from trainzoo.errors import Refusal

FORMAT = 2  # an index is a cache: raise this when a reader is corrected, and it is built again
_DESCRIPTION = "dataset.json"
_STORES = (BlobStore, FileStore, PixelStore, RangeStore, TFRecordStore, TokenStore)
_SPLITS = (StoredSplit, BoxSplit, MaskSplit, TextSplit, WindowSplit)
_PARTS = {part.__name__: part for part in (Dataset, Objects, Marks, *_STORES, *_SPLITS)}


def save(dataset: Dataset, folder: Path) -> Path:
    """Write the index below `folder`, whose lock the caller holds, unless it is there already."""
    arrays: list[np.ndarray] = []
    description = _flatten(dataset, arrays)
    digest = hashlib.sha256(json.dumps(description).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    index = folder / digest.hexdigest()[:16]
    if is_whole(index):
        return index
    partial = folder / files.PARTIAL_SUFFIX
    for leftover in (partial, index):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        partial.mkdir()
        for number, array in enumerate(arrays):
            np.save(partial / f"{number}.npy", array)
            files.sync(partial / f"{number}.npy")
        files.write_json(partial / _DESCRIPTION, description)
        partial.rename(index)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return index


def load(index: Path) -> Dataset:
    try:
        dataset = _rebuild(files.read_json(index / _DESCRIPTION), index)
    except (OSError, ValueError, EOFError, KeyError, TypeError) as error:
        raise Refusal(
            f"The dataset index {index} is missing or damaged ({error}). Run the command again to rebuild it."
        ) from None
    dataset.index = str(index)
    return dataset


def is_whole(index: Path) -> bool:
    try:
        load(index)
    except Refusal:
        return False
    return True


def _flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        # A held-out part shares its store with the training part.
        number = next((number for number, known in enumerate(arrays) if known is value), len(arrays))
        if number == len(arrays):
            arrays.append(value)
        return {"array": number}
    if dataclasses.is_dataclass(value):
        fields = {name: _flatten(field, arrays) for name, field in vars(value).items()}
        return {"part": type(value).__name__, "fields": fields}
    return value


def _rebuild(value: Any, index: Path) -> Any:
    if not isinstance(value, dict):
        return value
    if "array" in value:
        # A plain view, because indexing np.memmap itself is several times slower.
        return np.asarray(np.load(index / f"{value['array']}.npy", mmap_mode="r"))
    return _PARTS[value["part"]](**{name: _rebuild(field, index) for name, field in value["fields"].items()})
