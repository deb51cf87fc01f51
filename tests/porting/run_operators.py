"""Run in a framework's Python: prints how far each of operator_cases.py's ports is from PyTorch, as JSON."""

import importlib
import json
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np

from trainzoo.engine import ModelConfig, Placement
from trainzoo.workflows.verify.ledger import relative_error


def in_paddlepaddle(build, weights, x, pull):
    from trainzoo.frameworks.paddlepaddle.weights import canonical_weights, paddle, trainable

    network, x = build(), paddle.to_tensor(x, stop_gradient=False)
    own = canonical_weights(network)
    for name, array in weights.items():
        own[name].write(own[name].tensor, array)
    output = network(x)
    output.backward(paddle.to_tensor(pull))
    gradients = {name: each.read(each.tensor.grad) for name, each in trainable(own).items()}
    return output.numpy(), {"x": x.grad.numpy(), **gradients}


def in_tensorflow(build, weights, x, pull):
    import tensorflow as tf

    from trainzoo.frameworks.tensorflow.weights import Parts

    network, x = build(), tf.constant(x.transpose(0, 2, 3, 1))
    network(x)
    parts = Parts(network)
    for name, array in weights.items():
        parts.variables[name].assign(parts.layouts[name].to_native(array))
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = network(x, training=True)
    of_x, found = tape.gradient(output, (x, parts.parameters), tf.constant(pull))
    gradients = {
        name: parts.layouts[name].to_canonical(tf.convert_to_tensor(each)) for name, each in found.items()
    }
    return output.numpy(), {"x": of_x.numpy().transpose(0, 3, 1, 2), **gradients}


def in_mindspore(build, weights, x, pull):
    """Compiled, as a training step is."""
    import mindspore as ms

    from trainzoo.frameworks.mindspore import dropout, runtime
    from trainzoo.frameworks.mindspore.weights import assign, canonical_parameters

    runtime.open_device(Placement())
    network = build().set_train()
    own = canonical_parameters(network)[0]
    dropout.seed_dropout(network)
    for name, array in weights.items():
        assign(own[name], array)
    trained = {name: each for name, each in own.items() if each.requires_grad}

    def pulled(x, pull):
        output = network(x)
        return (output * pull).sum(), output

    both = ms.value_and_grad(pulled, 0, list(trained.values()) or None, has_aux=True)

    def step(x, pull):
        return both(x, pull)

    (_, output), found = ms.jit(step)(ms.Tensor(x), ms.Tensor(pull))
    of_x, gradients = found if trained else (found, ())
    return output.asnumpy(), {
        "x": of_x.asnumpy(),
        **{name: each.asnumpy() for name, each in zip(trained, gradients)},
    }


def exported_in_paddlepaddle(network, x, path):
    import paddle

    network.eval()
    expected = network(paddle.to_tensor(x)).numpy()
    paddle.jit.save(network, path, [paddle.static.InputSpec([None, *x.shape[1:]])])
    return paddle.jit.load(path)(paddle.to_tensor(x)).numpy(), expected


def exported_in_tensorflow(network, x, path):
    import tensorflow as tf

    x = x.transpose(0, 2, 3, 1)
    expected = network(x).numpy()
    traced = tf.function(lambda x: network(x), [tf.TensorSpec((None, *x.shape[1:]))], autograph=False)
    return traced(x).numpy(), expected


def exported_in_mindspore(network, x, path):
    import mindspore as ms

    from trainzoo.frameworks.mindspore.pooling import pad_before_pooling

    expected = network(ms.Tensor(x)).asnumpy()
    pad_before_pooling(network)
    ms.export(
        network, ms.Tensor(shape=[None, *x.shape[1:]], dtype=ms.float32), file_name=path, file_format="MINDIR"
    )
    return ms.nn.GraphCell(ms.load(f"{path}.mindir"))(ms.Tensor(x)).asnumpy(), expected


def export_error(path, framework):
    """Of a graph whose batch size is open, against the port itself."""
    x = np.load(str(path).replace(f"_{framework}.py", ".expected.npz"))["x"]
    network = importlib.import_module(path.stem).build(ModelConfig(1, 4, 8))
    with tempfile.TemporaryDirectory() as folder:
        found, expected = globals()[f"exported_in_{framework}"](network, x, f"{folder}/model")
    return relative_error({"": found}, {"": expected})


def training_error(path, framework):
    arrays = dict(np.load(str(path).replace(f"_{framework}.py", ".expected.npz")))
    weights, expected = (
        {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(kind)}
        for kind in ("weight/", "gradient/")
    )
    build = importlib.import_module(path.stem).build
    run = globals()[f"in_{framework}"]
    output, gradients = run(lambda: build(ModelConfig(1, 4, 8)), weights, arrays["x"], arrays["pull"])
    return max(relative_error({"": output}, {"": arrays["output"]}), relative_error(gradients, expected))


def main(folder, framework, use, pattern="*"):
    sys.path.append(folder)
    errors = {}
    for path in sorted(Path(folder).glob(f"{pattern}_{framework}.py")):
        try:
            errors[path.stem] = globals()[f"{use}_error"](path, framework)
        except Exception:
            errors[path.stem] = traceback.format_exc()
    print(json.dumps(errors))


main(*sys.argv[1:])
