"""What is compared. This runs in a framework's environment.

Two fp32 runs drift apart within a few steps, so each layer, step and update starts from
the reference's own values.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo import frameworks, tasks
from trainzoo.data.order import derive_seed
from trainzoo.devices.cpu import chosen_threads
from trainzoo.engine import (
    WEIGHTS,
    Arrays,
    Engine,
    EngineSpec,
    Inspector,
    LayerProbe,
    OptimizerSpec,
    Placement,
    StepControl,
    Trace,
)
from trainzoo.tasks import hooks
from trainzoo.training.initial_weights import draw_weights, mismatches
from trainzoo.training.plan import Network
from trainzoo.training.specs import engine_spec
from trainzoo.workflows.verify.ledger import Checker, Ledger, Recorder, relative_error

STEPS = 10
STEP_LR = 0.01
LONGEST_MOVE = 0.1  # of any weight between two steps; a detector's steep loss would diverge
# Large, so that no update is lost in the weights' rounding; changing, to show a momentum that includes them.
OPTIMIZER_LRS = (0.3, 0.1, 0.4, 0.2)
OPTIMIZER_WEIGHT_DECAY = 0.05
OPTIMIZER_VALUES_KEPT = 256
GRADIENT_PERIOD = 4099
TIE_BREAKING_NOISE = 1e-3
BIASES = (0.0, 0.25, 0.5, 1.0)
ROUNDING = 2e-7  # about what one layer differs by, between two frameworks
MOST_DRIFT = 1.5e-5  # of the outputs; other frameworks are up to three times as far, and the bound is 1e-4
NEARLY_ZERO = 0.01  # such as a layer scale of 1e-6
NEGLIGIBLE_GRADIENT = 0.01  # of the median layer's


def _rng(*key: object) -> np.random.RandomState:
    return np.random.RandomState(derive_seed("verify", *key))


def by_layer(arrays: Mapping[str, np.ndarray], order: list[str]) -> dict[str, Arrays]:
    layers: dict[str, Arrays] = {}
    for name in order:
        layers.setdefault(name.rpartition(".")[0] or name, {})[name] = arrays[name]
    return layers


def revealing_weights(engine: Engine, init: Mapping[str, str]) -> Arrays:
    """Initial weights with nothing at exactly 0 or 1: a scale of zero would hide its whole branch."""
    weights = {**engine.read_state(WEIGHTS), **draw_weights(engine.tensors, init, 0)}
    for name, array in weights.items():
        if array.dtype != np.float32 or (array != array.flat[0]).any():
            continue
        scale = array.flat[0] if abs(array.flat[0]) > NEARLY_ZERO else 0
        if name.endswith(("bias", "running_mean")):
            low, high = -0.1, 0.1
        else:
            low, high = (0.8, 1.2) if scale else (0.1, 0.3)
        weights[name] = (_rng(name).uniform(low, high, array.shape) * (scale or 1)).astype(np.float32)
    return weights


def _raised(weights: Arrays, bias: float) -> Arrays:
    return {
        name: array + np.float32(bias) if name.endswith("bias") else array for name, array in weights.items()
    }


def _weights(engine: Engine, case: Mapping[str, Any]) -> Arrays:
    return _raised(revealing_weights(engine, case["init"]), case["bias"])


def _probe(trace: Trace, name: str) -> Arrays:
    """With noise. Pooling over the equal zeros that a ReLU leaves has no one right gradient, and what a
    BatchNorm sends back sums to zero, which would leave only rounding in the gradient of a bias before it."""
    seen, rng = trace.layers[name], _rng(name)

    def noisy(array: np.ndarray, share: float) -> np.ndarray:
        return (array + rng.standard_normal(array.shape) * array.std() * share).astype(np.float32)

    return {"input": noisy(seen.input, TIE_BREAKING_NOISE), "output_gradient": noisy(seen.output_gradient, 1)}


def gradient_floor(gradients: Arrays) -> float:
    """A norm whose effect the next norm undoes has a gradient of zero, and each framework rounds that its own way."""
    spreads = [np.sqrt(np.mean(np.square(array))) for array in gradients.values()]
    return NEGLIGIBLE_GRADIENT * float(np.median(spreads)) if spreads else 0.0


def _network_and_layers(
    ledger: Ledger, engine: Engine, inspector: Inspector, batch: Arrays, order: list[str]
) -> list[str]:
    """Returns the reference's layers that this network lacks, such as a ReLU written as a function."""
    ledger.expect("inference", "outputs", engine.predict(batch).outputs)
    trace = inspector.trace(batch, with_layers=isinstance(ledger, Recorder))
    ledger.expect("outputs", "outputs", trace.outputs)
    floor = gradient_floor(trace.gradients)
    for layer, gradients in by_layer(trace.gradients, order).items():
        ledger.expect("gradients", layer, gradients, floor)
    own, names = inspector.layers, ledger.fact("layers", list(trace.layers))
    for name in (name for name in names if name in own):
        result = inspector.run_layer(
            name, LayerProbe(**ledger.given(f"probe/{name}", functools.partial(_probe, trace, name)))
        )
        ledger.expect("layer outputs", name, {"output": result.output})
        ledger.expect("layer input gradients", name, {"input": result.input_gradient})
        if any(parameter.rpartition(".")[0] == name for parameter in order):
            ledger.expect("layer weight gradients", name, result.gradients)
    return [name for name in names if name not in own]


