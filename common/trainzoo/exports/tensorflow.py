"""Writing the network as a SavedModel, which loads with neither Keras nor this package."""

from __future__ import annotations

from pathlib import Path

import tensorflow as tf

from trainzoo.exports import run_function, signature
from trainzoo.frameworks.tensorflow.engine import TensorFlowEngine
from trainzoo.frameworks.tensorflow.network import in_fp32, run_network

_LOADING = """\
import tensorflow as tf

model = tf.saved_model.load(str(HERE / "saved_model"))


"""


def usage(engine: TensorFlowEngine) -> str:
    if "images" not in signature(engine.spec):
        return _LOADING + run_function(engine.spec, "model.serve({}).numpy()", "{}")
    expression = "model.serve({}).numpy()  # it takes channels last"
    return _LOADING + run_function(engine.spec, expression, "{}.transpose(0, 2, 3, 1)")


def export(engine: TensorFlowEngine, folder: Path) -> None:
    inputs = [
        tf.TensorSpec([shape[0], *shape[2:], shape[1]] if name == "images" else shape, dtype, name)
        for name, (shape, dtype) in signature(engine.spec).items()
    ]
    model = tf.Module()

    def serve(*tensors: tf.Tensor) -> tf.Tensor:
        return in_fp32(run_network(lambda network, given: network(*given), engine.network, tensors, False))

    model.serve = tf.function(serve, inputs, autograph=False)
    model.weights = list(model.serve.get_concrete_function().variables)
    target = folder / "saved_model"
    tf.saved_model.save(model, str(target), signatures=model.serve)
