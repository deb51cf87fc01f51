"""Finds the one dataset at a path, reads it, and settles its classes and splits."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import numpy as np

from trainzoo.data import limits
from trainzoo.data.dataset import Dataset, OnlyValidation
from trainzoo.data.holdout import held_out_notice, hold_out
from trainzoo.data.layouts import (
    cifar,
    digits,
    idx,
    images,
    kaggle,
    lists,
    tfrecord,
    torchvision_mnist,
    unpack,
    webdataset,
)
from trainzoo.data.layouts.found import Candidate, Contents, Samples, Search
from trainzoo.data.layouts.tree import VAL_NAMES, Tree, split_of
from trainzoo.data.stores import StoredSplit
from trainzoo.errors import Refusal, suggest

# In one folder, an earlier layout is preferred to a later one.
_LAYOUTS = (images, tfrecord, webdataset, idx, cifar, torchvision_mnist)
_EXPECTED = (
    "Expected class folders of images (under train/ and val/, or alone), train_list.txt and val_list.txt, "
    "TFRecord or WebDataset shards, idx or CIFAR files, or a zip or tar of one of these."
)


def read_dataset(path: Path | None, need_train: bool) -> tuple[Dataset, set[str]]:
    """The dataset, and the files and folders whose change would change it."""
    if path is None:
        dataset = _assemble("digits", digits.read(), need_train=True)
        dataset.kind = "sample"
        dataset.notices = [
            "No --data-path was given, so this run uses the built-in sample: 1,797 handwritten digits "
            "of 8 x 8 pixels, a fifth of them held out for validation."
        ]
        return dataset, set()
    search = _start_search(path, need_train)
    name = dataset_name(search.top if path.is_dir() else path)
    candidate = _find(search)
    if candidate is None:
        hint = "" if path.is_dir() else " If this file is part of a dataset, name the dataset's folder."
        raise Refusal(f"The data path {path} holds no data that can be read.{hint} {_EXPECTED}")
    contents = candidate.read()
    if need_train and not contents.train and not contents.val_may_train:
        raise OnlyValidation(
            f"{path} has only validation data. Add --test-only to evaluate on it, or add training data."
        )
    dataset = _assemble(name, contents, need_train)
    dataset.notices[:0] = search.notices
    return dataset, search.tree.watched


def dataset_name(top: Path) -> str:
    return os.fsencode(unpack.stem(top)).decode("utf-8", "backslashreplace")


def _start_search(path: Path, need_train: bool) -> Search:
    search = Search(path, need_train, Tree())
    try:
        path.stat()
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            raise Refusal(f"Cannot read the data path {path}: {error.strerror}.") from None
        beside = search.tree.listing(path.parent)
        nearest = suggest(path.name, [*(folder.name for folder in beside.folders), *beside.other_files])
        raise Refusal(f"The data path {path} does not exist.{nearest}") from None
    search.watch([path])
    if not path.is_dir():
        search.top = path.parent
        split_lists = {source: split for split, source in lists.find_in(path.parent, search.tree).items()}
        if path in split_lists:
            search.named_val = split_lists[path] if split_lists[path] in VAL_NAMES else None
        else:
            search.tree.narrow_to_file(path)
    elif _is_one_split_of_its_parent(path, search.tree):
        search.top = path.parent
        search.tree.narrow_to_splits(path.parent)
        search.named_val = split_of(path) if split_of(path) in VAL_NAMES else None
    return search


def _is_one_split_of_its_parent(path: Path, tree: Tree) -> bool:
    if not split_of(path) or len(lists.find_in(path, tree)) > 1:
        return False
    inner_splits = [
        child for child in tree.listing(path).folders if split_of(child) and child.name != path.name
    ]
    if any(tree.listing(child).folders for child in inner_splits):
        return False
    has_sibling = any(split_of(other) and other != path for other in tree.listing(path.parent).folders)
    return bool(has_sibling or lists.find(path.parent, tree) or kaggle.find(path))


def _find(search: Search, unpackings_left: int = 2) -> Candidate | None:
    by_root: dict[Path, Candidate] = {}
    for layout in _LAYOUTS:
        for candidate in layout.find(search):
            by_root.setdefault(candidate.root, candidate)
    outermost = [
        found for root, found in by_root.items() if not any(above in by_root for above in root.parents)
    ]
    if len(outermost) > 1:
        roots = ", ".join(sorted(str(found.root) for found in outermost)[:5])
        raise Refusal(f"{search.top} holds {len(outermost)} datasets: {roots}. Name one as the data path.")
    if outermost:
        return outermost[0]
    packed = search.tree.matching(search.top, unpack.ARCHIVE_NAME) if unpackings_left else []
    # A stray picture beside an archive is not the data.
    if found := images.find_unsplit(search, refuse_flat=not packed):
        return found
    if packed:
        search.watch(packed)
        search.top = _unpack(packed, search.top)
        return _find(search, unpackings_left - 1)
    search.tree.refuse_unreadable(search.top)
    return None


def _unpack(packed: list[Path], top: Path) -> Path:
    """One archive, or one for each split."""
    if len(packed) == 1:
        return unpack.unpacked(packed) / unpack.stem(packed[0])
    splits = {split_of(Path(unpack.stem(archive))) for archive in packed}
    if "" in splits or len(splits) < len(packed):
        names = ", ".join(archive.name for archive in packed[:5])
        raise Refusal(
            f"{top} holds {len(packed):,} archives ({names}). Name one as the data path, or unpack them."
        )
    return unpack.unpacked(packed)


def _assemble(name: str, contents: Contents, need_train: bool) -> Dataset:
    parts = [part for part in (contents.train, contents.val) if part]
    count = len(contents.classes) if contents.classes else min(int(parts[0].labels.max()) + 1, limits.CLASSES)
    for part in parts:
        _check_labels(part, count, contents.first_label)
    classes = contents.classes or [str(label) for label in range(count)]
    digest = hashlib.sha256(ascii(classes).encode())
    for part in parts:
        digest.update(part.digest.encode())
        digest.update(part.labels.astype("<i4").data)
    splits = [StoredSplit(part.store, part.labels.astype(np.int64)) for part in parts]
    train: StoredSplit | None
    val: StoredSplit | None
    notices = []
    if len(splits) == 2:
        train, val = splits
    elif not need_train:
        train, val = None, splits[0]
    else:
        train, val = hold_out(splits[0])
        notices.append(held_out_notice(val, len(splits[0])))
    named = contents.classes is not None
    return Dataset(
        name, "files", contents.layout, classes, named, train, val, digest.hexdigest()[:32], None, notices
    )


def _check_labels(part: Samples, count: int, first: int) -> None:
    wrong = np.flatnonzero((part.labels < 0) | (part.labels >= count))
    if len(wrong):
        row, last = int(wrong[0]), max(count, 1) - 1 + first
        raise Refusal(
            f"{part.store.describe(row)}: the label {part.labels[row] + first} is out of range. "
            f"Labels run from {first} to {last:,}, as in the training data."
        )
