import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.tensorflow.layers import BatchNorm, Conv2D, MaxPool2D


class Network(keras.Model):
    def __init__(self, config: ModelConfig):
        super().__init__()
        width, self.gain = config.options["width"], config.options["gain"]
        self.stem = Conv2D(width, 3, 2, padding=1, use_bias=False)
        self.norm = BatchNorm(momentum=0.9, epsilon=1e-5)
        self.pool = MaxPool2D(3, 2, padding=1)
        self.middle = Conv2D(width, 3, padding=1)
        self.head = Conv2D(4 + config.num_classes, 1)

    def call(self, images):
        outputs = self.head(self.middle(self.pool(tf.nn.relu(self.norm(self.stem(images))))) * self.gain)
        _, rows, columns, values = outputs.shape
        return tf.reshape(outputs, (-1, rows * columns, values))


def build(config):
    return Network(config)


def loss(outputs, batch):
    counted = batch["counted"] * batch["valid"][:, None]
    return tf.reduce_sum(tf.reduce_sum((outputs - batch["truth"]) ** 2, 2) * counted), tf.reduce_sum(counted)
