"""ResNet v1.5 and ResNeXt, under torchvision's names. The ones in keras.applications are v1, with biases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Type, Union

import keras
import tensorflow as tf

from trainzoo.frameworks.tensorflow.layers import MaxPool2D
from trainzoo.frameworks.tensorflow.nets.convolutions import conv_norm, through


class BasicBlock(keras.layers.Layer):
    expansion = 1

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(outputs, 3, stride)
        self.conv2, self.bn2 = conv_norm(outputs, 3)
        self.downsample = conv_norm(outputs, 1, stride) if stride > 1 or inputs != outputs else []

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        branch = through([self.conv1, self.bn1, tf.nn.relu, self.conv2, self.bn2], inputs)
        return tf.nn.relu(branch + through(self.downsample, inputs))


class Bottleneck(keras.layers.Layer):
    expansion = 4
    groups, narrowing = 1, 4

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        width = outputs // self.narrowing
        self.conv1, self.bn1 = conv_norm(width, 1)
        self.conv2, self.bn2 = conv_norm(width, 3, stride, self.groups)
        self.conv3, self.bn3 = conv_norm(outputs, 1)
        self.downsample = conv_norm(outputs, 1, stride) if stride > 1 or inputs != outputs else []

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        branch = through([self.conv1, self.bn1, tf.nn.relu, self.conv2, self.bn2, tf.nn.relu], inputs)
        return tf.nn.relu(self.bn3(self.conv3(branch)) + through(self.downsample, inputs))


Block = Union[Type[BasicBlock], Type[Bottleneck]]


def stage(block: Block, inputs: int, outputs: int, count: int, stride: int) -> list[keras.Layer]:
    return [block(inputs, outputs, stride), *(block(outputs, outputs, 1) for _ in range(count - 1))]


class ResNet(keras.Model):
    def __init__(self, block: Block, counts: Sequence[int], classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        width = 64 * block.expansion
        self.conv1, self.bn1 = conv_norm(64, 7, 2)
        self.maxpool = MaxPool2D(3, 2, padding=1)
        self.layer1 = stage(block, 64, width, counts[0], 1)
        self.layer2 = stage(block, width, 2 * width, counts[1], 2)
        self.layer3 = stage(block, 2 * width, 4 * width, counts[2], 2)
        self.layer4 = stage(block, 4 * width, 8 * width, counts[3], 2)
        self.dropout = keras.layers.Dropout(dropout)
        self.fc = keras.layers.Dense(classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        features = through([self.conv1, self.bn1, tf.nn.relu, self.maxpool], images)
        features = through([self.layer1, self.layer2, self.layer3, self.layer4], features)
        return self.fc(self.dropout(tf.reduce_mean(features, (1, 2))))
