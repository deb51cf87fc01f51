"""The network and its weights as MindIR, which MindSpore runs without the model's code."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from trainzoo.errors import TrainzooError
from trainzoo.exports import example_inputs, free_axes, run_function, signature
from trainzoo.frameworks.mindspore.engine import MindSporeEngine
from trainzoo.frameworks.mindspore.pooling import LOWEST, PadThenPool, pad_before_pooling
from trainzoo.networks.ported.mindspore import pad

_LOADING = """\
import mindspore

network = mindspore.nn.GraphCell(mindspore.load(str(HERE / "model.mindir")))


"""


def usage(engine: MindSporeEngine) -> str:
    return _LOADING + run_function(engine.spec, "network({}).asnumpy()", "mindspore.Tensor({})")


class Inference(nn.Cell):
    """MindIR has no dicts: of one it gives "output", or else every value in order."""

    def __init__(self, network: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.network = network

    def construct(self, *inputs: Tensor) -> Any:
        outputs = self.network(*inputs)
        if isinstance(outputs, dict):
            return outputs["output"] if "output" in outputs else tuple(outputs.values())
        return outputs


class SizedPool(PadThenPool):
    """With an open batch size, MindSpore's own padding forgets the other sizes too, and a port may need them."""

    def construct(self, features: Tensor) -> Tensor:
        return self.plain_pool(pad(features, ((0, 0), (0, 0), self.margins[2:], self.margins[:2]), LOWEST))


def export(engine: MindSporeEngine, folder: Path) -> None:
    path = folder / "model.mindir"
    engine.set_training(False)
    inputs = [
        Tensor(shape=shape, dtype=getattr(ms, dtype)) for shape, dtype in signature(engine.spec).values()
    ]
    pools = pad_before_pooling(engine.network)
    for cell in pools if len(free_axes(engine.spec)) == 1 else ():
        cell.__class__ = SizedPool
    try:
        ms.export(Inference(engine.network), *inputs, file_name=str(path), file_format="MINDIR")
        # MindSpore also writes graphs that it cannot run.
        nn.GraphCell(ms.load(str(path)))(*map(Tensor, example_inputs(engine.spec, 2, 1).values()))
    except (RuntimeError, TypeError, ValueError) as error:
        path.unlink(missing_ok=True)
        cause = str(error).strip().partition("\n")[0]
        raise TrainzooError(
            f"MindSpore cannot export {engine.spec.module} for any batch size: {cause}\n"
            "Keep construct() to operators that compile, or export to another framework."
        ) from error
    finally:
        for cell in pools:
            cell.__class__ = nn.MaxPool2d
    path.chmod(0o644)  # it is written for its owner alone
