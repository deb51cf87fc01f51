"""The norm of Llama and of T5, which computes in fp32."""

import mindspore as ms
from mindspore import Tensor, ops

from trainzoo.networks.lora.mindspore import Holder


class RMSNorm(Holder):
    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__(width, start="ones")
        self.epsilon = epsilon

    def construct(self, states: Tensor) -> Tensor:
        states = states.astype(ms.float32)
        return states * ops.rsqrt(ops.mean(states * states, -1, True) + self.epsilon) * self.weight
