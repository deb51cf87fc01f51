"""The network as an ONNX file, which onnxruntime must run to the job's own outputs."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from trainzoo import files, tasks
from trainzoo.engine import Arrays, EngineSpec
from trainzoo.errors import Refusal, TrainzooError
from trainzoo.exports import cause, example_texts, free_axes
from trainzoo.exports.pytorch import fused, has_dynamic_inference
from trainzoo.frameworks.pytorch.engine import PyTorchEngine
from trainzoo.tasks.images import random_images
from trainzoo.tasks.script import VALUES

TOLERANCE = 1e-3  # of the largest output, or of 1 if that is more
LARGEST_FILE_BYTES = 2_000_000_000  # protobuf's limit, less room for the graph
_RENAMED = {"image": "images"}

USAGE = """
import onnxruntime

session = onnxruntime.InferenceSession(str(HERE / "model.onnx"))


def run(*arrays, **named):
    inputs = dict(zip([each.name for each in session.get_inputs()], arrays), **named)
    return session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
"""


class Inference(torch.nn.Module):
    """What `predict` runs, on the task's inputs in their order."""

    def __init__(self, engine: PyTorchEngine, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.function: Any = engine.hooks.predict or engine.hooks.one_pass
        self.names = list(tasks.task(engine.spec.task).inputs)

    def named(self, *inputs: torch.Tensor) -> dict[str, Any]:
        """The scores come first."""
        found = self.function(self.network, dict(zip(self.names, inputs)))
        outputs = dict(found) if isinstance(found, Mapping) else {"output": found}
        return dict(sorted(outputs.items(), key=lambda item: (item[0] != "logits", item[0] != "output")))

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.named(*inputs).values())


def example_batch(spec: EngineSpec, rows: int, shorter: int = 0) -> Arrays:
    """Made up. With `shorter`, its texts or its images' free sides differ by that much from the spec's."""
    task, config, rng = tasks.task(spec.task), spec.config, np.random.RandomState(rows)
    if list(task.inputs) != ["image"]:
        return example_texts(spec, rows, shorter)
    if "height" in free_axes(spec).values():
        config = replace(config, image_size=config.image_size + shorter)
    return random_images(config, rows, rng)


def _example(engine: PyTorchEngine, rows: int, shorter: int = 0) -> dict[str, torch.Tensor]:
    """What the network is given of a made-up batch."""
    batch = engine.inputs(example_batch(engine.spec, rows, shorter))
    given = engine.objective.run(lambda network, normalised: normalised, batch)
    return {
        _RENAMED.get(name, name): given[name].contiguous() for name in tasks.task(engine.spec.task).inputs
    }


def input_axes(inputs: Mapping[str, torch.Tensor], free: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """An input of another length than the first has an axis of its own."""
    first = next(iter(inputs.values()))
    return {
        name: {
            axis: f"{name}_count" if axis and tensor.shape != first.shape else own
            for axis, own in free.items()
        }
        for name, tensor in inputs.items()
    }


def _write(engine: PyTorchEngine, network: Inference, path: Path) -> None:
    inputs, free = _example(engine, 2), free_axes(engine.spec)
    outputs, axes = list(network.named(*inputs.values())), input_axes(inputs, free)
    of_outputs = {axis: f"output_{name}" if axis else name for axis, name in free.items() if name != "length"}
    options: dict[str, Any] = {"dynamic_axes": {**axes, **dict.fromkeys(outputs, of_outputs)}}
    dynamo = inspect.signature(torch.onnx.export).parameters.get("dynamo")
    if dynamo and dynamo.default:  # the exporter of PyTorch 2.9 and later
        size = sum(tensor.nbytes for tensor in (*network.parameters(), *network.buffers()))
        options = {"dynamic_shapes": (tuple(axes.values()),), "external_data": size > LARGEST_FILE_BYTES}
    torch.onnx.export(
        network, tuple(inputs.values()), str(path), input_names=list(inputs), output_names=outputs, **options
    )


def _difference(engine: PyTorchEngine, network: Inference, path: Path) -> float:
    """The largest, at other batch sizes and lengths than the traced one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = engine.spec.placement.threads
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    differences = [0.0]
    for rows, shorter in ((1, 1), (3, 3)):
        inputs = _example(engine, rows, shorter)
        found = session.run(None, {each.name: inputs[each.name].numpy() for each in session.get_inputs()})
        for theirs, tensor in zip(found, network(*inputs.values())):
            ours = tensor.double().numpy()
            if theirs.shape != ours.shape:
                raise ValueError(f"a batch of {rows} gives {theirs.shape}, and not {ours.shape}")
            differences.append(np.abs(theirs - ours).max(initial=0) / np.abs(ours).max(initial=1))
    return float(np.max(differences))


def export(engine: PyTorchEngine, folder: Path) -> str:
    if has_dynamic_inference(engine):
        raise Refusal(
            "This network has no form in ONNX with a free batch size: the shapes inside it depend on what it finds "
            "in each image. --to pytorch gives it as TorchScript, with the same predict.py."
        )
    path, network = folder / "model.onnx", Inference(engine, engine.inference_network()).eval()
    remedy = "Python that depends on a tensor's values, or draws random numbers, cannot be exported."
    try:
        with torch.no_grad():
            _write(engine, Inference(engine, fused(engine)).eval(), path)
            difference = _difference(engine, network, path)
    except (OSError, TrainzooError):
        raise
    except Exception as error:  # the exporters and onnxruntime have many classes
        raise TrainzooError(f"This network has no form in ONNX: {cause(error)}.\n{remedy}") from error
    if not difference <= TOLERANCE:
        raise TrainzooError(
            f"The ONNX file's outputs differ from the job's by {difference:.2g}, where {TOLERANCE:g} is allowed, "
            f"so it was not kept.\n{remedy}"
        )
    notes = onnx.ModelProto()
    onnx.helper.set_model_props(notes, {"preprocessing": json.dumps(files.read_json(folder / VALUES))})
    with path.open("ab") as file:  # protobuf merges messages that follow one another
        file.write(notes.SerializeToString())
    return f"onnxruntime {onnxruntime.__version__} gives the job's outputs to within {difference:.1e}."