def _quantized(update: Arrays) -> Arrays:
    """A byte a value, or ten steps of ResNet50 would take a gigabyte."""
    stored: Arrays = {}
    shrinking = np.float32(max(max(np.abs(array).max() for array in update.values()) / LONGEST_MOVE, 1))
    for name, array in update.items():
        scale = np.float32(np.abs(array).max() / 127 or 1)
        stored[name], stored[f"{name}:scale"] = (
            np.rint(array / scale).astype(np.int8),
            np.array([scale / shrinking]),
        )
    return stored


def _steps(ledger: Ledger, engine: Engine, weights: Arrays, batches: list[Arrays], order: list[str]) -> None:
    statistics = sorted(name for name in weights if name not in order)
    for number, batch in enumerate(batches, start=1):
        engine.write_state(WEIGHTS, weights)
        loss = float(engine.step([batch], StepControl(STEP_LR))["loss"])
        ledger.expect("step losses", f"step {number}", {"loss": np.array([loss], np.float32)})
        after = engine.read_state(WEIGHTS)
        update = {name: after[name] - weights[name] for name in order}
        if number == 1:
            ledger.expect("step update", "step 1", update)
            for layer, arrays in by_layer(after, statistics).items():
                ledger.expect("statistics", layer, arrays)
        if number < len(batches):
            stored = ledger.given(f"update/{number}", functools.partial(_quantized, update))
            moved = {name: weights[name] + stored[name] * stored[f"{name}:scale"][0] for name in order}
            weights = {**weights, **moved}


def optimizer_spec(spec: EngineSpec, name: str) -> OptimizerSpec:
    return OptimizerSpec(name, 0.9, OPTIMIZER_WEIGHT_DECAY, spec.optimizer.decay_norm_and_bias)


def first_values(arrays: Arrays, order: list[str]) -> Arrays:
    return {key: arrays[key].ravel()[:OPTIMIZER_VALUES_KEPT].copy() for key in order}


def given_gradients(number: int, like: Arrays) -> Arrays:
    """Away from zero, where Adam's direction turns on the last bit."""
    rng = _rng("gradients", number)
    pattern = (rng.uniform(0.2, 1, GRADIENT_PERIOD) * rng.choice([-1, 1], GRADIENT_PERIOD)).astype(np.float32)
    return {key: np.resize(pattern, array.shape) for key, array in like.items()}


def updates(
    framework: str, spec: EngineSpec, weights: Arrays, order: list[str], name: str
) -> Iterator[Arrays]:
    """What an optimizer makes of given gradients, at each of OPTIMIZER_LRS."""
    engine: Engine = hooks.create_engine(framework, replace(spec, optimizer=optimizer_spec(spec, name)))
    inspector: Inspector = frameworks.part(framework, "inspection").inspect(engine)
    engine.write_state(WEIGHTS, weights)
    before = first_values(weights, order)
    for number, lr in enumerate(OPTIMIZER_LRS, start=1):
        inspector.apply_gradients(given_gradients(number, {key: weights[key] for key in order}), lr)
        after = first_values(engine.read_state(WEIGHTS, order), order)
        yield {key: after[key] - before[key] for key in order}
        before = after


