"""Datasets of image files, whose splits are each labelled by class folders, a list file or Kaggle's CSV."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from trainzoo.data import limits
from trainzoo.data.layouts import folders, kaggle, lists
from trainzoo.data.layouts.found import Candidate, Contents, Samples, Search
from trainzoo.data.layouts.tree import TRAIN_NAMES, Tree, split_of
from trainzoo.errors import Refusal


def find(search: Search) -> Iterator[Candidate]:
    tree = search.tree
    for root in tree.walk(search.top):
        splits = [child for child in tree.listing(root).folders if split_of(child)]
        # A folder of images alone may be a class: trains are vehicles too.
        has_labelled_split = any(
            tree.image_folders(split) or (tree.listing(split).images and _solution(split)) for split in splits
        )
        if has_labelled_split or lists.find(root, tree):
            yield Candidate(root, partial(_read_splits, root, search))


def find_unsplit(search: Search, *, refuse_flat: bool) -> Candidate | None:
    """Class folders with no split, which any folders of images could be: so this is tried last."""
    tree, root = search.tree, search.top
    while len(children := tree.image_folders(root)) == 1 and not split_of(children[0]):
        root = children[0]
    if not children:
        if refuse_flat and tree.listing(root).images:
            raise _unlabelled(root, "train" if search.need_train else "val", tree)
        return None
    splits = {split_of(child) for child in children}
    if "" not in splits or all(search.choose({split: split for split in splits})):
        return Candidate(root, partial(_read_splits, root, search))
    return Candidate(root, partial(_read_unsplit, root, search))


def _solution(split: Path) -> Path | None:
    return kaggle.find(split) if split_of(split).startswith("val") else None


def _unlabelled(folder: Path, split: str, tree: Tree) -> Refusal:
    tree.refuse_unreadable(folder)
    if not tree.listing(folder).images:
        return Refusal(
            f"{folder} holds no images. Put a folder of images for each class in it, or remove it."
        )
    imagenet = f" For ImageNet, Kaggle's {kaggle.SOLUTION} there will do." if split == "val" else ""
    return Refusal(
        f"{folder} is flat: its {tree.listing(folder).images:,} images have no labels. Move them into a "
        f"folder for each class, or put {split}_list.txt (a path and a label on each line) "
        f"in {folder.parent}.{imagenet}"
    )


def _read_unsplit(root: Path, search: Search) -> Contents:
    classes = folders.find_classes(root, search, keep_empty=not search.need_train)
    for child in search.tree.image_folders(root):
        if not search.tree.listing(child).images and len(search.tree.image_folders(child)) > 1:
            search.notices.append(
                f"{child} is read as one class. If its subfolders are the classes, name it as the data path."
            )
            break
    return Contents("class folders", folders.read(root, classes, search), None, classes)


def _read_splits(root: Path, search: Search) -> Contents:
    tree = search.tree
    split_folders = {split_of(child): child for child in tree.listing(root).folders if split_of(child)}
    split_lists = lists.find(root, tree)
    names = {name: name for name in (*split_folders, *split_lists)}
    if split_lists:  # beside lists, a folder may be no more than where the listed images are
        names = {
            name: name for name in names if name in split_lists or _is_labelled(split_folders[name], tree)
        }
    train_name, val_name = search.choose(names)
    if train_name and val_name and val_name.startswith("test") and val_name not in split_lists:
        test = split_folders[val_name]
        if not tree.image_folders(test) and search.need_train:  # as competitions ship it
            search.notices.append(f"{test} has no labels, so it is not used.")
            val_name = None
    if not split_lists and (
        others := [child.name for child in tree.image_folders(root) if not split_of(child)]
    ):
        search.notices.append(
            f"These folders of {root} are in no split, and are not used: {', '.join(others[:5])}."
        )
    reader = _SplitReader(search)
    train, val = (
        reader.read(name, split_folders.get(name), split_lists.get(name)) if name else None
        for name in (train_name, val_name)
    )
    if not val:
        _, flat = search.choose(split_folders)
        if flat and split_of(flat).startswith("val"):
            raise _unlabelled(flat, "val", tree)
    return Contents(" and ".join(dict.fromkeys(reader.layouts)), train, val, reader.classes)


def _is_labelled(split: Path, tree: Tree) -> bool:
    return bool(tree.image_folders(split) or _solution(split))


class _SplitReader:
    """The first split read fixes the classes, and the second follows them."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.classes: list[str] | None = None
        self.label_count = limits.CLASSES
        self.layouts: list[str] = []

    def read(self, name: str, folder: Path | None, source: Path | None) -> Samples:
        search, is_first = self.search, not self.layouts
        if source:
            self.layouts.append("list files")
            listed = lists.ListFile(source, folder, search)
            if is_first:
                self.classes = listed.classes()
            count = len(self.classes) if self.classes else self.label_count
            samples = listed.read(self.classes, count)
            self.label_count = int(samples.labels.max()) + 1
            return samples
        assert folder
        if not is_first and self.classes is None:
            raise Refusal(
                f"The training list has label numbers, which say nothing of the classes in {folder}. "
                f"Add {name}_list.txt, or labels.txt with the class names in order, to {folder.parent}."
            )
        if search.tree.image_folders(folder):
            self.layouts.append("class folders")
            folder = folders.unwrap(folder, search.tree)
            self.classes = self.classes or folders.find_classes(
                folder, search, keep_empty=name not in TRAIN_NAMES
            )
            return folders.read(folder, self.classes, search)
        if search.tree.listing(folder).images and (solution := _solution(folder)):
            self.layouts.append("Kaggle's CSV")
            self.classes = self.classes or kaggle.find_classes(solution)
            return kaggle.read(solution, folder, self.classes, search)
        raise _unlabelled(folder, "train" if name in TRAIN_NAMES else "val", search.tree)
