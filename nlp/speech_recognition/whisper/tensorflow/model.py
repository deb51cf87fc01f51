"""Whisper, at the size that the card's options or the weights' config.json give."""

import keras

from trainzoo.engine import ModelConfig
from trainzoo.networks.seq2seq import tensorflow as kit
from trainzoo.networks.seq2seq.whisper import Whisper


def build(config: ModelConfig) -> keras.Layer:
    return kit.module(Whisper, config)
