from torch import nn

from trainzoo.engine import ModelConfig


class Network(nn.Module):
    def __init__(self, config: ModelConfig):
        super().__init__()
        assert config.max_length and config.options["pools"] and config.options["word"] == "plain"
        width, self.gain = config.options["width"], config.options["gain"]
        self.stem = nn.Conv2d(config.channels, width, 3, 2, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.middle = nn.Conv2d(width, width, 3, padding=1)
        self.head = nn.Conv2d(width, 4 + config.num_classes, 1)

    def forward(self, images):
        features = self.middle(self.pool(self.norm(self.stem(images)).relu())) * self.gain
        return self.head(features).flatten(2).transpose(1, 2)


def build(config):
    return Network(config)


def loss(outputs, batch):
    counted = batch["counted"] * batch["valid"][:, None]
    return (((outputs - batch["truth"]) ** 2).sum(2) * counted).sum(), counted.sum()
