"""--sync-bn needs cards, so these see only that the conversion keeps what a subclass of BatchNorm adds."""

import json

from support import ROOT, framework_python, needs, run

from trainzoo.launch.environments import framework_environment

IN_PYTORCH = """
import json, timm, torch
from trainzoo.errors import Refusal
from trainzoo.frameworks.pytorch.network import with_synchronized_norms

class Doubling(torch.nn.BatchNorm2d):
    def forward(self, x):
        return super().forward(x) * 2

network = with_synchronized_norms(torch.nn.Sequential(timm.layers.BatchNormAct2d(2, eps=1e-12))).eval()
output = network(torch.tensor([-5.0, 1]).reshape(1, 2, 1, 1)).flatten().tolist()
try:
    with_synchronized_norms(torch.nn.Sequential(Doubling(2)))
except Refusal as refusal:
    print(json.dumps([isinstance(network[0], torch.nn.SyncBatchNorm), output, str(refusal)]))
"""
IN_PADDLE = """
import json
from unittest import mock
from trainzoo.frameworks.paddlepaddle.network import paddle, synchronize_norms

class Activated(paddle.nn.BatchNorm2D):
    def __init__(self):
        super().__init__(2)
        self.act, self.gain = paddle.nn.ReLU(), 2

    def forward(self, x):
        return self.act(super().forward(x)) * self.gain

network = paddle.nn.Sequential(Activated())
synchronize_norms(network)
with mock.patch.object(paddle.nn.SyncBatchNorm, "forward", lambda _, x: x + 1):  # the CPU has no such kernel
    print(json.dumps(network(paddle.to_tensor([-5.0, 1])).tolist()))
"""


def printed(python, program):
    return json.loads(run([python, "-c", program], env={"PYTHONPATH": ROOT / "common"}).stdout)


@needs("pytorch")
def test_timm_s_norm_keeps_its_activation_and_another_subclass_is_refused():
    python = framework_environment("pytorch", "cpu", ["architecture"]).prepare()
    is_synchronized, output, refusal = printed(python, IN_PYTORCH)
    assert is_synchronized and output == [0, 1]
    assert "would lose the `forward` of 0, a Doubling" in refusal


@needs("paddlepaddle")
def test_a_subclass_in_paddle_keeps_its_own_steps():
    assert printed(framework_python("paddlepaddle"), IN_PADDLE) == [0, 4]
