"""Whisper, at the size that the card's options or the weights' config.json give."""

from paddle import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.seq2seq import paddlepaddle as kit
from trainzoo.networks.seq2seq.whisper import Whisper


def build(config: ModelConfig) -> nn.Layer:
    return kit.module(Whisper, config)
