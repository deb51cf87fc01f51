"""What published weights were trained with, where no file beside them says so."""

from __future__ import annotations

from typing import Any

# By COCO's ids, from 1. The dataset leaves ten of them unused.
_COCO = (
    "person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, N/A, "
    "stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, "
    "N/A, backpack, umbrella, N/A, N/A, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, "
    "kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, N/A, wine glass, "
    "cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, "
    "donut, cake, chair, couch, potted plant, bed, N/A, dining table, N/A, N/A, toilet, N/A, tv, laptop, "
    "mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, N/A, book, clock, "
    "vase, scissors, teddy bear, hair drier, toothbrush"
)
# For a head with a score for each id from 0, and none for the background.
_BY_ID = ["N/A", *_COCO.split(", ")]
# torchvision runs these and RetinaNet with no epsilon in BatchNorm.
_DETECTOR = {"classes": _COCO.split(", "), "options": {"norm_eps": 0.0}}
BY_FILE_NAME: dict[str, dict[str, Any]] = {
    "retinanet_resnet50_fpn_coco-eeacb38b.pth": {"classes": _BY_ID, "options": {"norm_eps": 1e-12}},
    "fcos_resnet50_fpn_coco-99b0c9b7.pth": {"classes": _BY_ID},
    "yolox_s.pth": {"classes": [name for name in _BY_ID if name != "N/A"]},
    "fasterrcnn_resnet50_fpn_coco-258fb6c6.pth": _DETECTOR,
    "maskrcnn_resnet50_fpn_coco-bf2d0c1e.pth": _DETECTOR,
}
# A list of COCO's classes in Darknet's spelling has all of these.
_DARKNETS = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "pottedplant": "potted plant",
    "diningtable": "dining table",
    "tvmonitor": "tv",
}


def as_coco_spells(classes: list[Any]) -> list[Any]:
    """Any list but COCO's own classes stays as it is."""
    respelled = [_DARKNETS.get(str(name), name) for name in classes]
    return respelled if respelled == [name for name in _COCO.split(", ") if name != "N/A"] else classes
