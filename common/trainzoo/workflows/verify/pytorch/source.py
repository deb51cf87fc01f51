"""A PyTorch entry against its source: the library's network, in plain PyTorch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, cast

from trainzoo.engine import WEIGHTS, Arrays, Batch, EngineSpec
from trainzoo.training.initial_weights import mismatches
from trainzoo.workflows.verify import procedure
from trainzoo.workflows.verify.ledger import Difference, relative_error
from trainzoo.workflows.verify.pytorch import plain

FRAMEWORK = "pytorch"


def _networks(engine: Any, theirs: Any, batch: Batch, order: list[str]) -> Iterator[Difference]:
    plain.without_dropout(engine.network)
    passes: list[tuple[str, list[str]]] = [("inference", []), ("outputs", order)]
    for check, trained in passes[: 1 if theirs.source.only_infers else None]:
        engine.network.train(bool(trained))
        theirs.network.train(bool(trained))
        ours = engine.objective.run(engine.hooks.one_pass, engine.inputs(batch))
        outputs, gradients = plain.observe(ours, batch, engine.state.parameters, trained)
        expected = plain.observe(theirs.outputs(batch), batch, theirs.tensors, trained)
        yield Difference(check, "outputs", relative_error(outputs, expected[0]))
        found, floor = procedure.by_layer(gradients, trained), procedure.gradient_floor(expected[1])
        for layer, arrays in procedure.by_layer(expected[1], trained).items():
            yield Difference("gradients", layer, relative_error(found[layer], arrays, floor))


def _optimizer(spec: EngineSpec, weights: Arrays, order: list[str], name: str) -> Iterator[Difference]:
    settings = procedure.optimizer_spec(spec, name)
    before = procedure.first_values(weights, order)
    decayed = [key for key in order if settings.decay_norm_and_bias or weights[key].ndim > 1]
    theirs = plain.PlainOptimizer(settings, before, decayed)
    ours = procedure.updates(FRAMEWORK, spec, weights, order, name)
    for number, (lr, update) in enumerate(zip(procedure.OPTIMIZER_LRS, ours), start=1):
        after = theirs.update(procedure.given_gradients(number, before), lr)
        error = relative_error(update, {key: after[key] - before[key] for key in order})
        yield Difference(f"optimizer {name}", f"{name}, update {number}", error)
        before = after


def check(case: dict[str, Any], module: str, source: str | None) -> dict[str, Any]:
    spec, engine = procedure.create_engine(case, FRAMEWORK, module, "cpu", "fp32")
    theirs = plain.PlainNetwork(spec, source)
    weights = procedure.revealing_weights(engine, case["init"])
    report = {
        "facts": asdict(engine.facts),
        "tensors": len(engine.tensors),
        "library_class": theirs.library_class,
        "mismatches": mismatches(engine.tensors, theirs.tensors),
    }
    if report["mismatches"]:
        return report
    order = [name for name, info in engine.tensors.items() if info.trainable]
    engine.write_state(WEIGHTS, weights)
    theirs.load(weights)
    batch = procedure.random_batch(spec, case["settings"]["batch_size"], 0)
    hooks = cast(Any, engine).hooks
    differences: list[Difference] = []
    if source or hooks.training.forward is hooks.one_pass:  # else a forward pass may need the targets
        differences += _networks(engine, theirs, batch, order)
    del engine, theirs
    for name in () if hooks.spec.optimizer.groups else case["optimizers"]:
        differences += _optimizer(spec, weights, order, name)
    return {**report, "differences": [asdict(difference) for difference in differences]}
