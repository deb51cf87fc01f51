"""The rows' datasets. Images and texts are real where a folder of datasets has them; the labels are made up."""

from __future__ import annotations

import functools
import itertools
import json
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageDraw

T = TypeVar("T")
PHOTO_COUNT, PHOTO_SIZE = 64, (500, 375)  # ImageNet's usual size
SYSTEM_WORDS = 300
TAGS = ("O", "B-MISC", "I-MISC", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC")


def _repeated(items: Sequence[T], count: int) -> list[T]:
    return list(itertools.islice(itertools.cycle(items), count))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@dataclass(frozen=True)
class Sources:
    real: Path | None
    speak: Callable[[Path], None]

    def _real(self, name: str) -> Path | None:
        return self.real / name if self.real and (self.real / name).exists() else None

    def photos(self, count: int, folder: Path) -> list[Path]:
        """Full-size JPEGs, or else windows of scikit-learn's two photos, written into the folder."""
        if real := self._real("imagenet-train128"):
            return _repeated(sorted(real.rglob("*.JPEG")), count)
        from sklearn.datasets import load_sample_images

        photos, rng, (width, height) = load_sample_images().images, np.random.RandomState(0), PHOTO_SIZE
        folder.mkdir(exist_ok=True)
        paths = [folder / f"{index}.jpg" for index in range(min(count, PHOTO_COUNT))]
        for path, photo in zip(paths, itertools.cycle(photos)):
            top, left = rng.randint(len(photo) - height), rng.randint(photo.shape[1] - width)
            Image.fromarray(photo[top : top + height, left : left + width]).save(path, quality=97)
        return _repeated(paths, count)

    @functools.cached_property
    def questions(self) -> list[tuple[str, str]]:
        """Each with a paragraph, in a fixed random order: XQuAD's, or else about Python's help text."""
        if real := self._real("xquad/xquad.en.json"):
            articles = json.loads(real.read_text(encoding="utf-8"))["data"]
            parts = [part for article in articles for part in article["paragraphs"]]
            found = [(each["question"], part["context"]) for part in parts for each in part["qas"]]
        else:
            texts = (" ".join(part.split()) for key in sorted(topics) for part in topics[key].split("\n\n"))
            prose = [
                text for text in dict.fromkeys(texts) if re.fullmatch(r"[A-Z][\w ,.;()’-]{150,}\.", text)
            ]
            found = [(f"What is meant by {' '.join(text.lower().split()[:6])}?", text) for text in prose]
        random.Random(0).shuffle(found)
        return [(" ".join(question.split()), " ".join(text.split())) for question, text in found]

    @functools.cached_property
    def sentences(self) -> list[str]:
        found = (each for _, text in self.questions for each in re.split(r"(?<=\.) (?=[A-Z])", text))
        plain = (each for each in found if re.fullmatch(r"[A-Z][A-Za-z0-9 ,'-]+\.", each))
        kept = [each for each in dict.fromkeys(plain) if 5 <= len(each.split()) <= 30]
        random.Random(0).shuffle(kept)
        return kept

    def reviews(self, split: str) -> list[str]:
        if not (real := self._real(f"sst2/{'train' if split == 'train' else 'dev'}.tsv")):
            return self.sentences
        return [line.split("\t")[0].strip() for line in real.read_text(encoding="utf-8").splitlines()[1:]]


@dataclass(frozen=True)
class Split:
    """Each maker below writes one split into `folder`, and returns its inputs as `predict` takes them."""

    name: str
    count: int
    folder: Path
    sources: Sources

    def linked_photos(self, place: Callable[[int], str] = "{}.jpg".format) -> list[Path]:
        links = [self.folder / self.name / place(index) for index in range(self.count)]
        for link, photo in zip(links, self.sources.photos(self.count, self.folder.with_name("photos"))):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
        return links

    def some(self, items: Sequence[T]) -> list[T]:
        """The two splits start from opposite ends."""
        return _repeated(items[:: -1 if self.name == "train" else 1], self.count)

    def table(self, rows: Iterable[Mapping[str, Any]]) -> Path:
        _write_lines(path := self.folder / f"{self.name}.jsonl", map(json.dumps, rows))
        return path


def photos(split: Split) -> Sequence[object]:
    return split.linked_photos(lambda index: f"{index % 2}/{index}.jpg")


def imagenet(split: Split) -> Sequence[object]:
    """With 1,000 classes, so that published weights keep their head."""
    links = split.linked_photos()
    _write_lines(split.folder / "labels.txt", (f"class{label}" for label in range(1000)))
    lines = (f"{link.relative_to(split.folder)} {index * 37 % 1000}" for index, link in enumerate(links))
    _write_lines(split.folder / f"{split.name}_list.txt", lines)
    return links


def sparse_files(split: Split) -> Sequence[object]:
    """For the index, which decodes no image. They have the sizes of ImageNet's JPEGs, and take no room."""
    rng = random.Random(split.name)
    for index in range(split.count):
        path = split.folder / split.name / str(index % 32) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.truncate(rng.randrange(20_000, 200_000))
    return []


def attributes(split: Split) -> Sequence[object]:
    links = split.linked_photos()
    lines = (
        f"{link.relative_to(split.folder)},{n % 2},{n // 2 % 2},{n // 4 % 2}" for n, link in enumerate(links)
    )
    _write_lines(split.folder / f"{split.name}.csv", ["image,hat,glasses,backpack", *lines])
    return links


def _coco(split: Split, stem: str, objects: int, keypoints: int) -> Sequence[object]:
    links, rng, images = split.linked_photos(), random.Random(0), []
    annotations: list[dict[str, Any]] = []
    for number, link in enumerate(links):
        with Image.open(link) as image:
            width, height = image.size
        images.append(
            {"id": number, "file_name": f"{split.name}/{link.name}", "width": width, "height": height}
        )
        for _ in range(objects):
            x, y, w, h = (round(side * rng.uniform(0.1, 0.45)) for side in (width, height) * 2)
            label = 1 if keypoints else 1 + len(annotations) % 3
            each = {"id": len(annotations), "image_id": number, "category_id": label, "iscrowd": 0}
            shape = {"bbox": [x, y, w, h], "area": w * h / 2, "segmentation": [[x, y, x + w, y, x, y + h]]}
            points = [v for _ in range(keypoints) for v in (x + rng.randrange(w), y + rng.randrange(h), 2)]
            pose = {"keypoints": points, "num_keypoints": keypoints} if keypoints else {}
            annotations.append({**each, **shape, **pose})
    joints = {"keypoints": [f"joint{number}" for number in range(keypoints)]} if keypoints else {}
    names = ["person"] if keypoints else ["person", "car", "dog"]
    categories = [{"id": number, "name": name, **joints} for number, name in enumerate(names, start=1)]
    whole = {"images": images, "annotations": annotations, "categories": categories}
    (split.folder / f"{stem}_{split.name}.json").write_text(json.dumps(whole))
    return links


def objects(split: Split) -> Sequence[object]:
    return _coco(split, "instances", 7, 0)  # as many as COCO has in an image


def people(split: Split) -> Sequence[object]:
    return _coco(split, "person_keypoints", 1, 17)


def thumbnails(split: Split) -> Sequence[object]:
    (split.folder / split.name).mkdir()
    paths = [split.folder / split.name / f"{index}.png" for index in range(split.count)]
    for path, photo in zip(paths, split.sources.photos(split.count, split.folder.with_name("photos"))):
        with Image.open(photo) as image:
            image.convert("RGB").resize((128, 96)).save(path)
    return paths


def printed_words(split: Split) -> Sequence[object]:
    words = split.some(re.findall(r"\b[a-z]{3,10}\b", " ".join(split.sources.sentences)))
    (split.folder / split.name).mkdir()
    paths = [split.folder / split.name / f"{index}.png" for index in range(split.count)]
    for path, word in zip(paths, words):
        ImageDraw.Draw(image := Image.new("L", (64, 16), 255)).text((2, 2), word, 0)
        image.save(path)
    lines = (f"{path.relative_to(split.folder)}\t{word}" for path, word in zip(paths, words))
    _write_lines(split.folder / f"rec_gt_{split.name}.txt", lines)
    return paths


def reviews(split: Split) -> Sequence[object]:
    texts = split.some(split.sources.reviews(split.name))
    split.table({"text": text, "label": len(text) % 2} for text in texts)
    return texts


def tagged_reviews(split: Split) -> Sequence[object]:
    texts = split.some(split.sources.reviews(split.name))
    split.table({"text": text, "labels": ["early", "late", "broken"][len(text) % 3 :]} for text in texts)
    return texts


def entities(split: Split) -> Sequence[object]:
    texts = split.some(split.sources.sentences)
    split.table({"tokens": text.split(), "tags": _repeated(TAGS, len(text.split()))} for text in texts)
    return texts


def questions(split: Split) -> Sequence[object]:
    pairs = split.some([pair for pair in split.sources.questions if len(pair[1].split()) < 150])
    split.table(
        {"question": question, "context": text, "answers": {"text": text.split()[:1], "answer_start": [0]}}
        for question, text in pairs
    )
    return [" ||| ".join(pair) for pair in pairs]


def corpus(split: Split) -> Sequence[object]:
    """The inputs are the openings of sentences."""
    texts = split.some(split.sources.questions)
    _write_lines(split.folder / f"{split.name}.txt", [" ".join(text for _, text in texts)])
    return [" ".join(text.split()[:8]) for text in split.some(split.sources.sentences)]


def masked_corpus(split: Split) -> Sequence[object]:
    corpus(split)
    return [re.sub(r" \S+", " [MASK]", text, count=1) for text in split.some(split.sources.sentences)]


def translations(split: Split) -> Sequence[object]:
    texts = split.some(split.sources.sentences)
    split.table({"source": text, "target": " ".join(text.split()[::-1])} for text in texts)
    return texts


def chats(split: Split) -> Sequence[object]:
    pairs, rng = split.some(split.sources.questions), random.Random(0)
    split.table(
        {"prompt": ask, "completion": " ".join(text.split()[: rng.randint(5, 200)])} for ask, text in pairs
    )
    return [question for question, _ in pairs]


def briefed_chats(split: Split) -> Sequence[object]:
    """All open with one long system message. The table is what `predict` reads."""
    notes = " ".join(" ".join(split.sources.sentences).split()[:SYSTEM_WORDS])
    system = f"These are your notes. {notes}\nAnswer every question in one short sentence."
    pairs = split.some(split.sources.questions)
    split.table({"system": system, "prompt": question, "completion": text[:80]} for question, text in pairs)
    return [question for question, _ in pairs]


def speech(split: Split) -> Sequence[object]:
    rows = [
        {"file_name": f"{split.name}{n}.wav", "text": text}
        for n, text in enumerate(split.some(split.sources.sentences))
    ]
    split.sources.speak(split.table(rows))
    return [split.folder / row["file_name"] for row in rows]


def write(kind: str, folder: Path, counts: Mapping[str, int], sources: Sources) -> None:
    (folder / "data").mkdir()
    found = {
        name: globals()[kind](Split(name, count, folder / "data", sources)) for name, count in counts.items()
    }
    _write_lines(folder / "inputs.txt", map(str, found["val"]))
