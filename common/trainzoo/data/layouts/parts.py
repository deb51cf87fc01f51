"""Finding, joining and settling the splits of a dataset, for the tasks other than image classification."""

from __future__ import annotations

import glob
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from trainzoo.data.dataset import Dataset, OnlyValidation
from trainzoo.data.holdout import held_out_notice, hold_out
from trainzoo.data.layouts import unpack
from trainzoo.data.layouts.found import Search
from trainzoo.data.layouts.tree import SPLIT_NAMES, TRAIN_NAMES, VAL_NAMES, Tree, is_litter, split_of
from trainzoo.data.stores import StoredSplit
from trainzoo.errors import Refusal

Source = TypeVar("Source")
_SPELLINGS = {"dev": "val", "eval": "val", "trainval": "train"}


@dataclass
class Part:
    split: StoredSplit
    digest: str  # the same for a copy elsewhere


@dataclass
class Parts:
    layout: str
    train: Part | None
    val: Part | None
    classes: list[str]
    classes_are_named: bool = True


@dataclass
class Place:
    """Where to look: a folder, or only some files in it."""

    search: Search
    only: list[Path] | None = None

    def files(self, pattern: str, depth: int = 32) -> list[Path]:
        """Those whose whole name, in lower case, matches."""
        top, found = self.search.top, self.only
        if found is None:
            folders = [f for f in self.search.tree.walk(top) if len(f.relative_to(top).parts) <= depth]
            found = [path for folder in folders for path in self.search.tree.documents(folder)]
        return [
            path for path in found if re.fullmatch(pattern, path.name.lower()) and not is_litter(path.name)
        ]

    def split_of(self, path: Path) -> str:
        """By the last split name in the file's name, or else in its folders'."""
        top = self.search.top
        words = [_SPELLINGS.get(word, word) for word in re.findall(r"[a-z]+", path.name.lower())]
        folders = [split_of(above) for above in path.parents if above == top or top in above.parents]
        return next((name for name in (*reversed(words), *folders) if name in SPLIT_NAMES), "")

    def by_split(self, paths: Iterable[Path]) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in paths:
            found.setdefault(self.split_of(path), []).append(path)
        return found


@dataclass
class Layout(Generic[Source]):
    """`find` gives each split's source under its name, or under "" if it has none."""

    find: Callable[[Place], dict[str, Source]]
    read: Callable[[Source | None, Source | None, Search], Parts]


def open_place(path: Path, need_train: bool, tree: Tree, notices: list[str]) -> Place:
    tree.watched.update([str(path), str(path.parent)])
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))
    if not matches:
        raise Refusal(f"The data path {path} does not exist.")
    if unpack.ARCHIVE_NAME.fullmatch(path.name) and path.is_file():
        matches = [unpack.unpacked([path]) / unpack.stem(path)]
    if len(matches) == 1 and matches[0].is_dir():
        return Place(Search(matches[0], need_train, tree, notices=notices))
    return Place(Search(matches[0].parent, need_train, tree, notices=notices), matches)


def _pick(found: dict[str, Source], names: Iterable[str]) -> Source | None:
    return next((found[name] for name in names if name in found), None)


def read_parts(layouts: Iterable[Layout], place: Place, val_place: Place | None, expected: str) -> Parts:
    for layout in layouts:
        if not (found := layout.find(place)):
            continue
        train, val = _pick(found, (*TRAIN_NAMES, "")), _pick(found, VAL_NAMES)
        if val_place:
            train, val = train or val, _pick(layout.find(val_place), (*VAL_NAMES, "", *TRAIN_NAMES))
            if val is None:
                raise Refusal(
                    f"--val-path {val_place.search.top} holds no data in the training data's layout."
                )
        if train is None and place.search.need_train:
            raise OnlyValidation(
                f"{place.search.top} has only validation data. Add --test-only to evaluate on it, or add training data."
            )
        return layout.read(train, val, place.search)
    where = place.only[0] if place.only else place.search.top
    place.search.tree.refuse_unreadable(place.search.top)
    raise Refusal(f"The data path {where} holds no data that can be read. Expected {expected}.")


def assemble(name: str, parts: Parts, need_train: bool, notices: list[str]) -> Dataset:
    present = [part for part in (parts.train, parts.val) if part]
    for what, part in (("training", parts.train), ("validation", parts.val)):
        if part and not len(part.split):
            raise Refusal(f"The {what} data of {name} has no samples.")
    digest = hashlib.sha256(ascii([parts.classes, *(part.digest for part in present)]).encode())
    train: StoredSplit | None
    val: StoredSplit | None
    if len(present) == 2:
        train, val = (part.split for part in present)
    elif not need_train:
        train, val = None, present[0].split
    else:
        train, val = hold_out(present[0].split)
        notices = [*notices, held_out_notice(val, len(present[0].split))]
    described = (parts.layout, parts.classes, parts.classes_are_named)
    return Dataset(name, "files", *described, train, val, digest.hexdigest()[:32], None, notices)


def digest_of(*pieces: object) -> str:
    """Of text, and of arrays however large."""
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(
            np.ascontiguousarray(piece).data if isinstance(piece, np.ndarray) else ascii(piece).encode()
        )
    return digest.hexdigest()
