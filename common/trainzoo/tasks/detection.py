"""Object detection. The model's targets.py turns boxes into arrays for its loss, and its outputs into boxes."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import io
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from trainzoo.data.annotations import BoxSplit, Objects
from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import Request, generator
from trainzoo.data.synthetic import noise_images
from trainzoo.data.windows import Window, window_for
from trainzoo.engine import Arrays, Batch, EngineSpec, ModelConfig
from trainzoo.errors import Refusal
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseMetrics, Setup
from trainzoo.tasks.boxes import nms, to_corners
from trainzoo.tasks.drawing import draw_boxes
from trainzoo.tasks.images import ImageBatches, ImagePredictor, random_images

MAIN_METRIC = "map"
LOWEST_SCORE, MOST_CANDIDATES, NMS_OVERLAP, MOST_DETECTIONS = 0.01, 1000, 0.5, 100
LOWEST_SCORE_SHOWN = 0.3
STEPS_AT_ONE_SIZE = 10
RANDOM_OBJECTS = 4


@functools.lru_cache(maxsize=None)
def targets_of(module: str) -> ModuleType:
    name = module.rsplit(".", 2)[0] + ".targets"
    if importlib.util.find_spec(name) is None:
        raise Refusal(
            f"A detector needs a targets.py beside its model.yaml, and {name.split('.')[-2]} has none."
        )
    return importlib.import_module(name)


@functools.lru_cache(maxsize=None)
def _no_objects() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.zeros((0, 4)), np.zeros(0, np.int64), np.zeros((0, 4))


class Batches(ImageBatches):
    """`index` is the sample's number. The rest is what `targets.encode` gives."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = targets_of(setup.module)
        sides: list[int] = getattr(self.model, "training_sides", lambda config: [])(setup.config)
        self.sides = sorted({*sides, setup.settings.image_size})
        self.shapes = {side: self.model.encode(*_no_objects(), self._config(side)) for side in self.sides}

    def _config(self, side: int) -> ModelConfig:
        return replace(self.setup.config, image_size=side)

    def side(self, request: Request) -> int:
        if request.split != "train":
            return self.settings.image_size
        turn = generator("side", self.settings.seed, request.step // STEPS_AT_ONE_SIZE)
        return turn.choice(self.sides) if len(request.samples) else self.sides[-1]

    def targets(self, request: Request) -> Fields:
        encoded = {
            name: (array.shape, array.dtype) for name, array in self.shapes[self.side(request)].items()
        }
        return {"index": ((), np.int64), **encoded}

    def sample(self, request: Request, index: int) -> Arrays:
        window, side = window_for(self.settings, request, index), self.side(request)
        image = window.view(self.pixels(request, index), side, self.settings.interpolation)
        objects = _objects(self.splits[request.split], index)
        boxes, seen = window.moved(objects.boxes / np.tile(objects.sizes, 2))
        single = seen & ~objects.crowds
        labels = self.setup.relabelled(objects.labels[single])
        encoded = self.model.encode(boxes[single], labels, boxes[objects.crowds], self._config(side))
        return {"image": image, "index": np.array(index), **encoded}


def _objects(split: Any, index: int) -> Objects:
    return split.objects_of(index)


def _random_boxes(count: int, rng: np.random.RandomState) -> np.ndarray:
    return to_corners(np.hstack([rng.uniform(0.3, 0.7, (count, 2)), rng.uniform(0.05, 0.6, (count, 2))]))


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    total, side = count * RANDOM_OBJECTS, settings.image_size
    boxes = _random_boxes(total, np.random.RandomState(0)) * side
    places = np.full((count, 2), side), np.arange(count + 1) * RANDOM_OBJECTS
    objects = Objects(*places, boxes, np.ones(total), np.arange(total) % num_classes, np.zeros(total, bool))
    return BoxSplit(noise_images(settings), np.zeros(count, np.int64), None, objects)


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    """With a crowd in each image, and the second image without objects."""
    config, encoded = spec.config, []
    for count in (0 if row == 1 else RANDOM_OBJECTS for row in range(rows)):
        objects = _random_boxes(count, rng), rng.randint(0, config.num_classes, count), _random_boxes(1, rng)
        encoded.append(targets_of(spec.module).encode(*objects, config))
    return {
        **random_images(config, rows, rng),
        **{name: np.stack([row[name] for row in encoded]) for name in encoded[0]},
    }


def detections(outputs: np.ndarray, size: np.ndarray, setup: Setup) -> np.ndarray:
    """One image's, best first: left, top, right and bottom in pixels, score and label."""
    boxes, scores = targets_of(setup.module).decode(np.nan_to_num(outputs), setup.config)
    anchors, labels = np.nonzero(scores > LOWEST_SCORE)
    chances = scores[anchors, labels]
    best = np.argsort(-chances, kind="stable")[:MOST_CANDIDATES]
    corners = boxes[anchors[best]].clip(0, 1) * np.tile(size, 2)
    kept = nms(corners, chances[best], labels[best], NMS_OVERLAP, MOST_DETECTIONS)
    return np.column_stack([corners, chances[best], labels[best]])[kept]


def _coco(images: int, classes: int, rows: list[tuple[int, Sequence[float], int, dict[str, Any]]]) -> Any:
    from pycocotools.coco import COCO

    annotations = []
    for number, (image, (left, top, right, bottom), label, more) in enumerate(rows, start=1):
        box = [left, top, right - left, bottom - top]
        annotations.append(
            {
                "id": number,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "area": box[2] * box[3],
                **more,
            }
        )
    coco = COCO()
    listed = {
        name: [{"id": key} for key in range(count)]
        for name, count in (("images", images), ("categories", classes))
    }
    coco.dataset = {**listed, "annotations": annotations}
    coco.createIndex()
    return coco


class Metrics(BaseMetrics):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.found = [np.zeros((0, 7))]

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        for row, index in zip(outputs, batch["index"].tolist()):
            found = detections(row, _objects(self.setup.splits["val"], index).sizes, self.setup)
            self.found.append(np.column_stack([np.full(len(found), index), found]))

    def collected(self) -> np.ndarray:
        return np.concatenate(self.found)

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        from pycocotools.cocoeval import COCOeval

        split, truth = self.setup.splits["val"], []
        for index in range(len(split)):
            own = _objects(split, index)
            rows = zip(own.boxes.tolist(), self.setup.relabelled(own.labels).tolist(), own.areas, own.crowds)
            truth += [
                (index, box, label, {"area": area, "iscrowd": int(crowd)}) for box, label, area, crowd in rows
            ]
        listed = np.concatenate(parts).reshape(-1, 7).tolist()
        found = [(int(row[0]), row[1:5], int(row[6]), {"score": row[5]}) for row in listed]
        with contextlib.redirect_stdout(io.StringIO()):
            judge = COCOeval(
                *(_coco(len(split), len(self.setup.classes), side) for side in (truth, found)), "bbox"
            )
            judge.evaluate()
            judge.accumulate()
            judge.summarize()
        # It gives -1 where there is no object to find.
        return {
            name: 100 * max(float(judge.stats[place]), 0)
            for place, name in enumerate(("map", "ap50", "ap75"))
        }


class Predictor(ImagePredictor):
    batches = Batches

    def __call__(self, path: str, top: int, drawing: str) -> dict[str, Any]:
        pixels = self.read(path)
        outputs = self.outputs(Window().view(pixels, self.settings.image_size, self.settings.interpolation))
        objects = [
            {
                "class": self.setup.classes[int(label)],
                "label": int(label),
                "probability": score,
                "box": [round(x, 1) for x in box],
            }
            for *box, score, label in detections(outputs, np.array(pixels.shape[1::-1]), self.setup).tolist()
            if score >= LOWEST_SCORE_SHOWN
        ]
        return {"objects": objects, "drawing": draw_boxes(self.read(path, 3), objects, drawing)}
