"""The rows of the benchmark, with their targets. A name is WORK/MODEL, and then any variant."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from trainzoo.acceleration import MANY_INPUTS

from . import contestants as c
from . import subjects as s
from .row import FIRST_WORD, MEMORY, RATE, SECONDS, Contestant, Row, Subject

# How many times faster than the best peer trainzoo is meant to be.
GENERATION, INFERENCE, TUNED_TRAINING, TRAINING, FRAMEWORK, LEVEL = 2.5, 1.7, 1.5, 1.4, 1.3, 1.0
CEILING_SHARE = 0.85
TENFOLD = 10 / 11  # the rate at which ten times the input costs eleven times the time
WHOLE_RUN = {SECONDS: LEVEL, MEMORY: LEVEL}


def _batched(peer: Contestant | None, batch: int, more: str = "") -> tuple[Contestant]:
    assert peer
    return (replace(peer, words=f"{peer.words} {batch} {more}"),)


def chat(subject: Subject, weights: str, tokens: int, dtypes: str = "float32 bfloat16") -> Row:
    peers = tuple(c.chat_peer(weights, dtype) for dtype in dtypes.split())
    return Row(
        f"chat/{subject.name}",
        subject,
        tokens,
        c.CHAT,
        peers,
        {RATE: GENERATION, FIRST_WORD: LEVEL},
        "tokens/s",
    )


def predict(
    subject: Subject, inputs: int, batch: int, target: float = INFERENCE, work: str = "predict"
) -> Row:
    """A loaded `Model`. `batch` is the peer's."""
    return Row(
        f"{work}/{subject.name}",
        subject,
        inputs,
        c.PREDICT["api"],
        _batched(subject.predictor, batch),
        {RATE: target},
    )


def generate(subject: Subject, inputs: int, batch: int) -> Row:
    return predict(subject, inputs, batch, GENERATION, "generate")


def variant(row: Row, name: str, **changes: Any) -> Row:
    return replace(row, name=f"{row.name}/{name}", **changes)


def by_command(row: Row) -> Row:
    """The whole command, from its start to its exit."""
    return variant(row, "command", ours=c.PREDICT["command"], targets=WHOLE_RUN)


def first_answer(row: Row) -> Row:
    return variant(row, "first-answer", size=1, ours=c.PREDICT["command"], targets={SECONDS: LEVEL})


def one_by_one(row: Row, inputs: int) -> Row:
    peers = _batched(row.subject.predictor, 1)
    return variant(
        row, "one-by-one", size=inputs, ours=c.PREDICT["one-by-one"], peers=peers, targets={RATE: LEVEL}
    )


