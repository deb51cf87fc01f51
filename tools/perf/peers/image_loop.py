"""A plain loop that classifies photos with timm or transformers, or finds their objects with transformers."""

from __future__ import annotations

import sys

import torch
from PIL import Image
from stopwatch import DEVICE, lines_of, time_answers


def with_timm(paths: list[str]) -> list[str]:
    images = torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])
    probs = model(images.to(DEVICE, memory_format=torch.channels_last)).softmax(1)
    return [str(label) for label in probs.topk(5).indices[:, 0].tolist()]


def with_transformers(paths: list[str]) -> list[int]:
    """Numbers, which are not compared: the job has a head of its own."""
    images = processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt")
    probs = model(**images.to(DEVICE)).logits.softmax(1)
    return probs.topk(5).indices[:, 0].tolist()


def detect(paths: list[str]) -> list[dict]:
    photos = [Image.open(path).convert("RGB") for path in paths]
    images = processor(photos, size={"height": 384, "width": 384}, return_tensors="pt").to(DEVICE)
    return processor.post_process_object_detection(model(**images), 0.3, [each.size[::-1] for each in photos])


if __name__ == "__main__":
    kind, weights, listing, batch = sys.argv[1:]
    if kind == "timm":
        import timm

        model = (
            timm.create_model(weights, pretrained=True).eval().to(DEVICE, memory_format=torch.channels_last)
        )
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    else:
        import transformers

        network = (
            transformers.AutoModelForObjectDetection
            if kind == "detect"
            else transformers.AutoModelForImageClassification
        )
        model, processor = (
            network.from_pretrained(weights).to(DEVICE),
            transformers.AutoImageProcessor.from_pretrained(weights),
        )
    answer = {"timm": with_timm, "transformers": with_transformers}.get(kind) or detect
    with torch.inference_mode():
        time_answers(answer, lines_of(listing), int(batch))
