"""Which layouts each task reads."""

from __future__ import annotations

from trainzoo.data.layouts.parts import Layout
from trainzoo.data.vision import attributes, coco, coco_records, mask_folders, pedestrians, voc

# In order of preference, and what to tell a user whose data is in none of them.
LAYOUTS: dict[str, tuple[list[Layout], str]] = {
    "attributes": (
        [pedestrians.PICKLES, pedestrians.MATLAB, pedestrians.PETA_LABELS, attributes.TABLES],
        "PETA (Label.txt files, PETA.mat or peta_dataset.pkl), PA-100K's annotation.mat, or a CSV with a column "
        "of image paths and one of 0 or 1 for each attribute",
    ),
    "detection": (
        [coco.BOXES, coco_records.BOXES, voc.BOXES],
        "COCO's JSON files and their images, COCO TFRecord shards, or VOC's XML files and their images",
    ),
    "segmentation": (
        [voc.MASKS, mask_folders.MASKS, coco.MASKS],
        "an images/ and a masks/ folder, VOC's SegmentationClass, or COCO's JSON files and their images",
    ),
}
