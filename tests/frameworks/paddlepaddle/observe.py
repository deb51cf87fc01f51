"""Run by Paddle's Python: prints, as JSON, what test_paddle_quirks.py judges."""

import dataclasses
import json
import signal

import numpy as np

from trainzoo import frameworks
from trainzoo.engine import LOSS_SCALE_GROWTH_STEPS, WEIGHTS, Counters, EngineSpec, ModelConfig, StepControl

handled = []
signal.signal(signal.SIGTERM, lambda *_: handled.append(True))
engines, losses, optimizers = (frameworks.part("paddlepaddle", n) for n in ("engine", "losses", "optimizers"))
signal.raise_signal(signal.SIGTERM)

LENET = "trainzoo.zoo.cv.classification.lenet.paddlepaddle.model"


def create(scaled=False, fixed=None, spread=0.5, **options):
    config = ModelConfig(10, 1, 16, {"dropout": 0.0})
    engine = engines.create(EngineSpec(LENET, "classification", config, [0.5], [spread], **options))
    if scaled:  # the CPU has no fp16, so the scale works on fp32
        engine.loss_scale = optimizers.LossScale(fixed)
    return engine


def batch(rows):
    rng = np.random.default_rng(rows)
    image = rng.integers(0, 256, (rows, 16, 16, 1), np.uint8)
    return {"image": image, "label": rng.integers(0, 10, rows), "valid": np.ones(rows, np.float32)}


def stepped(engine):
    engine.step([batch(6), batch(4)], StepControl(0.1))
    return engine


def gap(first, second):
    ours, theirs = first.read_state(WEIGHTS), second.read_state(WEIGHTS)
    return max(float(np.abs(ours[name] - theirs[name]).max()) for name in ours)


def stepped_from(counters, **options):
    engine = create(scaled=True, **options)
    engine.write_counters(counters)
    return stepped(engine)


plain, compiled = stepped(create()), create()
compiled.enable("compile")
overflowed = stepped_from(Counters(0, 2.0**127, 5), spread=1e-4)
grown = stepped_from(Counters(0, 8.0, LOSS_SCALE_GROWTH_STEPS - 1))
mistake = plain.device.transfer(batch(1) | {"label": np.array([0]), "logits": np.float32([[0, 200]])})
seen = {
    "signals_handled": len(handled),
    "confident_mistake": float(losses.classification(mistake["logits"], mistake)[0]),
    "compiled_gap": gap(plain, stepped(compiled)),
    "scaled_gap": gap(plain, stepped(create(scaled=True))),
    "overflow": {
        "change": gap(create(), overflowed),
        "counters": dataclasses.astuple(overflowed.read_counters()),
    },
    "growth": dataclasses.astuple(grown.read_counters()),
    "fixed_scale": stepped_from(Counters(0, 8.0), fixed=128).read_counters().loss_scale,
}
print(json.dumps(seen))
