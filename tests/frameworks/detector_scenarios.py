"""The detectors against their libraries' own networks, losses and files. It runs in PyTorch's environment."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "common"))

import importlib
import json
from dataclasses import replace

import numpy as np
import torch
import torchvision
import transformers
from torchvision.models.detection._utils import overwrite_eps

from trainzoo.checkpoints.sources import load_weights
from trainzoo.engine import ModelConfig, TensorInfo
from trainzoo.frameworks.pytorch.weights import assign, canonical_tensors
from trainzoo.networks.rcnn import pytorch as rcnn
from trainzoo.training.initial_weights import fit_weights, under_our_names
from trainzoo.training.plan import Network

CARDS = json.loads(Path(sys.argv[1]).read_text())
CORNERS = torch.tensor([[0.1, 0.2, 0.5, 0.9], [0.4, 0.1, 0.8, 0.4], [0.6, 0.5, 0.9, 1.0]])
LABELS = torch.tensor([2, 0, 2])


def close(found, expected, tolerance=1e-4):
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def revealing(network):
    """No BatchNorm is the identity, and none makes the features grow."""
    for name, tensor in network.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(1.5, 2.5)
            network.state_dict()[name.replace("running_var", "weight")].uniform_(0.5, 1)
    return network.eval()


def loaded(name, file, side, **settings):
    """The model, and its network at the card's size with the file's weights, as a run would load them."""
    network, weights = Network(**CARDS[name]["network"]), load_weights(file)
    options = {**CARDS[name]["options"], **{k: v for k, v in weights.options.items() if k == "norm_eps"}}
    model, config = (
        importlib.import_module(network.module),
        ModelConfig(len(weights.classes), 3, side, options, 0, settings),
    )
    ours = model.build(config).eval()
    tensors = canonical_tensors(ours)
    shapes = {key: TensorInfo(tuple(tensor.shape), True) for key, tensor in tensors.items()}
    weights, absent, unused = under_our_names(shapes, weights, network, True)
    assert (absent, unused) == ([], [])
    assign(
        tensors,
        {k: np.asarray(a) for k, a in fit_weights(shapes, weights, network.head, None, name)[0].items()},
    )
    with torch.device("meta"):
        other = canonical_tensors(model.build(replace(config, num_classes=7)))
    shapes = {key: TensorInfo(tuple(tensor.shape), True) for key, tensor in other.items()}
    replaced = fit_weights(shapes, weights, network.head, list("abcdefg"), name)[1]
    assert set(replaced) == {key for key in tensors if tensors[key].shape != other[key].shape}
    return model, ours


def letterboxed(image, side):
    return torch.nn.functional.pad(image, (0, side - image.shape[3], 0, side - image.shape[2]), value=0.005)


def batch_of(images, counts):
    """Each image has the first so many objects."""
    labels = torch.stack([torch.where(torch.arange(3) < count, LABELS, -1) for count in counts])
    return {
        "image": images,
        "box": CORNERS.expand(len(counts), 3, 4),
        "label": labels,
        "valid": torch.ones(len(counts)),
    }


def their_labels(count):
    return [
        {
            "class_labels": LABELS[:count],
            "boxes": torchvision.ops.box_convert(CORNERS[:count], "xyxy", "cxcywh"),
        }
    ]


def saved_by_transformers(kind):
    theirs = revealing(kind(kind.config_class(id2label=dict(enumerate("xyz")))))
    theirs.save_pretrained("hub")
    return theirs, Path("hub/model.safetensors")


def detr():
    theirs, file = saved_by_transformers(transformers.DetrForObjectDetection)
    model, ours = loaded("detr", file, 96, letterbox=True)
    image = torch.randn(1, 3, 64, 96)
    expected, found = theirs(image), ours(letterboxed(image, 96))
    close(found, torch.cat([expected.pred_boxes * torch.tensor([1, 2 / 3] * 2), expected.logits], 2))
    close(ours(torch.cat([torch.randn(1, 3, 96, 96), letterboxed(image, 96)]))[1:], found)

    outputs = torch.cat([torch.rand(2, 1, 100, 4), torch.randn(2, 1, 100, 4)], 3)
    theirs.config.auxiliary_loss, theirs.config.decoder_layers = True, 2
    for count in (3, 0):
        logits, boxes = outputs[..., 4:], outputs[..., :4]
        expected = theirs.loss_function(
            logits[-1], their_labels(count), "cpu", boxes[-1], theirs.config, logits, boxes
        )
        loss_sum, weight = model.loss(outputs, batch_of(None, [count]))
        close(loss_sum / weight, expected[0])


def rt_detr():
    theirs, file = saved_by_transformers(transformers.RTDetrForObjectDetection)
    model, ours = loaded("rt_detr", file, 128)
    image = torch.rand(1, 3, 128, 128)
    expected = theirs(image, labels=their_labels(3))
    close(ours(image), torch.cat([expected.pred_boxes, expected.logits], 2))
    batch = {**batch_of(torch.cat([image * 0, image]), [2, 3]), "valid": torch.tensor([0.0, 1])}
    close(torch.stack(model.forward_loss(ours, batch)), torch.stack([3 * expected.loss, torch.tensor(3.0)]))


def with_older_names(state):
    """As the published files have them. torchvision's own loader must take these too."""
    rules = {
        r"(_blocks\.\d)\.0": r"\1",
        r"(rpn\.head\.conv)\.0\.0": r"\1",
        r"mask_head\.(\d)\.0": lambda n: f"mask_head.mask_fcn{int(n[1]) + 1}",
    }
    for pattern, older in rules.items():
        state = {re.sub(pattern, older, name): tensor for name, tensor in state.items()}
    return state


