"""The layouts with attributes, boxes and masks."""

import io
import json
import pickle
import shutil

import numpy as np
import pytest
from data.builders import WRITTEN, encoded, requirements_of, write
from PIL import Image
from scipy.io import savemat

from trainzoo.data.sources import open_dataset
from trainzoo.errors import Refusal
from trainzoo.tasks.attributes.readers.pedestrians import PETA_ATTRIBUTES

SCENES = [[("cat", (5, 5, 15, 10), 0), ("狗", (20, 0, 40, 20), 1)], [], [("狗", (0, 0, 10, 5), 0)]]
IMAGE_FILE = encoded(np.zeros((20, 40, 3), np.uint8))
LABELS = np.array([[1, 0], [0, 0], [1, 1], [0, 1]])


def opened(path, task, val_path=None):
    return open_dataset(
        str(path), need_train=True, requirements=requirements_of(task, val_path and str(val_path))
    )


def coco(root, change=lambda content: None):
    for split in ("train", "val"):
        content = {
            "images": [],
            "annotations": [],
            "categories": [{"id": 300, "name": "狗"}, {"id": 3, "name": "cat"}],
        }
        for number, objects in enumerate(SCENES):
            write(root / f"{split}2017/{number}.png", IMAGE_FILE)
            content["images"].append(
                {"id": 9 - number, "file_name": f"{number}.png", "width": 40, "height": 20}
            )
            for name, (left, top, right, bottom), crowd in objects:
                outline = [[left, top, right, top, right, bottom, left, bottom]]
                own = {"image_id": 9 - number, "category_id": 3 if name == "cat" else 300, "iscrowd": crowd}
                shape = {"size": [20, 40], "counts": [400, 400]} if crowd else outline
                own |= {"id": len(content["annotations"]), "segmentation": shape}
                content["annotations"].append(own | {"bbox": [left, top, right - left, bottom - top]})
        change(content)
        write(root / f"annotations/instances_{split}2017.json", json.dumps(content))
        write(root / f"annotations/captions_{split}2017.json", "{}")
    return root


def xml(objects):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    listed = "".join(
        f"<object><name>{name}</name><difficult>{crowd}</difficult>"
        f"<bndbox>{corners.format(box[0] + 1, box[1] + 1, *box[2:])}</bndbox></object>"
        for name, box, crowd in objects
    )
    return f"<annotation><size><width>40</width><height>20</height></size>{listed}</annotation>"


def voc(root):
    year = root / "VOCdevkit/VOC2007"
    for number, objects in enumerate(SCENES):
        write(year / f"JPEGImages/{number}.jpg", IMAGE_FILE)
        write(year / f"Annotations/{number}.xml", xml(objects))
    for split in ("train", "val"):
        write(year / f"ImageSets/Main/{split}.txt", "0\r\n1\r\n2\r\n\r\n")
    return root


def beside(root):
    for split in ("train", "valid"):
        for number, objects in enumerate(SCENES):
            write(root / split / f"{number}.jpg", IMAGE_FILE)
            write(root / split / f"{number}.xml", xml(objects).encode("gbk"))
    return root


def records(root):
    return shutil.copytree(WRITTEN / "coco_records", root)


def zipped(root):
    return shutil.make_archive(root, "zip", coco(root))


@pytest.mark.parametrize("make", [coco, voc, beside, records, zipped])
def test_every_layout_gives_the_same_boxes(make, tmp_path):
    dataset = opened(make(tmp_path / "data"), "detection")
    assert dataset.classes == ["cat", "狗"]
    for split in (dataset.train, dataset.val):
        found = map(split.objects_of, range(len(split)))
        assert [
            [
                (dataset.classes[label], tuple(box), crowd)
                for label, box, crowd in zip(o.labels, o.boxes, o.crowds, strict=True)
            ]
            for o in found
        ] == SCENES
        # Pillow's releases compress differently, and the records were written by an earlier one.
        found, written = (np.asarray(Image.open(io.BytesIO(each))) for each in (split.read(2), IMAGE_FILE))
        assert np.array_equal(found, written)


def test_a_file_a_pattern_and_a_separate_validation_path(tmp_path):
    files = [
        coco(tmp_path / "data") / f"annotations/instances_{split}2017.json" for split in ("train", "val")
    ]
    assert "val2017" in opened(files[0], "detection", files[1]).val.describe(0)
    for number in range(3):
        write(tmp_path / f"data/train2017/{number}.png", IMAGE_FILE + bytes([number]))
    held = opened(files[0], "detection")
    assert (len(held.train), len(held.val)) == (2, 1)
    shards = records(tmp_path / "records")
    assert len(opened(shards / "train*", "detection", shards / "val*").train) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda c: c["annotations"][1].update(bbox=[5, 5, -3, 2]),
            "annotation 1: the box from .* is inside out",
        ),
        (lambda c: c["annotations"][1].update(category_id=8), "annotation 1 has the category_id 8"),
        (lambda c: c["annotations"][1].pop("bbox"), "annotation 1 lacks 'bbox'"),
        (lambda c: c.pop("categories"), "train2017.json lacks 'categories'"),
        (lambda c: c["images"][1].update(file_name="gone.png"), "gone.png: No such file"),
    ],
)
def test_a_bad_coco_file_is_named(change, message, tmp_path):
    with pytest.raises(Refusal, match=message):
        opened(coco(tmp_path / "data", change), "detection")


def test_a_bad_voc_file_is_named(tmp_path):
    write(voc(tmp_path / "data") / "VOCdevkit/VOC2007/Annotations/2.xml", xml(SCENES[2])[:-20])
    with pytest.raises(Refusal, match=r"2\.xml is not a VOC annotation"):
        opened(tmp_path / "data", "detection")