def tenfold(row: Row, inputs: int) -> Row:
    tenth = replace(row.ours, title="trainzoo on a tenth", share=0.1)
    targets = {RATE: TENFOLD, MEMORY: LEVEL}
    return variant(row, "tenfold", size=inputs, peers=(tenth,), targets=targets, primer=inputs // 10)


def again(row: Row) -> Row:
    """A later run of the same job."""
    return variant(row, "again", primer=max(row.size, MANY_INPUTS))


def with_system_prompt(row: Row, inputs: int) -> Row:
    ours, *peers = (
        replace(each, words=each.words.replace("{inputs}", "{data}/val.jsonl"))
        for each in (row.ours, *row.peers)
    )
    subject = replace(row.subject, data="briefed_chats")
    return variant(row, "system-prompt", subject=subject, size=inputs, ours=ours, peers=tuple(peers))


def evaluate(
    subject: Subject,
    inputs: int,
    batch: int,
    target: float = INFERENCE,
    peer: Contestant | None = None,
    more: str = "",
) -> Row:
    peers = _batched(peer or subject.predictor, batch, more)
    return Row(
        f"evaluate/{subject.name}", subject, inputs, c.EVALUATE["command"], peers, {RATE: target}, "samples/s"
    )


def train(
    subject: Subject, batch: int, steps: int, target: float, *peers: Contestant, unit: str = "samples/s"
) -> Row:
    assert subject.trainer
    ceiling = CEILING_SHARE if target == TRAINING else 0
    return Row(
        f"train/{subject.name}",
        subject,
        batch,
        c.TRAIN["command"],
        (subject.trainer, *peers),
        {RATE: target},
        unit,
        steps,
        ceiling,
    )


def train_text(subject: Subject, batch: int, steps: int, target: float = LEVEL, *peers: Contestant) -> Row:
    return train(subject, batch, steps, target, *peers, unit="tokens/s")


def classifier(
    model: str, timm_name: str, batch: int, steps: int, target: float, optimizer: str = "sgd"
) -> Row:
    script = c.timm_script(timm_name, "momentum" if optimizer == "sgd" else optimizer)
    return train(s.from_scratch(model, timm_name, optimizer), batch, steps, target, script)


def with_memory(row: Row) -> Row:
    return replace(row, targets={**row.targets, MEMORY: LEVEL})


def interfaces(row: Row, ways: dict[str, Contestant]) -> list[Row]:
    """A small input, so that the whole run is mostly what the interface costs."""
    return [variant(row, name, ours=ours, targets={SECONDS: LEVEL}) for name, ours in ways.items()]


def load(name: str, flags: str, steps: int, *peers: Contestant) -> Row:
    subject = Subject(name, "resnet50", f"-j 0 {flags}", "photos")
    return Row(f"load/{name}", subject, 32, c.LOAD, peers, {RATE: LEVEL}, "images/s", steps, cores=1)


def index(name: str, model: str, data: str, images: int, *libraries: str) -> Row:
    peer = c.peer("torchvision's dataset", f"torchvision_index.py {name} {{data}}", *libraries)
    return Row(
        f"index/{name}", Subject(name, model, data=data), images, c.INDEX, (peer,), {RATE: LEVEL}, "images/s"
    )


def start(name: str, words: str) -> Row:
    ours = c.ours(f"{{trainzoo}} {words}", "nothing")
    return Row(f"start/{name}", s.RESNET50, 1, ours, (c.LIST_MODELS,), {SECONDS: LEVEL})


def compiled(ours: Contestant) -> Contestant:
    return replace(ours, words=f"{ours.words} --compile")


def on_card(row: Row, size: int, batch: int = 0) -> Row:
    """--compile stands for the length from which a real run compiles by itself. `batch` is the peer's."""
    row = replace(row, name=f"cuda/{row.name}", size=size, device="cuda", ceiling_share=0, cores=16)
    if row.steps:
        return replace(row, ours=compiled(row.ours), steps=100, targets={RATE: LEVEL})
    return replace(row, peers=_batched(row.subject.predictor, batch)) if batch else row


def classifier_on_card(model: str, timm_name: str, batch: int, optimizer: str = "sgd") -> Row:
    script = c.timm_script(timm_name, "momentum" if optimizer == "sgd" else optimizer, on_card=True)
    return on_card(train(s.from_scratch(model, timm_name, optimizer), batch, 1, LEVEL, script), batch)


SMOLLM2 = s.SMOLLM2.format("135M")
PROMPTS, T5, WHISPER = (
    generate(s.SMOLLM2_135M, 24, 24),
    generate(s.T5_SMALL, 48, 24),
    generate(s.WHISPER_TINY, 16, 8),
)
RESNET50, RESNET18 = predict(s.RESNET50, 100, 4), predict(s.RESNET18, 128, 8)
MINILM, DISTILBERT = predict(s.MINILM_SST2, 800, 32), predict(s.DISTILBERT, 256, 32)
TRAIN_RESNET50 = classifier("resnet50", "resnet50", 8, 4, TUNED_TRAINING)
SMALL = Subject("resnet18", "resnet18", "--image-size 64", "photos", trainer=c.timm_loop("resnet18", side=64))
TORCHVISION = [
    c.peer(f"torchvision {name}", f"torchvision_loader.py {kind} {{data}}/train {c.STEPS}")
    for name, kind in (("v2 on uint8", "v2"), ("with Pillow", "pillow"))
]
TF_DATA = c.peer("tf.data", f"tf_data.py {{data}}/train {c.STEPS}", framework="tensorflow")
CARD_EVALUATION = on_card(evaluate(s.RESNET50, 1, 64), 2000)
CARD_RESNET50 = classifier_on_card("resnet50", "resnet50", 256)

ROWS = [
    chat(s.SMOLLM2_135M, SMOLLM2, 96),
    chat(s.SMOLLM2_TUNED, "{export}", 96, "float32"),
    chat(s.SMOLLM2_360M, s.SMOLLM2.format("360M"), 48),
    PROMPTS,
    with_system_prompt(PROMPTS, 8),
    generate(s.SMOLLM2_360M, 8, 8),
    generate(s.DISTILGPT2, 64, 32),
    T5,
    by_command(T5),
    first_answer(T5),
    tenfold(T5, 400),
    generate(s.FLAN_T5, 32, 16),
    WHISPER,
    generate(s.WHISPER_BASE, 8, 8),
    RESNET50,
    again(RESNET50),
    by_command(RESNET50),
    again(by_command(RESNET50)),
    first_answer(RESNET50),
    again(first_answer(RESNET50)),
    one_by_one(RESNET50, 32),
    RESNET18,
    again(RESNET18),
    one_by_one(RESNET18, 64),
    tenfold(RESNET18, 1000),
    predict(s.VIT, 100, 8),
    predict(s.DEEPMAR, 100, 4),
    predict(s.DETR, 24, 4, LEVEL),
    predict(s.YOLOV3, 100, 4),
    predict(s.MASK_RCNN, 4, 1, LEVEL),
    predict(s.UNET, 100, 4),
    predict(s.CRNN, 400, 32),
    predict(s.POSE, 100, 4),
    predict(s.EDSR, 24, 1, LEVEL),
    MINILM,
    again(MINILM),
    one_by_one(MINILM, 200),
    tenfold(MINILM, 4000),
    DISTILBERT,
    again(DISTILBERT),
    by_command(DISTILBERT),
    first_answer(DISTILBERT),
    one_by_one(DISTILBERT, 100),
    predict(s.MULTILABEL, 800, 32),
    predict(s.NER, 128, 16),
    predict(s.SQUAD, 100, 8),
    predict(s.BERT, 100, 16),
    evaluate(s.T5_SMALL, 48, 24, GENERATION),
    evaluate(s.WHISPER_TINY, 16, 8, GENERATION),
    evaluate(s.SMOLLM2_135M, 24, 4, LEVEL, c.loss("chat", SMOLLM2)),
    evaluate(s.DISTILGPT2, 24, 4, LEVEL, c.loss("causal", s.GPT2_WEIGHTS)),
    evaluate(s.BERT, 24, 4, LEVEL, c.loss("masked", s.BERT_WEIGHTS)),
    evaluate(s.RESNET50, 100, 4),
    evaluate(s.RESNET18, 128, 8),
    *interfaces(evaluate(s.RESNET18, 8, 8), c.EVALUATE),
    evaluate(s.DEEPMAR, 100, 4),
    evaluate(s.DETR, 24, 4, LEVEL),
    evaluate(s.MASK_RCNN, 4, 1, LEVEL),
    evaluate(s.UNET, 100, 4),
    evaluate(s.CRNN, 400, 32),
    evaluate(s.POSE, 100, 4),
    evaluate(s.EDSR, 100, 4, more="halved"),
    evaluate(s.MINILM_SST2, 800, 32),
    evaluate(s.DISTILBERT, 256, 32),
    evaluate(s.MULTILABEL, 800, 32),
    evaluate(s.NER, 128, 16),
    evaluate(s.SQUAD, 100, 8),
    with_memory(TRAIN_RESNET50),
    variant(TRAIN_RESNET50, "busy", size=4, steps=3, busy=True, targets={RATE: LEVEL}),
    classifier("mobilenet_v2", "mobilenetv2_100", 16, 5, TUNED_TRAINING),
    classifier("convnext_tiny", "convnext_tiny", 8, 3, TRAINING, "adamw"),
    classifier("swin_tiny", "swin_tiny_patch4_window7_224", 8, 3, TRAINING, "adamw"),
    classifier("densenet121", "densenet121", 8, 3, TRAINING),
    classifier("efficientnet_b0", "efficientnet_b0", 16, 3, TRAINING),
    classifier("vit_b_16", "vit_base_patch16_224", 4, 2, TRAINING, "adamw"),
    *interfaces(train(SMALL, 16, 8, LEVEL), c.TRAIN),
    train(s.in_framework("tensorflow", "Keras `fit` with tf.data", "keras_fit.py"), 8, 3, FRAMEWORK),
    train(s.in_framework("paddlepaddle", "a paddle.vision loop", "paddle_loop.py"), 8, 2, FRAMEWORK),
    train(s.in_framework("mindspore", "`Model.train`", "mindspore_model.py"), 8, 3, FRAMEWORK),
    train(s.DEEPMAR, 8, 3, LEVEL),
    train(s.DETR, 2, 4, TRAINING),
    train(s.YOLOV3, 4, 3, TRAINING),
    train(s.MASK_RCNN, 1, 2, LEVEL),
    train(s.UNET, 4, 4, TRAINING),
    train(s.CRNN, 32, 4, TRAINING),
    train(s.POSE, 8, 3, LEVEL),
    train(s.EDSR, 8, 4, LEVEL),
    train(s.WHISPER_TINY, 1, 4, TRAINING),
    train_text(s.T5_SMALL, 8, 6, TRAINING),
    with_memory(train_text(s.SMOLLM2_135M, 4, 3)),
    train_text(s.MINILM_SST2, 32, 20, LEVEL, c.trainer("classify", s.MINILM, "random")),
    train_text(s.MULTILABEL, 32, 20),
    train_text(s.NER, 8, 4),
    train_text(s.SQUAD, 4, 4),
    train(s.pretraining("gpt2", 128), 2, 3, LEVEL),
    train(s.pretraining("bert_base", 128), 2, 3, LEVEL),
    load("jpeg", "", 30, *TORCHVISION, TF_DATA),
    load("cache", "--cache-dataset", 30, *TORCHVISION),
    index("folders", "resnet50", "sparse_files", 100_000),
    index("coco", "yolov3", "objects", 5000, "pycocotools>=2.0.7"),
    start("help", "--help"),
    start("list", "list"),
    start("dry-run", "train resnet50 --dry-run"),
    CARD_RESNET50,
    on_card(chat(s.SMOLLM2_135M, SMOLLM2, 1, "{half}"), 256),
    on_card(PROMPTS, 256, 128),
    on_card(T5, 512, 128),
    on_card(WHISPER, 64, 32),
    on_card(RESNET50, 2000, 64),
    on_card(DISTILBERT, 4000, 128),
    CARD_EVALUATION,
    variant(CARD_EVALUATION, "compiled", ours=compiled(CARD_EVALUATION.ours)),
    variant(CARD_RESNET50, "4-cores", cores=4),
    classifier_on_card("vit_b_16", "vit_base_patch16_224", 128, "adamw"),
    on_card(train(s.pretraining("bert_base", 128), 1, 1, LEVEL), 64),
    on_card(train(s.pretraining("gpt2", 1024), 1, 1, LEVEL), 12),
    on_card(train_text(s.SMOLLM2_135M, 1, 1), 32),
]