def random_batch(spec: EngineSpec, rows: int, number: int) -> Arrays:
    return tasks.task(spec.task).find("batches", "random_batch")(spec, rows, _rng(number))


def create_engine(
    case: Mapping[str, Any], framework: str, module: str, vendor: str, precision: str
) -> tuple[EngineSpec, Engine]:
    settings = replace(tasks.task(case["task"]).settings_from(case["settings"]), precision=precision)
    network = Network(module, case["task"], init=case["init"])
    placement = Placement(vendor, threads=chosen_threads() or 1)
    spec = engine_spec(settings, network, case["num_classes"], placement)
    # Plain SGD shows the gradients as they are. A fixed scale keeps fp16 from skipping its first steps.
    spec = replace(spec, optimizer=OptimizerSpec("sgd", 0.9), ema=False, loss_scale=1024.0)
    return spec, hooks.create_engine(framework, spec)


def _run(
    ledger: Ledger, case: Mapping[str, Any], framework: str, module: str, vendor: str, precision: str
) -> dict[str, Any]:
    spec, engine = create_engine(case, framework, module, vendor, precision)
    inspector: Inspector = frameworks.part(framework, "inspection").inspect(engine)
    report: dict[str, Any] = {"facts": asdict(engine.facts), "tensors": len(engine.tensors)}
    weights = ledger.given("weights", functools.partial(_weights, engine, case))
    trainable = [name for name, info in engine.tensors.items() if info.trainable]
    order = ledger.fact("parameters", trainable)
    report["mismatches"] = mismatches(engine.tensors, weights) or [
        f"{name} is trained on one side only" for name in sorted(set(order) ^ set(trainable))
    ]
    if report["mismatches"]:
        return report
    rows = case["settings"]["batch_size"]
    batches = [
        ledger.given(f"batch/{n}", functools.partial(random_batch, spec, rows, n))
        for n in range(case.get("steps", STEPS))
    ]
    engine.write_state(WEIGHTS, weights)
    report["absent_layers"] = _network_and_layers(ledger, engine, inspector, batches[0], order)
    _steps(ledger, engine, weights, batches, order)
    del engine, inspector
    for name in case["optimizers"]:
        for number, update in enumerate(updates(framework, spec, weights, order, name), start=1):
            ledger.expect(f"optimizer {name}", f"{name}, update {number}", update)
    return report


def calming_bias(case: Mapping[str, Any], framework: str, module: str) -> float:
    """At random weights, each BatchNorm and ReLU magnifies rounding, and a long chain of them would take even a
    right network past the bounds. Higher biases leave more of the ReLUs linear."""
    spec, engine = create_engine(case, framework, module, "cpu", "fp32")
    if not any(name.endswith("running_mean") for name in engine.tensors):
        return 0.0
    inspector: Inspector = frameworks.part(framework, "inspection").inspect(engine)
    batch, drawn = (
        random_batch(spec, case["settings"]["batch_size"], 0),
        revealing_weights(engine, case["init"]),
    )

    def outputs(bias: float, noise: float) -> Arrays:
        pattern = (1 + noise * _rng("rounding").standard_normal(GRADIENT_PERIOD)).astype(np.float32)
        for name, array in _raised(drawn, bias).items():
            rounded = array * np.resize(pattern, array.shape) if array.dtype == np.float32 else array
            engine.write_state(WEIGHTS, {name: rounded})
        return inspector.trace(batch, with_layers=False).outputs

    calm = (
        bias for bias in BIASES if relative_error(outputs(bias, ROUNDING), outputs(bias, 0)) <= MOST_DRIFT
    )
    return next(calm, 0.0)


def record(case: dict[str, Any], framework: str, module: str, path: str) -> None:
    case = {**case, "bias": calming_bias(case, framework, module)}
    recorder = Recorder({"case": case, "framework": framework})
    recorder.fact("versions", _run(recorder, case, framework, module, "cpu", "fp32")["facts"]["versions"])
    recorder.save(Path(path))


def check(path: str, framework: str, module: str, vendor: str, precision: str) -> dict[str, Any]:
    checker = Checker(Path(path))
    report = _run(checker, checker.facts["case"], framework, module, vendor, precision)
    return {**report, "differences": [asdict(difference) for difference in checker.differences]}
