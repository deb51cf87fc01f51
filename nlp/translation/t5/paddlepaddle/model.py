"""T5, at the size that the card's options or the weights' config.json give."""

from paddle import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.seq2seq import paddlepaddle as kit
from trainzoo.networks.seq2seq.t5 import T5


def build(config: ModelConfig) -> nn.Layer:
    return kit.module(T5, config)
