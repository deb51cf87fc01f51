"""Gradients as matrix products, against PyTorch's own in double precision."""

import json

from support import ROOT, framework_python, needs, run

PROGRAM = """
import copy, json, sys, torch
from trainzoo.frameworks.pytorch import convolution, winograd

# So that a batch takes several turns, and so does a large image.
convolution.WINDOW_BYTES, winograd.PIECE_BYTES, winograd.PIECE_TILES = 1 << 20, 0, 50

def compare(rows=5, side=(15, 18), widths=(128, 136), frozen=False, first=False, half=False, twice=False, **shape):
    ours = torch.nn.Conv2d(*widths, **shape).to(memory_format=torch.channels_last)
    ours.weight.requires_grad_(not frozen)
    own = copy.deepcopy(ours).to(torch.float32 if half else torch.float64)
    convolution.use_product_gradients(ours)
    given, seen = torch.randn(rows, widths[0], *side).relu().requires_grad_(not first), []
    for layer in (own, ours):
        with torch.autocast("cpu", enabled=half):
            output = layer(given.to(layer.weight.dtype))
        path = getattr(output.grad_fn, "gradients", None)
        sources = [tensor for tensor in (given, *layer.parameters()) if tensor.requires_grad]
        found = torch.autograd.grad(output.relu_().square().sum(), sources, create_graph=twice)
        if twice:  # as for a GAN's gradient penalty
            found = torch.autograd.grad(found[0].square().sum(), sources[:2])
        seen.append([output, *found])
    errors = [((a - b).norm() / a.norm()).item() for a, b in zip(*seen, strict=True)]
    return path and ("winograd" if path is winograd.gradients else path.args[0].__name__[4:]), max(errors)

torch.manual_seed(0)
print(json.dumps([compare(**case) for case in json.loads(sys.argv[1])]))
"""
USUAL = {"kernel_size": 3, "padding": 1}
DEPTHWISE = {"kernel_size": 7, "padding": 3, "groups": 24, "widths": [24, 24]}
CASES = {
    "winograd": [
        USUAL,
        {**USUAL, "side": [16, 16], "bias": False},
        {**USUAL, "side": [45, 38], "rows": 2, "widths": [64, 64]},
        {**USUAL, "side": [1, 70], "widths": [128, 32]},
        {**USUAL, "frozen": True},
        {**USUAL, "first": True},
        {**USUAL, "twice": True},
    ],
    "windows": [
        {**USUAL, "rows": 1},
        {**USUAL, "rows": 1, "twice": True},
        {**USUAL, "stride": 2, "bias": False},
        {"kernel_size": [1, 7], "padding": [0, 3], "stride": [2, 1]},
        {"kernel_size": 1, "stride": 2},
        {"kernel_size": 1, "rows": 1},
        {"kernel_size": 3, "frozen": True},
    ],
    "columns": [
        DEPTHWISE,
        {**DEPTHWISE, "side": [7, 7], "bias": False},
        {**DEPTHWISE, "kernel_size": 5, "padding": 2},
        {**DEPTHWISE, "kernel_size": [1, 11], "padding": [0, 5]},
        {**DEPTHWISE, "kernel_size": 4, "padding": 0},
        {**DEPTHWISE, "frozen": True},
        {**DEPTHWISE, "first": True},
        {**DEPTHWISE, "twice": True},
    ],
    None: [
        {**DEPTHWISE, **USUAL},
        {**DEPTHWISE, "stride": 2},
        {**DEPTHWISE, "widths": [24, 48]},
        {**USUAL, "side": [4, 4]},
        {**USUAL, "widths": [32, 64]},
        {**USUAL, "widths": [64, 64], "rows": 1},
        {**USUAL, "groups": 2},
        {**USUAL, "dilation": 2},
        {**USUAL, "padding_mode": "reflect"},
        {"kernel_size": 3, "padding": "same"},
        {"kernel_size": 1, "half": True},
    ],
}


@needs("pytorch")
def test_outputs_and_gradients_are_pytorch_s_in_every_geometry():
    cases = json.dumps([case for group in CASES.values() for case in group])
    done = run([framework_python("pytorch"), "-c", PROGRAM, cases], env={"PYTHONPATH": ROOT / "common"})
    paths, errors = zip(*json.loads(done.stdout), strict=True)
    assert list(paths) == [path for path, group in CASES.items() for _ in group]
    assert max(errors) < 3e-6
