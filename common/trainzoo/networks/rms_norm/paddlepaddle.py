"""The norm of Llama and of T5, which computes in fp32."""

import paddle
from paddle import Tensor

from trainzoo.networks.lora.paddlepaddle import Holder


class RMSNorm(Holder):
    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__(width, value=1.0)
        self.epsilon = epsilon

    def forward(self, states: Tensor) -> Tensor:
        states = states.astype("float32")
        return states * paddle.rsqrt(states.square().mean(axis=-1, keepdim=True) + self.epsilon) * self.weight
