"""Drives the Llama decoder in a framework's environment. test_decoders.py judges."""

import resource
from pathlib import Path

import numpy as np
from learners import REFERENCE, llm_learner

from trainzoo.checkpoints.sources import load_weights
from trainzoo.engine import WEIGHTS, EngineSpec, ModelConfig, OptimizerSpec, StepControl, widened
from trainzoo.generation.decoder import Segment
from trainzoo.generation.sampling import Sampling
from trainzoo.generation.scheduler import Request, Scheduler
from trainzoo.networks import causal_attention as query_blocks
from trainzoo.networks import logprobs
from trainzoo.tasks.llm.batches import MISMATCHED, batch_of, random_batch
from trainzoo.tasks.llm.samples import sequence_of

LONG = 2048
LORA = {"lora_rank": 2, "lora_alpha": 6}
METHODS = {
    "full": ({}, "supervised", {}),
    "lora": (LORA, "supervised", {}),
    "dpo": ({}, "dpo", {}),
    "simpo": (LORA, "simpo", {}),
    "kto": (LORA, "kto", {}),
    "dpo, lora, recomputed": ({**LORA, "lora_targets": ("v_proj", "up_proj")}, "dpo", {"recompute": True}),
}


def loaded(framework, weights, settings, algorithm="supervised", **changes):
    """Adapters and references are random, so that each shows."""
    imported = load_weights(Path(weights))
    config = ModelConfig(0, 3, 0, imported.options, 12, settings)
    module = f"trainzoo.zoo.nlp.llm.llama.{framework}.model"
    spec = EngineSpec(module, "llm", config, [0], [1], OptimizerSpec(momentum=0), **changes)
    engine, rng = llm_learner(framework, spec, algorithm), np.random.RandomState(0)
    for name, info in sorted(engine.tensors.items()):
        array = np.asarray(imported.tensors.get(name.replace(REFERENCE, ""), 0), np.float32)
        noise = rng.normal(0, 0.03, info.shape) if "lora" in name or REFERENCE in name else 0
        engine.write_state(WEIGHTS, {name: (array + noise).astype(np.float32)})
    return spec, engine


def greedy(engine, prompt, count):
    with engine.model.inference_network().generating() as decoder:
        return Scheduler(decoder).complete([Request(prompt, (), Sampling(count))])[0]


def against_transformers(framework, weights, saved):
    saved, (_, engine) = np.load(saved), loaded(framework, weights, {})
    batch = {"tokens": saved["tokens"], "attention": np.ones_like(saved["tokens"])}
    error = engine.predict(batch, with_loss=False).outputs["output"] - saved["logits"]
    with engine.model.inference_network().generating() as decoder:
        tokens = saved["tokens"][0].tolist()
        segments = [
            Segment(0, 0, tokens[:3]),
            *(Segment(0, at, [tokens[at]]) for at in range(3, len(tokens))),
        ]
        cached = [decoder.step([segment])[0] for segment in segments]
    return {
        "largest": float(max(np.abs(error).max(), np.abs(cached - saved["logits"][0, 2:]).max())),
        "greedy": [greedy(engine, saved["tokens"][0].tolist(), 12), saved["greedy"].tolist()],
    }


def batch_for(spec, algorithm):
    rng = np.random.RandomState(0)
    batch = random_batch(spec, 3, rng, 2 if algorithm in ("dpo", "simpo") else 1)
    if algorithm == "kto":
        batch.update({MISMATCHED + name: array for name, array in random_batch(spec, 3, rng).items()})
        batch["is_bad"] = np.array([0, 1, 0], np.float32)
    return batch


def tuned(framework, weights, settings, algorithm, changes, compiled=False):
    spec, engine = loaded(framework, weights, settings, algorithm, **changes)
    if compiled:  # as in a run, whose first step is plain
        engine.step([batch_for(spec, algorithm)], StepControl(0))
        engine.enable("compile")
    batch, start = batch_for(spec, algorithm), engine.read_state(WEIGHTS, engine.tensors)
    found = {
        "greedy": greedy(engine, [5, 6, 7], 4),
        "loss": float(engine.step([batch], StepControl(0.1))["loss"]),
    }
    update = {
        name: (widened(array) - widened(start[name])).tolist()
        for name, array in engine.read_state(WEIGHTS, engine.tensors).items()
    }
    return {**found, "update": update, "evaluated": engine.predict(batch, False).loss_sum}


def long_sample_bytes(framework, weights):
    """By how much a step on one long sample raises the process's peak memory."""
    _, engine = loaded(framework, weights, {})
    peaks = []
    for length in (12, LONG):
        float(engine.step([batch_of([[sequence_of(np.arange(length) % 64)]])], StepControl(0.1))["loss"])
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
    return peaks[1] - peaks[0]


def run(framework, weights):
    query_blocks.SCORES_AT_A_TIME["cpu"] = 1 << 18
    found = {} if framework == "pytorch" else {"long": long_sample_bytes(framework, weights["qwen2"])}
    logprobs.LOGITS_AT_A_TIME["cpu"] = 500  # so that there are several parts
    query_blocks.SCORES_AT_A_TIME["cpu"] = 400
    for name, path in weights.items():
        found[name] = against_transformers(framework, path, Path(path).with_name("out.npz"))
    found.update({name: tuned(framework, weights["qwen3"], *method) for name, method in METHODS.items()})
    if framework == "mindspore":  # whose cards run graphs
        found["compiled"] = tuned(framework, weights["qwen3"], *METHODS["lora"], compiled=True)
        found["compiled dpo"] = tuned(
            framework, weights["qwen3"], *METHODS["dpo, lora, recomputed"][:2], {}, compiled=True
        )
        found["compiled kto"] = tuned(framework, weights["qwen3"], *METHODS["kto"], compiled=True)
    return found
