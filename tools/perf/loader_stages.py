#!/usr/bin/env python3
"""Where the loader's gains come from: the same crops, with one more of its measures each time."""

from __future__ import annotations

import argparse
import functools
import io
import time
from pathlib import Path
from typing import Any, Callable

import harness

SIDE = 224
Stage = Callable[[bytes, Any], object]  # takes a JPEG and the box to cut


def stages() -> dict[str, Stage]:
    import numpy as np
    import simplejpeg
    from PIL import Image

    from trainzoo.data import crops, decode, transforms

    def with_pillow(jpeg: bytes, box: Any) -> np.ndarray:
        image = Image.open(io.BytesIO(jpeg)).convert("RGB")
        crop = image.crop((box[1].start, box[0].start, box[1].stop, box[0].stop))
        return np.asarray(crop.resize((SIDE, SIDE), Image.Resampling.BILINEAR))

    def to_floats(jpeg: bytes, box: Any) -> np.ndarray:
        return (
            np.ascontiguousarray(with_pillow(jpeg, box).transpose(2, 0, 1), np.float32) / 255 - 0.45
        ) / 0.22

    def crop(jpeg: bytes, box: Any) -> np.ndarray:
        return crops.decode_crop(jpeg, 3, lambda *size: box, SIDE)

    def resized(pixels: np.ndarray) -> np.ndarray:
        return transforms.resize(pixels, SIDE, SIDE, "bilinear")

    return {
        "Pillow, to normalised floats": to_floats,
        "stopping at uint8": with_pillow,
        "decoding with simplejpeg": lambda jpeg, box: resized(decode.decode_image(jpeg, 3)[box]),
        "no row below the crop, at a reduced scale": lambda jpeg, box: resized(crop(jpeg, box)),
        "a SIMD resize": lambda jpeg, box: transforms.quick_resize(crop(jpeg, box), SIDE, "bilinear"),
        "of which decoding": crop,
        "a whole file's entropy decoding alone": lambda jpeg, box: simplejpeg.decode_jpeg(
            jpeg, "GRAY", min_height=1, min_width=1
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with full-size JPEGs, at any depth")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    harness.enter_core()

    from trainzoo.data.decode import decode_image
    from trainzoo.data.order import generator
    from trainzoo.data.transforms import random_crop

    jpegs = [path.read_bytes() for path in harness.photos_below(options.photos)[:128]]
    shapes = [decode_image(jpeg, 3).shape for jpeg in jpegs]
    boxes = [random_crop(shape[0], shape[1], generator(index)) for index, shape in enumerate(shapes)]

    def milliseconds(stage: Stage) -> float:
        began = time.perf_counter()
        for jpeg, box in zip(jpegs, boxes):
            stage(jpeg, box)
        return 1e3 * (time.perf_counter() - began) / len(jpegs)

    timed = {name: functools.partial(milliseconds, stage) for name, stage in stages().items()}
    found = harness.take_turns(timed, options.rounds)
    harness.show(f"{harness.machine()}; an image on one core, over {options.rounds} turns", found, "ms")


if __name__ == "__main__":
    main()