def first_mask():
    mask = np.zeros((20, 40), np.uint8)
    mask[5:10, 5:15], mask[:, 20:] = 1, 255
    return mask


def test_coco_s_polygons_are_filled_and_its_crowds_ignored(tmp_path):
    dataset = opened(coco(tmp_path / "data"), "segmentation")
    assert dataset.classes == ["background", "cat", "狗"]
    np.testing.assert_array_equal(dataset.train.mask_of(0), first_mask())
    assert not dataset.train.mask_of(1).any()


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("{split}/images/{number}.jpg", "{split}/masks/{number}_mask.png"),
        ("images/{split}/{number}.jpg", "annotations/{split}/{number}.png"),
        ("JPEGImages/{split}{number}.jpg", "SegmentationClass/{split}{number}.png"),
    ],
)
def test_a_palette_mask_gives_its_numbers_and_not_its_colours(images, masks, tmp_path):
    mask = Image.fromarray(first_mask())
    mask.putpalette(bytes(range(255, -1, -1)) * 3)
    for split in ("train", "val"):
        write(tmp_path / f"ImageSets/Segmentation/{split}.txt", f"{split}0\n{split}1")
        for number in range(2):
            write(tmp_path / images.format(split=split, number=number), IMAGE_FILE)
            write(tmp_path / masks.format(split=split, number=number), encoded(mask))
    dataset = opened(tmp_path, "segmentation")
    assert (len(dataset.train), len(dataset.val), dataset.classes) == (2, 2, ["0", "1"])
    np.testing.assert_array_equal(dataset.val.mask_of(1), first_mask())


def people(root):
    names = [f"{number:05}.png" for number in range(1, 5)]
    for name in names:
        write(root / "images" / name, IMAGE_FILE)
    return names


def cells(values):
    column = np.empty((len(values), 1), object)
    column[:, 0] = values
    return column


def table(root):
    rows = [
        f"{name};{a};{b};{'test' if name < '00002' else 'train'};seen"
        for name, (a, b) in zip(people(root), LABELS, strict=True)
    ]
    write(root / "labels.csv", "\r\n".join(["image;hat;背包;split;remarks", *rows]).encode("gbk"))


def pickles(root):
    names = [np.str_(name) for name in ("unused", "hat", "背包")]
    described = {"image": people(root), "att": [[1, *row] for row in LABELS.tolist()], "att_name": names}
    write(root / "peta_dataset.pkl", pickle.dumps(described | {"selected_attribute": range(1, 3)}, 0))
    write(root / "peta_partition.pkl", pickle.dumps({"trainval": [[1, 2, 3], [0]], "test": [[0], [1]]}))


def pa100k(root):
    names, content = people(root), {"attributes": cells(["hat", "背包"])}
    for split, rows in (("test", slice(1)), ("train", slice(1, 3)), ("val", slice(3, 4))):
        content |= {f"{split}_images_name": cells(names[rows]), f"{split}_label": LABELS[rows]}
    savemat(root / "annotation.mat", content)


def peta_matlab(root):
    people(root)
    partition = {"train": np.array([[2], [3]]), "val": np.array([[4]]), "test": np.array([[1]])}
    fields = {
        "data": np.hstack([np.full((4, 4), 1), LABELS]),
        "attribute": cells(["hat", "背包"]),
        "selected": 0,
    }
    savemat(root / "PETA.mat", {"peta": fields | {"partion": cells([partition])}})


@pytest.mark.parametrize("make", [table, pickles, pa100k, peta_matlab])
def test_every_layout_gives_the_same_attributes(make, tmp_path):
    make(tmp_path)
    dataset = opened(tmp_path, "attributes")
    assert dataset.classes == ["hat", "背包"]
    assert [*dataset.val.labels.tolist(), *dataset.train.labels.tolist()] == LABELS.tolist()
    assert dataset.train.describe(2).endswith("images/00004.png")


def test_peta_as_its_authors_distribute_it(tmp_path):
    write(tmp_path / "3DPeS/archive/Label.txt", "1 personalMale upperBodyRed\n20 hairLong footwearSneakers\n")
    write(tmp_path / "CUHK/archive/Label.txt", "0001.png accessoryHat\n")
    for name in (
        "3DPeS/archive/1_a.bmp",
        "3DPeS/archive/1_b.bmp",
        "3DPeS/archive/20_a.bmp",
        "CUHK/archive/0001.png",
    ):
        write(tmp_path / name, IMAGE_FILE)
    split = open_dataset(str(tmp_path), need_train=False, requirements=requirements_of("attributes")).val
    assert [PETA_ATTRIBUTES[column] for column in split.labels.nonzero()[1]] == [
        *["personalMale"] * 2,
        "hairLong",
        "footwearSneaker",
        "accessoryHat",
    ]
    assert split.read(3) == IMAGE_FILE


def test_bad_attribute_files_are_named_and_no_pickle_runs(tmp_path):
    people(tmp_path)
    write(tmp_path / "train.csv", "image,hat\n00001.png,1\n\n00002.png,maybe\n")
    with pytest.raises(Refusal, match=r"train\.csv, line 4: `hat` must be 0 or 1"):
        opened(tmp_path, "attributes")
    write(tmp_path / "peta_dataset.pkl", b"cos\nmkdir\n(S'ran'\ntR.")
    with pytest.raises(Refusal, match="Nothing was run"):
        opened(tmp_path, "attributes")
    assert not (tmp_path / "ran").exists()
