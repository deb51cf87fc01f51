from mindspore import nn, ops

from trainzoo.engine import ModelConfig


class Network(nn.Cell):
    def __init__(self, config: ModelConfig):
        super().__init__()
        assert config.max_length and config.options["pools"] and config.options["word"] == "plain"
        width, self.gain = config.options["width"], config.options["gain"]
        self.stem = nn.Conv2d(config.channels, width, 3, 2, "pad", 1)
        self.norm = nn.BatchNorm2d(width)
        self.pool = nn.MaxPool2d(3, 2, "pad", 1)
        self.middle = nn.Conv2d(width, width, 3, 1, "pad", 1, has_bias=True)
        self.head = nn.Conv2d(width, 4 + config.num_classes, 1, has_bias=True)

    def construct(self, images):
        features = self.middle(self.pool(ops.relu(self.norm(self.stem(images))))) * self.gain
        return self.head(features).flatten(start_dim=2).transpose(0, 2, 1)


def build(config):
    return Network(config)


def loss(outputs, batch):
    counted = batch["counted"] * batch["valid"][:, None]
    return (((outputs - batch["truth"]) ** 2).sum(2) * counted).sum(), counted.sum()
