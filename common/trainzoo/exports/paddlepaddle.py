"""Writing the network as an inference program, which Paddle loads without this package."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trainzoo.exports import run_function, signature
from trainzoo.frameworks.paddlepaddle.engine import PaddleEngine
from trainzoo.frameworks.paddlepaddle.network import build_network
from trainzoo.frameworks.paddlepaddle.runtime import paddle

Layer: Any = paddle.nn.Layer

_LOADING = """\
import paddle

network = paddle.jit.load(str(HERE / "model"))
network.eval()


"""


def usage(engine: PaddleEngine) -> str:
    return _LOADING + run_function(engine.spec, "network({}).numpy()", "paddle.to_tensor({})")


class Logits(Layer):
    """A saved program forgets its outputs' names, so only the class scores are kept."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: list[Any]) -> Any:
        outputs = self.network(*inputs)
        if isinstance(outputs, Mapping):
            return outputs["logits" if "logits" in outputs else "output"]
        return outputs


def export(engine: PaddleEngine, folder: Path) -> None:
    # A fresh network, since tracing would rewrite the engine's, and meet its hooks.
    network = build_network(engine.spec)
    network.set_state_dict(engine.network.state_dict())
    program = Logits(network)
    program.eval()
    inputs = [paddle.static.InputSpec(*each, name) for name, each in signature(engine.spec).items()]
    # Pruning refuses an input that the network ignores, as GPT-2 does its mask.
    paddle.jit.save(
        program, str(folder / "model"), [inputs], **({"skip_prune_program": True} if inputs[1:] else {})
    )