def two_stages(name, builder):
    few = {
        "rpn_post_nms_top_n_test": 20,
        "box_score_thresh": 0,
        "box_detections_per_img": 5,
        "box_batch_size_per_image": 16,
    }
    as_given = {"min_size": 50, "max_size": 80, "image_mean": [0] * 3, "image_std": [1] * 3}
    theirs = revealing(builder(weights=None, weights_backbone=None, **few, **as_given))
    file = Path(CARDS[name]["pretrained"].rpartition("/")[2])
    torch.save(with_older_names(theirs.state_dict()), file)
    theirs.load_state_dict(torch.load(file))
    assert (
        load_weights(file).classes
        == torchvision.models.get_model_weights(builder).COCO_V1.meta["categories"][1:]
    )
    ours, image = loaded(name, file, 80, letterbox=True)[1], torch.randn(1, 3, 50, 80)
    ours.rpn._post_nms_top_n["testing"], ours.roi_heads.score_thresh, ours.roi_heads.detections_per_img = (
        20,
        0.0,
        5,
    )
    ours.roi_heads.fg_bg_sampler.batch_size_per_image = 16
    overwrite_eps(theirs, 0.0)
    theirs.transform.postprocess = lambda found, *sizes: found  # it would paste the masks
    (expected,), (found,) = theirs(list(image)), ours(letterboxed(image, 80))
    columns = [expected["boxes"] / 80, expected["scores"][:, None], expected["labels"][:, None] - 1]
    close(found, torch.cat([*columns, expected.get("masks", torch.zeros(5, 0)).flatten(1)], 1))

    batch = batch_of(letterboxed(image, 80), [3])
    batch["box"] = batch["box"] * torch.tensor([1, 50 / 80] * 2)
    target = {"boxes": batch["box"][0] * 80, "labels": LABELS + 1}
    if "masks" in expected:  # the left half of each box
        batch["mask"] = 255 * (torch.arange(56) < 28).to(torch.uint8).expand(1, 3, 56, 56)
        target["masks"] = torch.zeros(3, 50, 80)
        for mask, (left, top, right, bottom) in zip(target["masks"], target["boxes"].round().int().tolist()):
            mask[top:bottom, left : (left + right) // 2] = 1
        close(rcnn._whole_masks(batch["mask"][0], target["boxes"], 50, 80), target["masks"])
    theirs.training = theirs.rpn.training = theirs.roi_heads.training = True
    torch.manual_seed(0)
    expected_loss = sum(theirs(list(image), [target]).values())
    close(rcnn.forward_loss(ours, batch)[0], expected_loss, 1e-3)


def one_stage(name, builder, side=200):
    as_given = {"min_size": side, "max_size": side, "image_mean": [0] * 3, "image_std": [1] * 3}
    theirs = revealing(builder(weights=None, weights_backbone=None, size_divisible=1, **as_given))
    for layer in theirs.head.modules():  # or every box would be its anchor
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.normal_(0, 0.03)
    file, state = Path(CARDS[name]["pretrained"].rpartition("/")[2]), with_older_names(theirs.state_dict())
    if name == "retinanet":
        older = lambda n: f"_head.conv.{2 * int(n[1])}"  # noqa: E731
        state = {re.sub(r"_head\.conv\.(\d)\.0", older, key): tensor for key, tensor in state.items()}
        overwrite_eps(theirs, 0.0)
    torch.save(state, file)
    theirs.load_state_dict(torch.load(file))
    classes = load_weights(file).classes
    assert classes[1:] == torchvision.models.get_model_weights(builder).COCO_V1.meta["categories"][1:]
    model, ours = loaded(name, file, side)
    config, images = ModelConfig(len(classes), 3, side, CARDS[name]["options"]), torch.randn(3, 3, side, side)
    targets, outputs = importlib.import_module("..targets", model.__package__), ours(images)

    theirs.score_thresh, theirs.nms_thresh, theirs.detections_per_img = 0, 1, 20
    expected = theirs([images[0]])[0]
    boxes, scores = (torch.tensor(each).float() for each in targets.decode(outputs[0].numpy(), config))
    best = scores.flatten().topk(20)
    close(best.values, expected["scores"])
    close(best.indices % len(classes), expected["labels"])
    close(boxes[best.indices // len(classes)].clamp(0, 1), expected["boxes"] / side)

    corners, labels = torch.rand(30, 2) * 0.5, torch.randint(len(classes), (30,))
    corners = torch.cat([corners, corners + 0.03 + torch.rand(30, 2) ** 2 * 0.47], 1)
    objects = [{"boxes": corners[part] * side, "labels": labels[part]} for part in np.s_[:27, 27:, :0]]
    rows = [
        targets.encode(own["boxes"].double().numpy() / side, own["labels"].numpy(), np.zeros((0, 4)), config)
        for own in objects
    ]
    batch = {key: torch.tensor(np.stack([row[key] for row in rows])) for key in rows[0]}
    loss_sum, weight = model.loss(outputs, {**batch, "valid": torch.ones(3)})
    theirs.training = True
    close(loss_sum / weight, sum(theirs(list(images), objects).values()))


SCENARIOS = {
    "detr": detr,
    "rt_detr": rt_detr,
    "faster_rcnn": lambda: two_stages("faster_rcnn", torchvision.models.detection.fasterrcnn_resnet50_fpn),
    "mask_rcnn": lambda: two_stages("mask_rcnn", torchvision.models.detection.maskrcnn_resnet50_fpn),
    "retinanet": lambda: one_stage("retinanet", torchvision.models.detection.retinanet_resnet50_fpn),
    "fcos": lambda: one_stage("fcos", torchvision.models.detection.fcos_resnet50_fpn),
}

if __name__ == "__main__":
    with torch.no_grad():
        for scenario in sys.argv[2:] or SCENARIOS:
            torch.manual_seed(0)
            SCENARIOS[scenario]()
            print(scenario, "equals its library's")
