"""Runs in PyTorch's environment, on stored jobs, and prints what happened. test_graphs.py judges."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from trainzoo import files
from trainzoo.acceleration import MANY_INPUTS, proof
from trainzoo.acceleration.forward import Forward
from trainzoo.acceleration.store import Store
from trainzoo.engine import WEIGHTS
from trainzoo.exports.onnx.pytorch import example_batch
from trainzoo.tasks.hooks import create_engine
from trainzoo.workflows import inference

JOBS = json.loads(Path(sys.argv[1]).read_text())
IMAGES, SHORT = (inference.load(JOBS[task], "cpu") for task in ("classification", "masked_language_model"))


def text_engine(**options):
    """With room beyond the traced length."""
    config = SHORT.spec.config
    config = replace(
        config, max_length=32, options={**config.options, "max_position_embeddings": 32, **options}
    )
    return create_engine("pytorch", replace(SHORT.spec, config=config))


TEXTS = text_engine()
DISTILBERT = json.dumps(
    {"model_type": "distilbert", "dim": 8, "n_layers": 1, "n_heads": 2, "hidden_dim": 8, "vocab_size": 64}
)
ENGINES = {"images": IMAGES, "texts": TEXTS, "another encoder": text_engine(encoder_config=DISTILBERT)}
proof.MOST_SLOWDOWN = float("inf")  # no outcome may depend on the clock


def batch_for(engine, rows, shorter=0):
    batch = example_batch(engine.spec, rows, shorter)
    return {**batch, "label": np.arange(rows) % 2} if engine is IMAGES else batch


def forward_of(engine, weights=None, spec=None, load=None):
    weights = weights or engine.read_state(WEIGHTS)
    return Forward("pytorch", spec or engine.spec, load or (lambda: engine), weights)


def made(engine, later=MANY_INPUTS, fresh=True, reused=True):
    if fresh:
        shutil.rmtree(files.home() / "graphs", ignore_errors=True)
    if reused:
        forward_of(engine).expect(MANY_INPUTS)
    forward = forward_of(engine)
    forward.expect(4)
    forward(batch_for(engine, 4, max(engine.spec.config.max_length - 12, 0)))
    forward.expect(1, later)
    return forward


def outcome(forward, engine):
    """On inputs that neither the trace nor the proof has seen."""
    errors = []
    for rows, shorter, forward.spread in ((5, 1, False), (2, 7, True)):
        batch = batch_for(engine, rows, shorter)
        found, plain = forward(batch), engine.predict(batch, with_loss=False)
        assert found.outputs.keys() == plain.outputs.keys()
        errors += [np.abs(found.outputs[k] - v).max() / np.abs(v).max() for k, v in plain.outputs.items()]
    return {"graph": bool(forward.graph), "error": float(np.max(errors)), "said": " ".join(forward.notices)}


def planted(engine, change):
    hook = engine.network.register_forward_hook(lambda network, given, logits: change(given[0], logits))
    found = outcome(made(engine), engine)
    found["again"] = outcome(made(engine, fresh=False), engine)
    hook.remove()
    return found


def caught(given, logits):
    try:
        return logits + (given.max().item() > 1e6)
    except Exception:
        return logits


FAULTS = {
    "wrong": (IMAGES, lambda given, logits: logits * (1.002 if torch.jit.is_tracing() else 1)),
    "random": (IMAGES, lambda given, logits: logits + torch.rand_like(logits)),
    "branch on a value": (IMAGES, lambda given, logits: -logits if given.max() > 1e6 else logits),
    "values as a list": (IMAGES, lambda given, logits: logits + (given.max().tolist() > 1e6)),
    "count of a mask": (IMAGES, lambda given, logits: logits + len(given[given > 1e6])),
    "caught": (IMAGES, caught),
    "branch for long texts": (TEXTS, lambda given, logits: -logits if given.shape[1] > 20 else logits),
    "branch for short texts": (TEXTS, lambda given, logits: -logits if given.shape[1] < 8 else logits),
    "no operator": (IMAGES, lambda given, logits: torch.special.i0(logits / 100)),
}


def stored():
    """Whether a new Forward starts on the stored graph."""
    made(IMAGES)
    weights, spec = IMAGES.read_state(WEIGHTS), IMAGES.spec
    nudged = {**weights, "fc3.bias": np.nextafter(weights["fc3.bias"], 9)}
    batch, unloadable = batch_for(IMAGES, 3), forward_of(IMAGES, load=sys.exit)
    found, plain = (each.outputs["output"] for each in (unloadable(batch), IMAGES.predict(batch)))
    served = {
        "the same": bool(np.allclose(found, plain, atol=1e-4)),
        "other weights": bool(forward_of(IMAGES, nudged).graph),
        "other settings": bool(forward_of(IMAGES, spec=replace(spec, mean=[0.9] * len(spec.mean))).graph),
        "switched off": bool(Forward("pytorch", spec, sys.exit, weights, fast=False).graph),
    }
    (entry,) = Store(spec).folder.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-9])
    served["cut short"] = bool(forward_of(IMAGES).graph)
    entry.write_bytes(whole)
    served["restored"] = bool(forward_of(IMAGES).graph)
    Path("helper.py").write_text("EDITED = True\n")
    return {**served, "edited code": bool(forward_of(IMAGES).graph)}


def damaged():
    made(IMAGES)
    (entry,) = Store(IMAGES.spec).folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-200] + b"\xff" * 200)
    return {**outcome(forward_of(IMAGES), IMAGES), "kept": entry.exists()}


def one_by_one():
    """Cheap inputs, however many, do not repay a graph while they come singly."""
    shutil.rmtree(files.home() / "graphs", ignore_errors=True)
    forward = forward_of(IMAGES)
    for _ in range(MANY_INPUTS + 1):
        forward.expect(1)
        forward(batch_for(IMAGES, 1))
    return outcome(forward, IMAGES)


def slow():
    proof.MOST_SLOWDOWN = -float("inf")
    found = outcome(made(IMAGES), IMAGES)
    proof.MOST_SLOWDOWN = float("inf")
    return found


sys.path.append(".")
__import__("helper")  # as a model might
print(
    json.dumps(
        {
            **{task: outcome(made(engine), engine) for task, engine in ENGINES.items()},
            **{name: planted(*fault) for name, fault in FAULTS.items()},
            "few": outcome(made(IMAGES, later=0), IMAGES),
            "first use": outcome(made(IMAGES, reused=False), IMAGES),
            "one by one": one_by_one(),
            "damaged": damaged(),
            "slow": slow(),
            "stored": stored(),
            "after an edit": [bool(made(IMAGES).graph), bool(forward_of(IMAGES).graph)],
        }
    )
)
