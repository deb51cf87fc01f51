"""The models that the rows run: each with its weights, its data, and the peers that predict and train with it."""

from __future__ import annotations

from typing import Any

from . import contestants as c
from .row import Subject

SMOLLM2, MINILM = "HuggingFaceTB/SmolLM2-{}-Instruct", "sentence-transformers/all-MiniLM-L6-v2"
# timm has these too, but as flags that cost it more than they cost us.
PLAIN_RECIPE = "--auto-augment none --random-erase 0 --mixup 0 --cutmix 0 --ema 0 --label-smoothing 0"


def published(name: str, model: str, repository: str, data: str, flags: str = "", **rest: Any) -> Subject:
    return Subject(name, model, f"--weights hf:{repository} {flags}", data, **rest)


def chat_model(size: str) -> Subject:
    weights = SMOLLM2.format(size)
    peers: dict[str, Any] = {"predictor": c.generate("chat", weights), "trainer": c.trl(weights)}
    return published(f"smollm2-{size.lower()}", "llama", weights, "chats", "--lora-rank 16", **peers)


def translator(name: str, weights: str) -> Subject:
    peers: dict[str, Any] = {
        "predictor": c.generate("translate", weights),
        "trainer": c.trainer("translate", weights),
    }
    return published(
        name, "t5", weights, "translations", "--source-prefix 'translate English to German:'", **peers
    )


def transcriber(name: str) -> Subject:
    weights = f"openai/{name}"
    peers: dict[str, Any] = {
        "predictor": c.generate("transcribe", weights),
        "trainer": c.trainer("transcribe", weights, "random"),
    }
    return published(name, "whisper", weights, "speech", **peers)


def resnet(name: str) -> Subject:
    """BatchNorm is frozen for the job's one step, which would move its statistics."""
    predictor, frozen = c.image_loop("timm", f"{name}.a1_in1k"), "--lr 0 --freeze *bn?,*.downsample.1"
    return Subject(name, name, "--pretrained", "imagenet", predictor, job_flags=frozen)


def from_scratch(model: str, timm_name: str, optimizer: str = "sgd") -> Subject:
    flags = f"{PLAIN_RECIPE} --opt {optimizer} --lr 1e-4 --clip-grad 0"
    return Subject(model, model, flags, "photos", trainer=c.timm_loop(timm_name, optimizer))


def in_framework(framework: str, title: str, script: str) -> Subject:
    trainer = c.usual_script(title, script, framework)
    return Subject(
        f"resnet50-{framework}", "resnet50", f"-f {framework} --lr 1e-3", "photos", trainer=trainer
    )


def zoo_only(model: str, task: str, data: str, flags: str = "") -> Subject:
    """No library has these networks, or no published weights fit them, so both sides take the job's."""
    return Subject(
        model, model, f"--no-pretrained --lr 1e-5 {flags}", data, c.zoo_predict(task), c.zoo_train(task), ""
    )


def encoder(name: str, model: str, weights: str, data: str, kinds: tuple[str, str]) -> Subject:
    peers: dict[str, Any] = {"predictor": c.encode(kinds[0]), "trainer": c.trainer(kinds[1], weights)}
    return published(name, model, weights, data, **peers)


def pretraining(model: str, length: int) -> Subject:
    return Subject(model, model, f"--max-length {length}", "synthetic", trainer=c.pretrainer(model, length))


SMOLLM2_135M, SMOLLM2_360M = chat_model("135M"), chat_model("360M")
# All of its weights have moved, so they no longer fit the half precision of the published file.
SMOLLM2_TUNED = published(
    "smollm2-135m-tuned", "llama", SMOLLM2.format("135M"), "chats", job_flags="--warmup-steps 0"
)
T5_SMALL, FLAN_T5 = (
    translator("t5-small", "google-t5/t5-small"),
    translator("flan-t5-small", "google/flan-t5-small"),
)
WHISPER_TINY, WHISPER_BASE = transcriber("whisper-tiny"), transcriber("whisper-base")
GPT2_WEIGHTS, BERT_WEIGHTS = "distilbert/distilgpt2", "google-bert/bert-base-uncased"
DISTILGPT2 = published(
    "distilgpt2",
    "gpt2",
    GPT2_WEIGHTS,
    "corpus",
    "--max-length 128",
    predictor=c.generate("continue", GPT2_WEIGHTS),
)
BERT = published(
    "bert-base",
    "bert_base",
    BERT_WEIGHTS,
    "masked_corpus",
    "--max-length 128",
    predictor=c.encode("fill", BERT_WEIGHTS),
)

RESNET50, RESNET18 = resnet("resnet50"), resnet("resnet18")
VIT = Subject(
    "vit_b_16",
    "vit_b_16",
    f"--pretrained {PLAIN_RECIPE}",
    "imagenet",
    c.image_loop("transformers", "google/vit-base-patch16-224"),
    job_flags="--warmup-steps 0",  # its weights name other classes than the data does, so it needs a step for a head
)
DETR_WEIGHTS = "facebook/detr-resnet-50"
DETR = Subject(
    "detr",
    "detr",
    "--finetune",
    "objects",
    c.image_loop("detect", DETR_WEIGHTS),
    c.trainer("detect", DETR_WEIGHTS, "random"),
)
DEEPMAR = zoo_only("deepmar", "attributes", "attributes")
YOLOV3 = zoo_only("yolov3", "detection", "objects", "--image-size 256")
MASK_RCNN = zoo_only("mask_rcnn", "instance_segmentation", "objects", "--image-size 256 --no-letterbox")
UNET = zoo_only("unet", "segmentation", "objects", "--image-size 96")
CRNN = zoo_only("crnn", "ocr", "printed_words")
POSE = zoo_only("simple_baseline", "pose", "people")
EDSR = zoo_only("edsr", "super_resolution", "thumbnails")

MINILM_SST2 = encoder("minilm", "bert_glue", MINILM, "reviews", ("classify", "classify"))
DISTILBERT = encoder(
    "distilbert",
    "bert_glue",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "reviews",
    ("classify", "classify"),
)
MULTILABEL = encoder(
    "minilm-multilabel", "bert_multilabel", MINILM, "tagged_reviews", ("classify", "multilabel")
)
NER = encoder("bert-ner", "bert_ner", "dslim/bert-base-NER", "entities", ("tag", "tag"))
SQUAD = encoder(
    "distilbert-squad",
    "bert_squad",
    "distilbert/distilbert-base-cased-distilled-squad",
    "questions",
    ("answer", "answer"),
)
