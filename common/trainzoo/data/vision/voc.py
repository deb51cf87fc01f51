"""PASCAL VOC, and the XML files that labelling tools write beside images in its format."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

from trainzoo import text
from trainzoo.data import limits
from trainzoo.data.dataset import UnreadableSample
from trainzoo.data.decode import decode_image
from trainzoo.data.layouts.found import Samples, Search
from trainzoo.data.layouts.image_files import ImageFiles, images_by_stem
from trainzoo.data.layouts.parts import Layout, Parts, Place
from trainzoo.data.vision.collect import ObjectTable, label_by_name
from trainzoo.data.vision.mask_folders import Pairs, read_masks
from trainzoo.errors import Refusal

CLASSES = [
    "background",
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
]


def _listed(root: Path, kind: str, labels: dict[str, Path], search: Search) -> dict[str, Pairs]:
    """A root's images and label files by split, from ImageSets if it has them."""
    images, found = images_by_stem(root / "JPEGImages"), {}
    search.watch([root / "JPEGImages"])
    for split in ("train", "val", "trainval", "test"):
        if not (path := root / "ImageSets" / kind / f"{split}.txt").is_file():
            continue
        search.watch([path])
        stems = [(number, line.split()[0]) for number, line in text.read_lines(path) if line.strip()]
        if split == "test" and not all(stem in labels for _, stem in stems):
            continue  # VOC2012 keeps its test labels to itself
        for number, stem in stems:
            if stem not in labels or stem not in images:
                raise Refusal(
                    f"{path}, line {number}: {stem} has no {'label file' if stem in images else 'image'}."
                )
        found[split] = [(images[stem], labels[stem]) for _, stem in stems]
    return found or {"": [(images[stem], label) for stem, label in labels.items() if stem in images]}


def _find_roots(place: Place, folder_name: str, kind: str, suffix: str) -> dict[str, Pairs]:
    search = place.search
    joined: dict[str, Pairs] = {}
    for folder in search.tree.walk(search.top):
        if folder.name == folder_name and (folder.parent / "JPEGImages").is_dir():
            labels = {path.stem: path for path in sorted(folder.glob(f"[!.]*{suffix}"))}
            for split, pairs in _listed(folder.parent, kind, labels, search).items():
                joined.setdefault(split, []).extend(pairs)
    trainval = joined.pop("trainval", None)
    if trainval and ("test" in joined or "train" not in joined):
        return {"train": trainval, **({"test": joined["test"]} if "test" in joined else {})}
    return {split: pairs for split, pairs in joined.items() if pairs}


def _find_boxes(place: Place) -> dict[str, Pairs]:
    if found := _find_roots(place, "Annotations", "Main", ".xml"):
        return found
    paths = place.files(r".*\.xml")
    beside = {folder: images_by_stem(folder) for folder in {path.parent for path in paths}}
    for path in (path for path in paths if path.stem in beside[path.parent]):
        found.setdefault(place.split_of(path.parent / "_"), []).append((beside[path.parent][path.stem], path))
    return found


def _add_objects(image: Path, path: Path, table: ObjectTable) -> None:
    try:
        root = ElementTree.fromstring(text.read_text(path, limits.XML_BYTES).strip())
        for entry in root.findall("object"):
            corners = [
                float(entry.findtext(f"bndbox/{key}") or "") for key in ("xmin", "ymin", "xmax", "ymax")
            ]
            if not (name := (entry.findtext("name") or "").strip()):
                raise ValueError("an object has no name")
            box = (max(corners[0] - 1, 0), max(corners[1] - 1, 0), *corners[2:])  # VOC counts pixels from 1
            table.add(str(path), name, box, (entry.findtext("difficult") or "").strip() == "1")
        width, height = (int(float(root.findtext(f"size/{key}") or 0)) for key in ("width", "height"))
        if not (width and height):
            height, width, _ = decode_image(image.read_bytes(), 1).shape
    except (ElementTree.ParseError, ValueError, OverflowError, UnreadableSample) as error:
        raise Refusal(
            f"{path} is not a VOC annotation with a name and a bndbox for each object: {error}."
        ) from None
    table.end_image(str(path), width, height)


def _collect(pairs: Pairs, search: Search) -> tuple[ObjectTable, Samples]:
    table, images = ObjectTable(), ImageFiles(search.top, search)
    for image, path in pairs:
        images.add_path(image)
        _add_objects(image, path, table)
    search.watch(path for _, path in pairs[: limits.WATCHED_FILES])
    return table, images.finish()


def _read_boxes(train: Pairs | None, val: Pairs | None, search: Search) -> Parts:
    found = [_collect(pairs, search) if pairs else None for pairs in (train, val)]
    classes = sorted({str(name) for table, _ in filter(None, found) for name in table.classes})
    if not classes:
        raise Refusal(f"No XML file in {search.top} has an object.")
    first, second = (
        part[0].finish(part[1], label_by_name(classes, search.top)) if part else None for part in found
    )
    return Parts("VOC", first, second, classes)


BOXES = Layout(_find_boxes, _read_boxes)
MASKS = Layout(
    lambda place: _find_roots(place, "SegmentationClass", "Segmentation", ".png"),
    lambda train, val, search: read_masks(train, val, search, "VOC", CLASSES),
)
